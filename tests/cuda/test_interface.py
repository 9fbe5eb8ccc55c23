"""What the fake CUDA exports and declares, and what docs/cuda.md says of that."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
CUDA = Path(os.environ["DLASHIM_TEST_BUILD"]) / "stubs/cuda"
HEADERS = SOURCE / "stubs/include/cuda"
RUNTIMES = {11040: "libcudart.so.11.0", 12060: "libcudart.so.12", 13000: "libcudart.so.13"}
needs_cxx = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


def run(*command, text=None, **variables):
    environment = os.environ | {"LD_LIBRARY_PATH": str(CUDA)} | variables
    done = subprocess.run(command, input=text, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def compile_(compiler, text, output, *flags):
    language = "-xc++" if compiler == "c++" else "-xc"
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subset = ["-DDLASHIM_CUDA_SUBSET", f"-I{HEADERS}"]
    run(compiler, *warnings, *subset, language, "-", "-xnone", "-o", output, *flags, text=text)


def listed(library):
    """Each row's symbol, and that of its twin for per-thread streams."""
    lines = (SOURCE / f"stubs/cuda/{library}_functions.txt").read_text().splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    twins = [f"{row[0]}_{word}" for row in rows for word in row if word in ("ptds", "ptsz")]
    return [row[0] for row in rows] + twins


def declared():
    text = "".join(header.read_text() for header in HEADERS.glob("cuda*.h"))
    return set(
        re.findall(
            r"(?m)^(?:CUresult\s|struct \w+ |cudaError_t\s|const char \*)(cu[^\W_]+)\(", text
        )
    )


def test_the_docs_list_exactly_the_calls_that_work():
    calls = (SOURCE / "docs/cuda.md").read_text().partition("\n## Supported calls\n")[2]
    table = "\n".join(line for line in calls.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`(cu\w+)`", table)) == declared()


def test_every_listed_function_is_exported():
    libraries = {"libcuda.so.1": "driver"} | dict.fromkeys(RUNTIMES.values(), "runtime")
    for name, library in libraries.items():
        loaded = ctypes.CDLL(str(CUDA / name))
        assert len(listed(library)) > 400
        assert [symbol for symbol in listed(library) if not hasattr(loaded, symbol)] == []


def test_get_proc_address_finds_every_function():
    driver = ctypes.CDLL(str(CUDA / "libcuda.so.1"))
    for name in {re.sub(r"(_v\d)?(_pt..)?$", "", symbol) for symbol in listed("driver")}:
        found = ctypes.c_void_p()
        flags = ctypes.c_uint64(0)
        status = driver.cuGetProcAddress_v2(name.encode(), ctypes.byref(found), 13050, flags, None)
        assert (name, status, bool(found)) == (name, 0, True)


def test_a_function_that_the_fake_lacks_says_its_name():
    names = ["cudaMalloc3DArray", "cudaMemcpy3D_ptds", "cudaGraphicsEGLRegisterImage"]
    script = f"""import ctypes
runtime = ctypes.CDLL("libcudart.so.12")
print([(runtime[name](), runtime.cudaGetLastError()) for name in {names}])"""
    done = run(sys.executable, "-c", script)
    assert done.stdout == f"{[(801, 801)] * 3}\n"
    assert re.findall(r"error \[unsupported\] (\w+):", done.stderr) == names


EVERY_RELEASE = """
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <stdio.h>

int main(void)
{
    struct cudaDeviceProp properties;
    cudaGraphExec_t executable;
    cudaGraph_t graph;
    CUcontext context;
    int version = 0;

    if (cuInit(0) || cuCtxCreate(&context, 0, 0) || cudaGetDeviceProperties(&properties, 0) ||
        cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal) ||
        cudaStreamEndCapture(cudaStreamPerThread, &graph) ||
        cudaGraphInstantiate(&executable, graph, NULL, NULL, 0) || cudaRuntimeGetVersion(&version))
        return 1;
#if CUDA_VERSION >= 13000
    if (cuCtxCreate(&context, NULL, 0, 0) || cudaGraphInstantiate(&executable, graph, 0))
        return 1;
#endif
    printf("%d %d %d\\n", version / 1000, properties.multiProcessorCount,
           (int)properties.reservedSharedMemPerBlock);
    return 0;
}
"""


@pytest.mark.parametrize("version", RUNTIMES)
@pytest.mark.parametrize("compiler", ["cc", pytest.param("c++", marks=needs_cxx)])
def test_a_program_for_each_release_builds_without_a_toolkit(compiler, version, tmp_path):
    libraries = [CUDA / RUNTIMES[version], CUDA / "libcuda.so.1"]
    flags = [f"-DDLASHIM_CUDA_VERSION={version}", *libraries]
    compile_(compiler, EVERY_RELEASE, tmp_path / "program", *flags)
    assert run(tmp_path / "program").stdout == f"{version // 1000} 16 1024\n"


@needs_cxx
def test_halves_are_rounded_as_by_the_toolkits_header(tmp_path):
    compile_("c++", Path(__file__).with_name("half.cpp").read_text(), tmp_path / "half")
    # Measured: the same program prints this with the cuda_fp16.h of CUDA 13.0.
    assert run(tmp_path / "half").stdout == "49b918951e047374\n"


ASKS_FOR_A_PRIVATE_TABLE = """
int cuGetExportTable(const void **table, const void *id);
int main(void)
{
    const void *table;
    const char id[16] = "";
    return cuGetExportTable(&table, id) + cuGetExportTable(&table, id) != 2 * 801;
}
"""


@pytest.mark.parametrize(
    ("name", "kind", "cure"),
    [
        ("detector", "the program", "-cudart shared"),
        ("libreformat.so", "the library", "relinking the program will not"),
        ("core.cpython-311-x86_64-linux-gnu.so", "the Python module", "cuda.bindings.driver"),
        ("libcudart.so.12.6.77", "shared CUDA runtime", "by its bare name"),
    ],
)
def test_the_file_with_nvidias_runtime_inside_is_named_once(name, kind, cure, tmp_path):
    path = tmp_path / name
    is_library = ".so" in name
    flags = ["-shared", "-fPIC"] if is_library else []
    compile_("cc", ASKS_FOR_A_PRIVATE_TABLE, path, *flags, CUDA / "libcuda.so.1")
    opens = [sys.executable, "-c", f"import ctypes; assert ctypes.CDLL('{path}').main() == 0"]
    (line,) = run(*(opens if is_library else [path])).stderr.splitlines()
    assert [part for part in ("[static-runtime]", str(path), kind, cure) if part not in line] == []
