"""The installation inside the package, as a C or C++ team uses it."""

import os
import signal
import subprocess
import sys

import pytest

import dlashim

(LIBRARIES,) = {path.parent for path in dlashim.PREFIX.rglob("libdlashim.a")}

PROGRAM = """
#include <cuda_runtime.h>
#include <dlashim/fake.h>
#include <dlashim/task.h>

int main(void)
{
    dlashim_device *device;
    void *memory;

    return cudaMalloc(&memory, 64) || dlashim_device_new(0, CUDLA_CUDA_DLA, &device) ||
           dlashim_fake_live(DLASHIM_FAKE_DEVICE) != 1;
}
"""


def test_it_holds_no_link_extension_or_onnxruntime():
    for path in dlashim.PREFIX.rglob("*"):
        assert not path.is_symlink() and "onnxruntime" not in path.name
        assert ".cpython-" not in path.name or path.suffix == ".pyc"


@pytest.mark.parametrize("shim", ["dlashim", "dlashim-cudla"])
def test_a_program_built_with_pkg_config(command, run, tmp_path, shim):
    (tmp_path / "main.c").write_text(PROGRAM)
    query = ["pkg-config", "--cflags", "--libs", shim, "dlashim-fake"]
    flags = run(*query, PKG_CONFIG_PATH=LIBRARIES / "pkgconfig")
    run("sh", "-c", "cc main.c " + flags)
    run(*command, "run", "--strict", "--", "./a.out")


def test_a_program_built_with_cmake(run, tmp_path):
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(dlashim REQUIRED)
        add_executable(user main.c)
        target_link_libraries(user dlashim::dlashim dlashim::fake)"""
    )
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={dlashim.PREFIX}")
    run("cmake", "--build", ".")
    run("./user", DLASHIM_BACKEND="fake")


def test_a_library_under_two_names_is_loaded_once(command, run):
    script = """if True:
        from ctypes import CDLL, c_void_p, cast
        for name, major, function in [
            ("cudla", 1, "cudlaCreateDevice"),
            ("cuda", 1, "cuInit"),
            ("cudart", 13, "cudaMalloc"),
            ("nvscibuf", 1, "NvSciBufModuleOpen"),
            ("dlashim-fake", 1, "dlashim_fake_reset"),
        ]:
            both = [CDLL(f"lib{name}.so{suffix}")[function] for suffix in ["", f".{major}"]]
            assert len({cast(each, c_void_p).value for each in both}) == 1, name
    """
    assert run(*command, "run", "--", sys.executable, "-c", script) == ""


def test_the_users_sitecustomize_still_runs(command, run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("mine = 'it ran'")
    script = (
        "import sys; print(sys.modules['sitecustomize'].mine, '_dlashim_cudart' in sys.modules)"
    )
    inner = [dlashim.PREFIX / "bin/dlashim", "run", "--"]
    for words in [inner, inner * 2]:
        assert run(*words, sys.executable, "-c", script, PYTHONPATH=tmp_path) == "it ran True\n"


@pytest.mark.parametrize("cuda", ["fake", "real"])
def test_children_get_what_the_command_would_give_them(run, cuda):
    def settings(*words):
        variables = dict(line.partition("=")[::2] for line in run(*words).splitlines())
        preloads = sorted(map(os.path.basename, variables["LD_PRELOAD"].split(":")))
        names = ["ASAN_OPTIONS", "DLASHIM_BACKEND", "LD_LIBRARY_PATH", "PYTHONPATH"]
        return preloads, [variables.get(name) for name in names]

    script = f"import dlashim, os; dlashim.activate(cuda='{cuda}'); os.system('env')"
    by_command = settings(dlashim.PREFIX / "bin/dlashim", "run", "--cuda", cuda, "--", "env")
    assert settings(sys.executable, "-c", script) == by_command


def test_the_version_is_the_commands(command, run):
    assert run(*command, "--version") == f"dlashim {dlashim.__version__}\n"


def test_a_program_does_not_inherit_pythons_signals(command):
    result = subprocess.run([*command, "run", "--", "sh", "-c", "kill -PIPE $$"])
    assert result.returncode in [-signal.SIGPIPE, 128 + signal.SIGPIPE]
