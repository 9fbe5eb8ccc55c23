"""How ONNX Runtime is found and used, and whether our declarations of it are right."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
RUNTIME = BUILD / "stubs/formats/onnx/libonnxruntime.so.1"
X, Y = "x':fp16:dla_linear:1x1x2x32", "y':fp16:dla_linear:1x1x2x32"
GRAPH = "(float[1,1,2,32] x) => (float[1,1,2,32] y) { y = Neg(x) }"
ELSEWHERE = ("VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH")

COMPARISON = """
#include <stddef.h>
#include <onnxruntime_c_api.h>
#include "onnx.h"
#include "runtime.h"

#define X(slot, result, name, parameters) \\
    _Static_assert(offsetof(OrtApi, name) == slot * sizeof(void *), #name); \\
    _Static_assert(_Generic(((OrtApi *)0)->name, result(*) parameters: 1, default: 0), #name);
ORT_FUNCTIONS(X)
_Static_assert(offsetof(OrtApiBase, GetApi) == 0, "");
_Static_assert(offsetof(OrtApiBase, GetVersionString) == sizeof(void *), "");
_Static_assert(ORT_FATAL_ONLY == ORT_LOGGING_LEVEL_FATAL, "");
_Static_assert(ORT_DEVICE_ALLOCATOR == OrtDeviceAllocator, "");
_Static_assert(ORT_DEFAULT_MEMORY == OrtMemTypeDefault, "");
_Static_assert(ONNX_FLOAT == (int)ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, "");
_Static_assert(ONNX_UINT8 == (int)ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, "");
_Static_assert(ONNX_INT8 == (int)ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, "");
_Static_assert(ONNX_FLOAT16 == (int)ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, "");
"""


def test_declarations_match_the_header():
    roots = [os.environ.get("DLASHIM_TEST_ONNXRUNTIME"), os.environ.get("CONDA_PREFIX"), "/usr"]
    pattern = "include/onnxruntime/**/onnxruntime_c_api.h"
    headers = [path for root in roots if root for path in Path(root).glob(pattern)]
    if not headers:
        pytest.skip("no header: set DLASHIM_TEST_ONNXRUNTIME to a prefix with onnxruntime-cpp")
    folders = [
        headers[0].parent,
        *(SOURCE / f for f in ["stubs/formats/onnx", "src", "src/linux", "include"]),
    ]
    command = ["cc", "-std=gnu11", "-fsyntax-only", "-xc", "-", *(f"-I{f}" for f in folders)]
    subprocess.run(command, input=COMPARISON, text=True, check=True)


@pytest.fixture
def infer(tmp_path, loadable, model):
    """Runs a model on a copy of the fakes that has the module but not ONNX Runtime."""
    net, path = loadable([X], [Y]), model(GRAPH)
    if "libonnxruntime.so.1" in subprocess.getoutput("/sbin/ldconfig -p"):
        pytest.skip("this machine has an ONNX Runtime of its own")
    fakes = tmp_path / "fakes"
    fakes.mkdir()
    for name in ["nvcudla.so", "dlashim-fake.so.1", "nvscibuf.so.1", "nvscisync.so.1"]:
        shutil.copy(BUILD / f"stubs/lib{name}", fakes)
    shutil.copy(BUILD / "stubs/formats/onnx/libdlashim-onnx.so", fakes)

    def run(options="", **variables):
        env = {name: value for name, value in os.environ.items() if name not in ELSEWHERE}
        env |= {"DLASHIM_BACKEND": fakes / "libnvcudla.so", "DLASHIM_FAKE": f"onnx={path}{options}"}
        command = [BUILD / "tools/dlashim", "infer", net.path, "--mode", "standalone"]
        done = subprocess.run(command, env=env | variables, capture_output=True, text=True)
        return done.stderr if done.returncode else None

    return run


def test_without_it_the_message_gives_the_step(infer):
    message = infer()
    assert "[bad-outputs]" in message
    assert "scripts/get-onnxruntime" in message


def test_without_the_module(infer, tmp_path):
    (tmp_path / "fakes/libdlashim-onnx.so").unlink()
    assert "ONNX module cannot be loaded" in infer()


@pytest.mark.parametrize(
    "variable, folder",
    [(None, "fakes"), ("LD_LIBRARY_PATH", "place"), ("CONDA_PREFIX", "place/lib")],
)
def test_places(infer, tmp_path, variable, folder):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / folder / RUNTIME.name).symlink_to(RUNTIME)
    assert infer(**({variable: tmp_path / "place"} if variable else {})) is None


def test_a_distributions_library_may_have_its_release_in_its_name(infer, tmp_path):
    (tmp_path / "place").mkdir()
    (tmp_path / "place/libonnxruntime.so.1.21").symlink_to(RUNTIME)
    assert infer(LD_LIBRARY_PATH=tmp_path / "place") is None


def test_the_wheel_in_a_virtual_environment(infer):
    assert infer(VIRTUAL_ENV=sys.prefix) is None


def test_the_option_alone_decides(infer):
    assert infer(f",onnxruntime={RUNTIME}") is None
    assert "no such file" in infer(",onnxruntime=absent.so", VIRTUAL_ENV=sys.prefix)
    assert "it is not ONNX Runtime" in infer(f",onnxruntime={BUILD}/src/libdlashim.so")


@pytest.mark.parametrize("timing", ["--complete=eager", "--complete=lazy", "--latency=50ms"])
def test_a_task_that_is_pending_at_exit_ends_before_it_shuts_down(loadable, model, timing):
    command = [BUILD / "tools/dlashim", "run", timing, "--onnx", model(GRAPH), "--"]
    command += [BUILD / "tests/results/exiting", loadable([X], [Y]).path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    pending, submitted_later = done.stdout.splitlines()
    assert pending == "status 0, value 0xbc00"
    assert not submitted_later.startswith("status 0,")
    assert done.stderr.count("[task-failed]") == 1
    assert "the process is exiting" in done.stderr


def test_nothing_else_needs_it():
    for path in ["stubs/libnvcudla.so", "stubs/formats/onnx/libdlashim-onnx.so", "tools/dlashim"]:
        needed = subprocess.check_output(["ldd", BUILD / path], text=True)
        assert [line for line in needed.splitlines() if "onnx" in line.split()[0]] == []


def test_threads(fake, loadable, model):
    def threads_started(options):
        before = len(os.listdir("/proc/self/task"))
        fake.load(net, options)
        return len(os.listdir("/proc/self/task")) - before

    model(GRAPH)
    net = loadable([X], [Y])
    threads_started("onnx=net.onnx,threads=1")
    # The thread that runs the task is one of them.
    assert threads_started("threads=5") - threads_started("threads=1") == 4


@pytest.mark.parametrize("child, said", [("unload", ""), ("run", "child 0xbc00\n")])
def test_a_forked_child_has_none_of_its_threads(loadable, model, tmp_path, child, said):
    command = [BUILD / "tools/dlashim", "run", "--strict", "--", BUILD / "tests/results/forking"]
    done = subprocess.run(
        [*command, loadable([X], [Y]).path, child],
        cwd=tmp_path,
        env=os.environ | {"DLASHIM_FAKE": f"threads=4,onnx={model(GRAPH).name}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, said + "parent 0xbc00\n"), done.stderr


def test_the_wheel_beside_our_own(infer, tmp_path):
    fakes = tmp_path / "site-packages/dlashim/lib/dlashim/fake"
    shutil.copytree(tmp_path / "fakes", fakes)
    theirs = tmp_path / "site-packages/onnxruntime/capi"
    theirs.mkdir(parents=True)
    (theirs / "libonnxruntime.so.1.24.2").symlink_to(RUNTIME)
    assert infer(DLASHIM_BACKEND=fakes / "libnvcudla.so") is None
