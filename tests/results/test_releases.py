"""What must hold whichever release of ONNX Runtime computes, and whatever the program's state."""

import ctypes
import os
import platform
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
TOOL = BUILD / "tools/dlashim"
RUNTIME = BUILD / "stubs/formats/onnx/libonnxruntime.so.1"
FORM = "dla_linear:1x1x1x64"

# The real library under another release's name, which tells what the environment held at its load.
DISGUISE = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
struct base { void *api; const char *(*version)(void); };
static const char *version(void) { return RELEASE; }
__attribute__((constructor)) static void tell(void) {
    printf("loaded with %s\\n", getenv("ORT_DISABLE_TELEMETRY"));
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
}
const struct base *OrtGetApiBase(void) {
    static struct base base;
    base = *((struct base *(*)(void))dlsym(dlopen(REAL, RTLD_NOW), "OrtGetApiBase"))();
    base.version = version;
    return &base;
}
"""


def disguise(release):
    defines = [f'-DRELEASE="{release}"', f'-DREAL="{RUNTIME}"']
    command = ["cc", "-shared", "-fPIC", *defines, "-xc", "-", "-o", "libort.so", "-ldl"]
    subprocess.run(command, input=DISGUISE, text=True, check=True)
    return os.path.abspath("libort.so")


@pytest.mark.parametrize(("chosen", "seen"), [(None, "1"), ("", "1"), ("0", "0")])
def test_telemetry_is_off_before_it_loads_unless_the_user_chooses(fake, model, chosen, seen):
    model("(float[1,1,1,64] x) => (float[1,1,1,64] y) { y = Neg(x) }")
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    env |= {} if chosen is None else {"ORT_DISABLE_TELEMETRY": chosen}
    library = disguise("1.32.0")
    env |= {"DLASHIM_BACKEND": "fake", "DLASHIM_FAKE": f"onnx=net.onnx,onnxruntime={library}"}
    for words in [
        ["synth", "--onnxruntime", library, "--onnx", "net.onnx", "-o", "net.dla"],
        ["infer", "net.dla"],
    ]:
        assert f"loaded with {seen}\n" in subprocess.check_output(
            [TOOL, *words], env=env, text=True
        )


HALVES = {"half": np.float16(0.25), "whole": np.float32(0.25), "zero": np.int8(0)}
QUANTISERS = {
    "constant": ("y = QuantizeLinear(x, half, zero)", True),
    "computed": ("s = Cast<to=10>(whole)  y = QuantizeLinear(x, s, zero)", True),
    "nested": (
        """yes = Constant<value = bool {1}>()
        y = If(yes) <then_branch = a () => (int8[1,1,1,64] z) { z = QuantizeLinear(x, half, zero) },
                     else_branch = b () => (int8[1,1,1,64] w) { w = Cast<to=3>(x) }>""",
        True,
    ),
    "widened": ("wide = Cast<to=1>(x)  y = QuantizeLinear(wide, whole, zero)", False),
}


@pytest.mark.parametrize("kind", QUANTISERS)
def test_fp16_is_quantised_to_nearest_or_refused(fake, loadable, model, kind):
    nodes, is_at_risk = QUANTISERS[kind]
    model(f"(float16[1,1,1,64] x) => (int8[1,1,1,64] y) {{ {nodes} }}", weights=HALVES, opset=19)
    net = loadable([f"x:fp16:{FORM}"], [f"y:int8:{FORM}"])
    steps = np.arange(-32, 32) + np.tile([0.25, 0.75], 32)
    assert_array_equal(fake.load(net, "onnx=net.onnx").run(steps / 4)[0].ravel(), np.rint(steps))
    for release, is_right in [("1.29.0", False), ("1.30.0", True)]:
        options = ["--onnxruntime", disguise(release), "--onnx", "net.onnx"]
        command = [TOOL, "run", *options, "--", TOOL, "infer", net.path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        is_refused = is_at_risk and not is_right
        assert done.returncode == int(is_refused), done.stderr
        assert ("ONNX Runtime 1.29.0 truncates" in done.stderr) == is_refused


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the constants are those of x86-64")
def test_the_programs_rounding_and_traps_reach_no_model(fake, loadable, model):
    model("""(float[1,1,1,64] x) => (float[1,1,1,64] y, float[1,1,1,64] z) {
        y = Reciprocal(x)
        z = Sqrt(x)
    }""")
    net = loadable([f"x:fp16:{FORM}"], [f"y:fp16:{FORM}", (f"z:int8:{FORM}", 0.1)])
    data = net.inputs[0].pack(np.arange(-1, 63))
    options = "onnx=net.onnx,scale=z:0.1,threads=1"
    expected = fake.load(net, options).run_raw(data)
    libm, towards_zero, invalid_or_by_zero = ctypes.CDLL("libm.so.6"), 0xC00, 0x5
    libm.fesetround(towards_zero)
    libm.feenableexcept(invalid_or_by_zero)
    try:
        results = fake.load(net, options).run_raw(data)
        state = libm.fegetround(), libm.fegetexcept()
    finally:
        libm.fedisableexcept(invalid_or_by_zero)
        libm.fesetround(0)
    assert results == expected
    assert state == (towards_zero, invalid_or_by_zero)


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_the_hosts_computing_counts_against_no_timeout(fake, loadable, model, mode):
    layers = " ".join(f"t{i + 1} = Conv<pads=[1,1,1,1]>(t{i}, w)" for i in range(4))
    weights = {"w": np.zeros((64, 64, 3, 3), np.float32)}
    model(f"(float[1,64,64,64] t0) => (float[1,64,64,64] t4) {{ {layers} }}", weights=weights)
    net = loadable(["t0:fp16:chw16:1x64x64x64"], ["t4:fp16:chw16:1x64x64x64"])
    network = fake.load(net, "onnx=net.onnx,threads=1", mode)

    def wait_for_second_job():
        job = ctypes.c_void_p()
        fake.call("task_submit", network.task, None, 0, None)
        fake.call("task_submit", network.task, None, 0, ctypes.byref(job))
        status = fake.shim.dlashim_job_wait(job, ctypes.c_int64(2000))
        fake.call("job_wait", job, ctypes.c_int64(-1))
        fake.shim.dlashim_job_unref(job)
        return status

    start = time.monotonic()
    assert wait_for_second_job() == 0
    assert time.monotonic() - start > 0.004, "the model is too quick to show anything"
    assert fake.control.dlashim_fake_configure(b"latency=300ms") == 0
    assert wait_for_second_job() == 0x44530001
