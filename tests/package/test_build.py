"""`dlashim build`, on small projects that were written for a board, and the choice of CUDA."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from routes import MODES, SOURCE, Prefix, cmake_build, consumer, need, needed_by, run

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
RUNTIMES = {"11": "libcudart.so.11.0", "12": "libcudart.so.12", "13": "libcudart.so.13"}
CMAKE = "cmake -GNinja -B build && cmake --build build --target"
# How each project builds the targets that follow, and the folder in which they then are.
PROJECTS = {
    "make-plain": ("make", "."),
    "meson-cuda": ("meson setup build && ninja -C build", "build"),
    "cmake-findcuda": (CMAKE, "build"),
    "cmake-find-library": (CMAKE, "build"),
    "cmake-language": (CMAKE, "build"),
}
VERSION_PROGRAM = """
#include <cuda_runtime_api.h>
#include <stdio.h>
int main(void) {
    int linked = 0;
    cudaRuntimeGetVersion(&linked);
    printf("%d %d", CUDART_VERSION / 1000, linked / 1000);
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return Prefix.install(BUILD, tmp_path_factory.mktemp("build") / "prefix")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Our own part bears such a path, though Makefiles and nvcc seldom do."""
    return Prefix.install(BUILD, tmp_path_factory.mktemp("awkward") / "a user's prefix")


def runtimes_of(program):
    return {name for name in needed_by(program) if name.startswith("libcudart")}


def variables(prefix, *options, env=None):
    lines = run(prefix.command, "build", "--print", *options, env=env).stdout.splitlines()
    return dict(shlex.split(line)[1].split("=", 1) for line in lines)


def nvcc_of_release(release, folder):
    nvcc = folder / "nvcc"
    nvcc.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n")
    nvcc.chmod(0o755)
    return {"CUDACXX": str(nvcc)}


@pytest.mark.parametrize("name", ["make-plain", "meson-cuda", "cmake-findcuda", "cmake-language"])
def test_a_project_with_a_kernel(prefix, tmp_path, name):
    script, folder = PROJECTS[name]
    prefix.build_with_toolkit(f"{script} pipeline", consumer(name, tmp_path))
    prefix.check_pipeline(tmp_path / folder / "pipeline")


@pytest.mark.parametrize(
    "name", ["make-plain", "meson-cuda", "cmake-findcuda", "cmake-find-library"]
)
def test_a_project_without_a_toolkit(prefix, tmp_path, name):
    script, folder = PROJECTS[name]
    script += " " + " ".join(MODES)
    prefix.build_without_toolkit(script, consumer(name, tmp_path), "--cuda-version", "12")
    assert runtimes_of(tmp_path / folder / "hybrid") == {RUNTIMES["12"]}
    prefix.check_both_modes(tmp_path / folder)


def test_find_library_and_find_path_with_a_toolkit(prefix, tmp_path):
    prefix.build_with_toolkit(f"{CMAKE} all", consumer("cmake-find-library", tmp_path))
    prefix.check_both_modes(tmp_path / "build")
    prefix.check_pipeline(tmp_path / "build/pipeline")
    found = re.search(
        "cuda_runtime_api_INCLUDE:PATH=(.*)", (tmp_path / "build/CMakeCache.txt").read_text()
    )
    assert Path(found[1], "cuda_fp8.h").exists(), (
        "it is the toolkit's folder, which has all of CUDA"
    )


def test_a_toolkit_that_is_only_on_path_is_named_for_makefiles(prefix, tmp_path):
    for name in ["bin", "include"]:
        (tmp_path / name).mkdir()
    (tmp_path / "include/cuda_runtime.h").touch()
    nvcc_of_release("12.6", tmp_path / "bin")
    inner = f"env -u CUDA_PATH -u CUDA_HOME PATH={tmp_path}/bin {prefix.command} build --print"
    assert f"export CUDA_PATH='{tmp_path}'" in prefix.build_without_toolkit(inner, tmp_path).stdout


def test_a_kernel_without_a_toolkit_is_refused_with_the_cure(prefix, tmp_path):
    done = prefix.build_without_toolkit(
        "make pipeline", consumer("make-plain", tmp_path), check=False
    )
    assert done.returncode == 2 and "pip install nvidia-cuda-nvcc" in done.stderr


def test_kernels_get_ptx_with_lines(prefix, tmp_path):
    compiling = "nvcc -gencode arch=compute_87,code=sm_87 --no-compress -c kernel.cu"
    prefix.build_with_toolkit(compiling, consumer("make-plain", tmp_path))
    assert re.search(
        rb"\.entry \w*add_to_each.*\.loc\s", (tmp_path / "kernel.o").read_bytes(), re.DOTALL
    )


@pytest.mark.parametrize(
    "flags",
    [
        "-Ltoolkit -lcudart_static",
        "-Ltoolkit -l:libcudart_static.a",
        "-Ltoolkit -lcudart",
        "toolkit/libcudart_static.a",
        "toolkit/libcudart.so -fuse-ld=gold",
        "-Ltoolkit -Wl,-Bstatic -lcudart_static -Wl,-Bdynamic",
        "-Wl,-Bstatic toolkit/libcudart_static.a -Wl,-Bdynamic -fuse-ld=gold",
        "@response",
        "-Wl,-Bstatic @response -Wl,-Bdynamic",
        "-Ltoolkit -lcuda -lcudart",
        "toolkit/libcuda.so -lcudart",
    ],
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_however_the_runtime_is_named_it_is_the_shared_one(awkward, tmp_path, compiler, flags):
    if "gold" in flags:
        need("ld.gold")
    (tmp_path / "toolkit").mkdir()
    for name in ["libcudart_static.a", "libcudart.so", "libcuda.so"]:
        (tmp_path / "toolkit" / name).write_text("The link fails if this file is read.")
    (tmp_path / "response").write_text(
        "-o 'the program' toolkit/libcudart_static.a toolkit/libcuda.so"
    )
    (tmp_path / "main.c").write_text(VERSION_PROGRAM)
    command = [need(compiler), "main.c", "-o", "the program", *flags.split()]
    run(awkward.command, "build", "--cuda-version=11", "--", *command, cwd=tmp_path)
    assert runtimes_of(tmp_path / "the program") == {RUNTIMES["11"]}


@pytest.mark.parametrize("version", RUNTIMES)
@pytest.mark.parametrize("route", ["build", "pkg-config"])
def test_headers_and_runtime_are_of_the_chosen_cuda(prefix, tmp_path, route, version):
    (tmp_path / "main.c").write_text(VERSION_PROGRAM)
    # A toolkit may have put its own headers on the default path.
    command = ["cc", "-DDLASHIM_CUDA_SUBSET", "-o", "main", "main.c"]
    if route == "build":
        command = [prefix.command, "build", "--cuda-version", version, "--", *command, "-lcudart"]
    else:
        command += prefix.pkg_config("--cflags", "--libs", f"dlashim-fake-cuda{version}")
    run(*command, cwd=tmp_path)
    assert runtimes_of(tmp_path / "main") == {RUNTIMES[version]}
    env = {"LD_LIBRARY_PATH": prefix.variable("cudadir")}
    assert run(tmp_path / "main", env=env).stdout == f"{version} {version}"


def test_cmake_chooses_a_cuda(prefix, tmp_path):
    settings = [f"-DCMAKE_PREFIX_PATH={prefix.root}", "-DDLASHIM_CUDA_VERSION=12"]
    build = cmake_build("cmake-package", tmp_path, *settings)
    assert runtimes_of(build / "hybrid") == {RUNTIMES["12"]}
    assert "toolkit-12/version" in (build / "build.ninja").read_text()
    prefix.check_example(build / "hybrid")
    done = run("cmake", build, "-DDLASHIM_CUDA_VERSION=10", check=False)
    assert done.returncode != 0 and "use 11, 12 or 13" in done.stderr


def test_the_version_follows_nvcc(prefix, tmp_path):
    def build(release, *options):
        env = nvcc_of_release(release, tmp_path)
        return run(prefix.command, "build", "--print", *options, env=env, check=False)

    assert "toolkit-12" in build("12.6").stdout and "note" not in build("12.6").stderr
    assert "note [wrong-cuda] linking CUDA 11" in build("12.6", "--cuda-version=11").stderr
    assert "note [kernel]" in build("11.4").stderr and "note" not in build("11.8").stderr
    assert build("14.0").returncode == 125 and "--cuda-version" in build("14.0").stderr
    assert build("14.0", "--cuda-version=13").returncode == 0


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc on PATH")
@pytest.mark.parametrize(
    "options, flags, is_noted",
    [
        ("", "-arch=sm_89", True),
        ("--no-instrument", "--generate-code=arch=compute_75,code=[sm_75]", True),
        ("", "-arch sm_75", False),
        ("", "-arch=sm_89 -gencode arch=compute_87,code=compute_87", False),
    ],
)
def test_flags_with_nothing_for_an_orin_are_noted(prefix, tmp_path, options, flags, is_noted):
    (tmp_path / "empty.cu").write_text("")
    nvcc = [shutil.which("nvcc"), "-c", *flags.split(), tmp_path / "empty.cu", "-o", tmp_path / "o"]
    done = run(prefix.command, "build", *options.split(), "--", *nvcc)
    assert done.stderr.count("note [kernel] this project builds CUDA code only for") == is_noted


def test_the_users_own_settings_are_kept(prefix):
    theirs = {"CPATH": "/their headers", "NVCC_APPEND_FLAGS": "-DTHEIRS"}
    ours = variables(prefix, env=theirs)
    assert ours["CPATH"].endswith(":/their headers")
    assert ours["NVCC_APPEND_FLAGS"].startswith("-DTHEIRS -gencode")
    assert not {"CFLAGS", "CXXFLAGS", "LDFLAGS", "CMAKE_TOOLCHAIN_FILE"} & set(ours)
    assert not [value for value in ours.values() if "" in value.split(":")]


def test_the_users_toolchain_file_and_flags_still_count(prefix, tmp_path):
    (tmp_path / "theirs.cmake").write_text('set(CMAKE_C_FLAGS_INIT "-DFROM_TOOLCHAIN")')
    env = {"CMAKE_TOOLCHAIN_FILE": str(tmp_path / "theirs.cmake"), "CFLAGS": "-DFROM_FLAGS"}
    project = consumer("cmake-package", tmp_path)
    run(prefix.command, "build", "--", "cmake", "-GNinja", "-B", "build", cwd=project, env=env)
    assert re.search("-DFROM_FLAGS +-DFROM_TOOLCHAIN", (project / "build/build.ninja").read_text())


def test_what_is_printed_is_what_is_set(awkward):
    ours = variables(awkward)
    seen = run(awkward.command, "build", "--", "env", "-0").stdout.split("\0")
    assert len(ours) >= 9 and {f"{name}={value}" for name, value in ours.items()} <= set(seen)


@pytest.mark.parametrize(
    "words, status, said",
    [
        ("-- sh -c 'exit 7'", 7, ""),
        ("-- no-such-program", 127, "cannot start no-such-program"),
        ("", 125, "needs a command"),
        ("--cuda-version 10 -- true", 125, "from 11 to 13"),
    ],
)
def test_exit_status(prefix, words, status, said):
    done = run(prefix.command, "build", *shlex.split(words), check=False)
    assert done.returncode == status and said in done.stderr


def test_the_build_tree_says_to_install():
    done = run(BUILD / "tools/dlashim", "build", "--", "true", check=False)
    assert done.returncode == 125 and "meson install" in done.stderr


def test_the_manuals_advice_on_tensorrt(prefix, tmp_path):
    page = (SOURCE / "docs/install.md").read_text()
    advice = re.search(r"### TensorRT\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    source = "#include <NvInfer.h>\n#include <NvInferPlugin.h>\n"
    source += "using namespace nvinfer1;\nint main() { return cudaFree(0); }\n"
    (tmp_path / "main.cpp").write_text(source)
    (tmp_path / "Makefile").write_text("main:\n\t$(CXX) -o $@ main.cpp -lnvinfer -lcudart\n")
    path = f"{prefix.command.parent}:{os.environ['PATH']}"
    run("sh", "-ec", advice, cwd=tmp_path, env={"PATH": path})
    run(prefix.command, "run", "--", tmp_path / "main")
