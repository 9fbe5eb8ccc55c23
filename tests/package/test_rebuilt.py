"""The routes that build dlashim again. scripts/test-packages runs these."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from routes import SOURCE, Prefix, cmake_build, consumer, need, needed_by, run

# Those of requirements.txt.
OLDEST_MESON = Path(sys.executable).with_name("meson")
NEWER_CMAKE = Path(sys.executable).with_name("cmake")
QUICK = ["-Dbuildtype=plain"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that what is tested need not have been committed."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run("git", "ls-files", "-coz", "--exclude-standard", cwd=SOURCE).stdout
    for name in listing.split("\0"):
        if (SOURCE / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ["init -q -b main", "add .", "commit -q --no-gpg-sign --no-verify -m Snapshot"]:
        run(*git, *command.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def archive(repository, tmp_path_factory):
    build = tmp_path_factory.mktemp("dist")
    run("meson", "setup", build, repository, "-Dtests=disabled")
    run("meson", "dist", "-C", build, "--no-tests", "--formats", "gztar")
    return next(build.glob("meson-dist/dlashim-*.tar.gz"))


def unpack(archive, folder):
    run("tar", "-xf", archive, "-C", folder)
    return next(folder.glob("dlashim-*"))


@pytest.fixture(scope="module")
def oldest(archive, tmp_path_factory):
    """The archive, built and installed by the oldest Meson. Its source and build are then gone."""
    assert run(OLDEST_MESON, "--version").stdout.startswith("0.61.")
    folder = tmp_path_factory.mktemp("oldest")
    source = unpack(archive, folder)
    # The tests are set up too, but building them would double the time.
    run(OLDEST_MESON, "setup", source / "with-tests", source, "-Dtests=enabled")
    settings = [*QUICK, "-Dtests=disabled", f"--prefix={folder}/prefix"]
    run(OLDEST_MESON, "setup", "--fatal-meson-warnings", source / "build", source, *settings)
    run(OLDEST_MESON, "install", "-C", source / "build")
    shutil.rmtree(source)
    return folder / "prefix"


@pytest.fixture(params=["prefix", "moved prefix"])
def from_archive(oldest, request):
    root = oldest.rename(oldest.with_name(request.param))
    request.addfinalizer(lambda: root.rename(oldest))
    return Prefix(root)


def test_archive(from_archive, tmp_path):
    from_archive.check_make(tmp_path)


def test_cmake_toolkit_target(from_archive, tmp_path):
    script = f"'{NEWER_CMAKE}' -GNinja -B build && ninja -C build"
    from_archive.build_without_toolkit(script, consumer("cmake-toolkit", tmp_path))
    from_archive.check_both_modes(tmp_path / "build")


def test_cmake_toolkit_target_with_a_kernel(oldest, tmp_path):
    prefix = Prefix(oldest)
    script = f"'{NEWER_CMAKE}' -GNinja -B build && ninja -C build"
    prefix.build_with_toolkit(script, consumer("cmake-toolkit", tmp_path))
    prefix.check_both_modes(tmp_path / "build")
    prefix.check_pipeline(tmp_path / "build/pipeline")


def test_meson_subproject(repository, tmp_path):
    project = consumer("meson", tmp_path)
    run("git", "clone", "-q", repository, project / "subprojects/dlashim")
    script = project / "meson.build"
    script.write_text(script.read_text().replace("\ndlashim =", "subproject('dlashim')\ndlashim ="))
    build = project / "build"
    run("meson", "setup", build, project, *QUICK)
    # With nothing built beforehand, and none of dlashim's own tests.
    assert re.search(r"Ok: +5\b", run("meson", "test", "-C", build).stdout)
    assert "libcudla.so.1" in needed_by(build / "hybrid")
    assert not needed_by(build / "hybrid-static") & {"libcudla.so.1", "libdlashim.so.1"}
    run("ninja", "-C", build)
    for name in ["clean/prefix", "moved/moved prefix"]:
        (tmp_path / name).parent.mkdir()
        Prefix.install(build, tmp_path / name).check_both_modes(build)


def check_embedded(prefix, program):
    """A shim that the user has built finds the fakes of `dlashim run`, and checks as ours does."""
    options = ["--strict", "--expect-tasks=6", "--outputs=echo"]
    done = run(prefix.command, "run", *options, "--", program, prefix.loadable(program.parent))
    assert done.stdout.startswith("frame 0: 128 bytes, from 01 to 01\n")
    alone = run(program, prefix.loadable(program.parent), check=False)
    assert alone.returncode == 1 and "[no-backend]" in alone.stderr


def test_cmake_fetch_content(repository, oldest, tmp_path):
    build = cmake_build("cmake-fetch", tmp_path, f"-DDLASHIM_URL={repository.as_uri()}")
    for shim in ["cudla", "dlashim", "static"]:
        program = build / f"owned-{shim}"
        shared = set() if shim == "static" else {f"lib{shim}.so.1"}
        assert needed_by(program) & {"libcudla.so.1", "libdlashim.so.1"} == shared
        check_embedded(Prefix(oldest), program)


def test_cmake_takes_a_source_folder_with_a_comma(repository, tmp_path):
    source = shutil.copytree(repository, tmp_path / "third party, copied")
    run("cmake", "-GNinja", "-S", source, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build", "--target", "dlashim_cudla")
    assert "DLASHIM_1" in run("readelf", "-V", tmp_path / "build/libcudla.so.1").stdout


def test_one_line_of_cc(repository, oldest, tmp_path):
    """It needs no folder but these two."""
    for folder in ["include", "src"]:
        shutil.copytree(repository / folder, tmp_path / folder)
    app = repository / "examples/pipeline_owned.c"
    run("cc", "-Iinclude", "-Isrc", app, "src/dlashim.c", "-pthread", "-ldl", cwd=tmp_path)
    check_embedded(Prefix(oldest), tmp_path / "a.out")


def test_without_fakes(repository, oldest, tmp_path):
    build = tmp_path / "build"
    run("meson", "setup", build, repository, "-Dfakes=false", *QUICK)
    run("ninja", "-C", build)
    prefix = Prefix.install(build, tmp_path / "prefix")
    installed = [str(path.relative_to(prefix.root)) for path in prefix.root.rglob("*")]
    assert not [name for name in installed if re.search("fake|nvsci|nvcudla|libcuda", name)]

    program = tmp_path / "pipeline_owned"
    run("make", "-C", consumer("make", tmp_path), program.name, env=prefix.env)
    fakes = Prefix(oldest)
    assert 'input 0 "in"' in run(prefix.command, "inspect", fakes.loadable(tmp_path)).stdout
    assert '"no-library"' in run(prefix.command, "doctor", "--json", check=False).stdout
    on_nothing = run(prefix.command, "infer", fakes.loadable(tmp_path), check=False)
    assert on_nothing.returncode == 1 and "[no-backend]" in on_nothing.stderr
    assert "-Dfakes=true" in run(prefix.command, "run", "true", check=False).stderr

    env = {"LD_LIBRARY_PATH": str(prefix.lib)}
    for backend in ["fake", fakes.variable("fakedir") + "/libnvcudla.so"]:
        env["DLASHIM_BACKEND"] = backend
        done = run(program, fakes.loadable(tmp_path), env=env, check=False)
        assert done.returncode == 1 and "[no-backend]" in done.stderr

    project = consumer("cmake-package", tmp_path / "cmake")
    setting = f"-DCMAKE_PREFIX_PATH={prefix.root}"
    done = run("cmake", "-GNinja", "-S", project, "-B", project / "build", setting, check=False)
    assert done.returncode != 0 and "-Dfakes=true" in done.stderr


def test_debian_packages(archive, tmp_path):
    need("dh")
    source = unpack(archive, tmp_path)
    options = {"DEB_BUILD_OPTIONS": "noopt noautodbgsym parallel=4"}
    run("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=source, env=options)
    version = source.name.removeprefix("dlashim-")
    shutil.rmtree(source)
    debs = {path.name.split("_")[0]: path for path in tmp_path.glob(f"*_{version}_*.deb")}
    assert set(debs) == {"libdlashim1", "libdlashim-dev", "dlashim-tools", "dlashim-fake"}

    root = tmp_path / "root"
    for name in ["libdlashim1", "libdlashim-dev", "dlashim-tools"]:
        run("dpkg-deb", "--extract", debs[name], root)
    assert not [*root.rglob("*fake*")]
    command = root / "usr/bin/dlashim"
    assert '"no-library"' in run(command, "doctor", "--json", check=False).stdout
    assert "dlashim-fake" in run(command, "run", "true", check=False).stderr
    run("dpkg-deb", "--extract", debs["dlashim-fake"], root)

    # No package may offer itself for a vendor's library, or depend on one.
    for name, deb in debs.items():
        shlibs = run("dpkg-deb", "--info", deb, "shlibs", check=False).stdout.splitlines()
        assert [line.split()[0] for line in shlibs] == ["libdlashim"] * (name == "libdlashim1")
        depends = run("dpkg-deb", "--field", deb, "Depends").stdout.split(",")
        assert {entry.split()[0] for entry in depends} <= {"libc6", *debs}

    for name in ["root", "moved root"]:
        root = root.rename(tmp_path / name)
        Prefix(root / "usr").check_make(tmp_path / f"user-{len(name)}")
