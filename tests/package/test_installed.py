"""The routes that need only an installed copy of this build. test_rebuilt.py has the others."""

import os
import re
from pathlib import Path

import pytest
from routes import MODES, SOURCE, Prefix, cmake_build, consumer, need, needed_by, run

BUILD = os.environ["DLASHIM_TEST_BUILD"]
PACKAGES = ["dlashim", "dlashim-cudla", "dlashim-fake"]
STRICT = ["-fsyntax-only", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-pedantic", "-Werror"]
LANGUAGES = {"c": ["-xc", "-std=c99", "-Wstrict-prototypes"], "c++": ["-xc++", "-std=c++11"]}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return Prefix.install(BUILD, tmp_path_factory.mktemp("clean") / "prefix")


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    return Prefix.install(BUILD, tmp_path_factory.mktemp("moved") / "moved prefix")


@pytest.fixture(params=["clean", "moved"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def prebuilt(clean, tmp_path_factory):
    """Programs with no run path, which name only the libraries that they call."""
    folder = consumer("make", tmp_path_factory.mktemp("prebuilt"))
    flags = "-Wl,--as-needed " + os.environ.get("LDFLAGS", "")
    run("make", "-C", folder, "shared", env=clean.env | {"LDFLAGS": flags})
    assert not re.search("RU?N?PATH", run("objdump", "-p", folder / "hybrid").stdout)
    return folder


def test_nothing_with_a_vendors_name_is_on_a_default_path(clean):
    for folder in [clean.lib, clean.include, clean.root / "bin"]:
        names = {path.name for path in folder.iterdir()} - {"cmake", "pkgconfig"}
        assert names and all("dlashim" in name for name in names)


@pytest.mark.parametrize("package", PACKAGES)
def test_flags_are_of_the_kinds_that_nvcc_takes(prefix, package):
    flags = prefix.pkg_config("--cflags", "--libs", "--static", package)
    assert {flag[:2] for flag in flags} == {"-I", "-L", "-l"}
    assert "-lnvcudla" not in flags
    for folder in [Path(flag[2:]) for flag in flags if flag[1] in "IL"]:
        assert folder.is_dir() and folder.resolve().is_relative_to(prefix.root.resolve())


def test_preload_is_the_shim_and_then_every_fake(clean):
    def names(variable):
        return [Path(path).name for path in clean.variable(variable).split(":")]

    fakes = ["libdlashim-cpu.so.1", "libdlashim-fake.so.1", "libnvcudla.so"]
    fakes += ["libnvscibuf.so.1", "libnvscisync.so.1", "libnvscicommon.so.1"]
    cuda = ["libcuda.so.1", "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"]
    assert names("preload") == ["libcudla.so.1", *fakes, *cuda]
    assert names("preload_real_cuda") == ["libcudla.so.1", *fakes]


def test_pkg_config_shared(prefix, tmp_path):
    prefix.check_make(tmp_path)
    assert "libcudla.so.1" in needed_by(tmp_path / "hybrid")


def test_pkg_config_static(prefix, tmp_path):
    run("make", "-C", consumer("make", tmp_path), "static", env=prefix.env)
    prefix.check_both_modes(tmp_path, "-static")
    assert not needed_by(tmp_path / "hybrid-static") & {"libcudla.so.1", "libdlashim.so.1"}


def test_a_program_built_elsewhere_runs(prefix, prebuilt):
    prefix.check_both_modes(prebuilt)
    prefix.check_example(prebuilt / "pipeline_owned", libraries=[str(prefix.lib)])


def test_preloading_for_real_cuda_loads_no_cuda_fake(clean, prebuilt):
    env = {"LD_PRELOAD": clean.variable("preload_real_cuda"), "LD_DEBUG": "files"}
    done = run(prebuilt / "standalone", clean.loadable(prebuilt), env=env)
    assert done.stdout.startswith("frame 0: 128 bytes")
    assert "libnvcudla.so" in done.stderr and "libcuda" not in done.stderr


def test_linking_does_not_select_the_fake(clean, prebuilt, tmp_path):
    source = tmp_path / "ask.c"
    source.write_text(
        "#include <dlashim/dlashim.h>\nint main(void) { return 10 + dlashim_backend_is_fake(); }\n"
    )
    flags = clean.pkg_config("--cflags", "--libs", "dlashim-cudla", "dlashim-fake")
    run("cc", "-o", tmp_path / "ask", source, "-Wl,--no-as-needed", *flags)
    env = {"LD_LIBRARY_PATH": ":".join(clean.library_folders())}
    assert run(tmp_path / "ask", env=env, check=False).returncode == 10
    assert (
        run(tmp_path / "ask", env=env | {"DLASHIM_BACKEND": "fake"}, check=False).returncode == 11
    )


@pytest.mark.parametrize("name, library", [("control", "dlashim-fake"), ("nvsci", "nvscibuf")])
def test_one_fake_alone_under_as_needed(clean, prebuilt, name, library):
    assert needed_by(prebuilt / name) - {"libc.so.6"} == {f"lib{library}.so.1"}
    for env in [clean.preloading(), {"LD_LIBRARY_PATH": clean.variable("fakedir")}]:
        done = run(prebuilt / name, env=env)
        assert (done.stdout, done.stderr) == ("status 0\n", "")


def test_nvcc_reaches_the_fake_with_its_static_runtime(clean, tmp_path):
    nvcc = need("nvcc")
    (consumer("make", tmp_path) / "kernel.cu").write_text("__global__ void unused() {}\n")
    flags = clean.pkg_config("--cflags", "--libs", "dlashim-cudla", "dlashim-fake")
    # Without -lcudart, only libcudart_static.a can lead there.
    for chosen in [flags, [flag for flag in flags if flag != "-lcudart"]]:
        run(nvcc, "-o", "hybrid", "hybrid.c", "kernel.cu", *chosen, cwd=tmp_path)
        assert "libcudart.so.13" in needed_by(tmp_path / "hybrid")
        clean.check_example(tmp_path / "hybrid")


def test_cmake_package(prefix, tmp_path):
    settings = [f"-DCMAKE_PREFIX_PATH={prefix.root}", f"-DLOADABLE={prefix.loadable(tmp_path)}"]
    build = cmake_build("cmake-package", tmp_path, *settings)
    prefix.check_both_modes(build)
    prefix.check_both_modes(build, "-static")
    prefix.check_example(build / "pipeline_owned")
    assert not needed_by(build / "hybrid-static") & {"libcudla.so.1", "libdlashim.so.1"}
    assert f"0 tests failed out of {len(MODES)}" in run("ctest", cwd=build).stdout


def test_every_statement_of_the_version_agrees(clean, tmp_path):
    (tmp_path / "version.c").write_text(
        "#include <stdio.h>\n#include <dlashim/dlashim.h>\n"
        'int main(void) { printf("%d.%d.%d %s", DLASHIM_VERSION_MAJOR, DLASHIM_VERSION_MINOR,\n'
        "    DLASHIM_VERSION_PATCH, dlashim_version()); }\n"
    )
    run("cc", "version.c", *clean.pkg_config("--cflags", "--libs", "dlashim"), cwd=tmp_path)
    said = run(clean.command, "run", tmp_path / "a.out").stdout.split()
    said += run(clean.command, "--version").stdout.split()[1:]
    said += re.findall(r"\((.*?)\)", (SOURCE / "debian/changelog").read_text())[:1]
    assert said == clean.pkg_config("--modversion", "dlashim") * 4


def test_cmake_versions_and_components(clean, tmp_path):
    (version,) = clean.pkg_config("--modversion", "dlashim")
    major, minor, _ = map(int, version.split("."))
    answers = {
        "": 1,
        f"{major}": 1,
        f"{version} EXACT": 1,
        f"0.1...{version}": 1,
        f"0.1...<{version}": 0,
        f"{major}.{minor + 1}": 0,
        f"{major + 1}": 0,
        f"{major - 1}.1": 1,
        "COMPONENTS cudla static fake": 1,
        "COMPONENTS gpu": 0,
    }
    lines = ["cmake_minimum_required(VERSION 3.19)", "project(ask NONE)"]
    for request in answers:
        lines += [
            f'find_package(dlashim {request} QUIET NO_DEFAULT_PATH PATHS "{clean.lib}/cmake")',
            'message("${dlashim_FOUND}")',
        ]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    found = run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build").stderr.split()
    assert (
        dict(zip(answers, [int(word in ("1", "TRUE")) for word in found], strict=True)) == answers
    )


def test_cmake_find_library(prefix, tmp_path):
    headers = [f"{prefix.include}/dlashim/{name}" for name in ["cudla", "fake", "fake/cuda"]]
    build = cmake_build(
        "cmake-find-library",
        tmp_path,
        "-DCMAKE_LIBRARY_PATH=" + ";".join(prefix.library_folders()),
        "-DCMAKE_INCLUDE_PATH=" + ";".join(headers),
    )
    prefix.check_both_modes(build)


def test_meson_finds_the_installed_tree(clean, tmp_path):
    env = clean.env | {"PATH": f"{clean.command.parent}:{os.environ['PATH']}"}
    run("meson", "setup", "build", cwd=consumer("meson", tmp_path), env=env)
    assert re.search(r"Ok: +5\b", run("meson", "test", "-C", tmp_path / "build", env=env).stdout)


def compile_only(compiler, language, folder, sources, flags):
    for number, text in enumerate(sources):
        (folder / f"{number}.c").write_text(text)
    files = [f"{number}.c" for number in range(len(sources))]
    done = run(need(compiler), *STRICT, *LANGUAGES[language], *flags, *files, cwd=folder)
    assert done.stderr == ""


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_each_header_compiles_alone(clean, tmp_path, compiler, language):
    headers = sorted(path for path in clean.include.rglob("*") if path.is_file())
    if language == "c":
        headers.remove(clean.include / "dlashim/task.hpp")
    assert {"cudla.h", "task.h", "fake.h", "nvscisync.h", "cuda.h"} <= {h.name for h in headers}
    sources = [f'#include "{header}"\n' * 2 + "typedef int not_empty;\n" for header in headers]
    # Without the macros, the subsets call themselves system headers, which would hide warnings.
    flags = ["-DDLASHIM_CUDA_SUBSET", "-DDLASHIM_NVSCI_SUBSET"]
    flags += clean.pkg_config("--cflags", "dlashim-fake")
    compile_only(compiler, language, tmp_path, sources, flags)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("cuda", ["subset", "toolkit"])
def test_headers_mix_with_cuda_h(clean, tmp_path, compiler, language, cuda):
    flags = clean.pkg_config("--cflags", "dlashim-fake")
    if cuda == "toolkit":
        flags += ["-isystem", need("nvcc").resolve().parents[1] / "include"]
    ours = [f"#include <dlashim/{path.name}>\n" for path in clean.include.glob("dlashim/*.h")]
    theirs = ["#include <cuda.h>\n", "#include <cuda_runtime_api.h>\n"]
    use = (
        "int f(CUcontext *c, CUstream *s, cudaStream_t *r, CUevent e, CUdeviceptr *p) {\n"
        "    return dlashim_cuCtxGetCurrent(c) + dlashim_cuStreamCreate(s, 0) +\n"
        "        dlashim_cuEventRecord(e, *r) + dlashim_cuMemAlloc(p, 1);\n"
        "}\n"
    )
    if cuda == "toolkit":
        use += "#ifdef DLASHIM_SUBSET_CUDA_H\n#error the subset hid the toolkit\n#endif\n"
    sources = ["".join(ours + theirs) + use, "".join(theirs + ours) + use]
    compile_only(compiler, language, tmp_path, sources, flags)
