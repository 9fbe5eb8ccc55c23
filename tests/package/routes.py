"""What the tests of each route share: an installed tree, and a user's project beside it."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
CONSUMERS = Path(__file__).resolve().parent / "consumers"
MODES = ["hybrid", "standalone"]

# Nothing of the caller's may help a route along.
HELPING = ("DLASHIM_", "LD_", "PKG_CONFIG_", "CMAKE_", "MESON_", "CPATH", "LIBRARY_PATH", "DESTDIR")
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(HELPING)}
# In a private mount namespace, this hides the places where build systems find a toolkit unasked.
HIDE = """
for folder in /usr/local/cuda* /usr/local/bin; do
    [ ! -d "$folder" ] || mount -t tmpfs none "$folder"
done
exec "$@"
"""
HIDING_TOOLKIT = ["unshare", "--map-root-user", "--mount", "sh", "-ec", HIDE, "sh"]


def run(*command, env=None, cwd=None, check=True):
    words = [str(word) for word in command]
    done = subprocess.run(words, env=CLEAN | (env or {}), cwd=cwd, capture_output=True, text=True)
    if check and done.returncode != 0:
        pytest.fail(f"{shlex.join(words)} gave {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def need(program):
    path = shutil.which(program)
    if not path:
        pytest.skip(f"there is no {program} on PATH")
    return Path(path)


def needed_by(program):
    """The shared libraries that a program names."""
    lines = run("objdump", "-p", program).stdout.splitlines()
    return {line.split()[1] for line in lines if line.split()[:1] == ["NEEDED"]}


def searching(folders):
    return {"LD_LIBRARY_PATH": ":".join(folders)} if folders else {}


def consumer(name, folder):
    """A user's project in `folder`, with the examples as its sources."""
    shutil.copytree(CONSUMERS / name, folder, dirs_exist_ok=True)
    for file in [*(SOURCE / "examples").glob("*.[ch]"), *CONSUMERS.glob("*.*")]:
        shutil.copy(file, folder)
    return folder


def cmake_build(name, folder, *settings, cmake="cmake"):
    build = consumer(name, folder) / "build"
    run(cmake, "-GNinja", "-S", folder, "-B", build, *settings)
    run(cmake, "--build", build)
    return build


class Prefix:
    """An installed tree, used only as docs/install.md says."""

    def __init__(self, root):
        if " " in str(root) and run("pkg-config", "--about", check=False).returncode != 0:
            pytest.skip("pkg-config is not pkgconf, and cannot find a prefix that has a space")
        self.root = root
        self.lib = next(root.rglob("dlashim.pc")).parents[1]
        self.include = root / "include"
        self.command = root / "bin/dlashim"
        self.env = {"PKG_CONFIG_PATH": str(self.lib / "pkgconfig")}

    @classmethod
    def install(cls, build, root, meson="meson"):
        """Installs a finished build, and moves its prefix to `root`."""
        stage = root.with_name("stage")
        run(meson, "install", "-C", build, "--no-rebuild", "--destdir", stage)
        next(stage.rglob("include/dlashim")).parents[1].rename(root)
        return cls(root)

    def pkg_config(self, *arguments):
        return shlex.split(run("pkg-config", *arguments, env=self.env).stdout)

    def variable(self, name):
        return " ".join(self.pkg_config(f"--variable={name}", "dlashim-fake"))

    def library_folders(self):
        return [self.variable(name) for name in ["shimdir", "fakedir", "cudadir"]]

    def preloading(self, libraries=()):
        """LD_PRELOAD alone, unless the path holds a space or the program needs `libraries`."""
        name = "preload"
        if " " in str(self.root):
            name, libraries = "preload_names", [*self.library_folders(), *libraries]
        return {"LD_PRELOAD": self.variable(name)} | searching(libraries)

    def loadable(self, folder):
        path = folder / "net.dla"
        tensors = ["--input", "in:int8:chw32:1x32x4x4", "--output", "out:int8:chw32:1x32x2x2"]
        run(self.command, "synth", "-o", path, *tensors)
        return path

    def check_example(self, program, libraries=()):
        """It must echo its input, and draw only the note that the DLA is fake, both ways."""
        loadable = self.loadable(program.parent)
        env = {"DLASHIM_FAKE": "outputs=echo"}
        for done in [
            run(self.command, "run", "--", program, loadable, env=env),
            run(program, loadable, env=env | self.preloading(libraries)),
        ]:
            assert done.stdout.startswith("frame 0: 128 bytes, from 01 to 01\n")
            assert [line.split()[:2] for line in done.stderr.splitlines()] == [["dlashim:", "note"]]

    def build_with_toolkit(self, script, folder):
        """Runs a shell script under `dlashim build`."""
        # The nvcc on PATH may be a script that starts the toolkit's.
        steps = run(need("nvcc"), "--dryrun", "-c", "any.cu").stderr
        toolkit = str(Path(re.search(r"^#\$ TOP=(.*)", steps, re.MULTILINE)[1]).resolve())
        # LDFLAGS is for the static shim of a coverage build, and nvcc would not take it.
        env = {"CUDA_PATH": toolkit, "CUDA_HOME": toolkit, "LDFLAGS": ""}
        return run(self.command, "build", "--", "sh", "-ec", script, cwd=folder, env=env)

    def build_without_toolkit(self, script, folder, *options, check=True):
        """The same, on a machine that has no toolkit or seems to have none."""
        command = [self.command, "build", *options, "--", "sh", "-ec", script]
        folders = [path for path in CLEAN["PATH"].split(":") if not Path(path, "nvcc").exists()]
        env = {"PATH": ":".join(folders), "CUDA_PATH": "", "CUDA_HOME": "", "CUDACXX": ""}
        if Path("/usr/bin/nvcc").exists():
            pytest.skip("this machine's toolkit is among its system's files, and cannot be hidden")
        if any(Path("/usr/local").glob("cuda*")):
            if run(*HIDING_TOOLKIT, "true", check=False).returncode != 0:
                pytest.skip("this machine allows no mount namespace in which to hide its toolkit")
            command = [*HIDING_TOOLKIT, *command]
        return run(*command, cwd=folder, env=env, check=check)

    def check_pipeline(self, program):
        """Both kernels of consumers/pipeline.c must run, with the DLA between them."""
        options = ["--strict", "--outputs=echo"]
        done = run(self.command, "run", *options, "--", program, self.loadable(program.parent))
        assert done.stdout == "frame 0: 128 bytes, from 31 to 31\n"

    def check_both_modes(self, folder, suffix=""):
        for mode in MODES:
            self.check_example(folder / (mode + suffix))

    def check_make(self, folder):
        run("make", "-C", consumer("make", folder), "hybrid", "standalone", env=self.env)
        self.check_both_modes(folder)
