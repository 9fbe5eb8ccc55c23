"""NVIDIA's bindings, unedited. They are imported here before any fake is active."""

import ctypes
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import dlashim

WHY = "NVIDIA's bindings are absent; scripts/test-vendor downloads them"
rt = pytest.importorskip("cuda.bindings.runtime", reason=WHY)
cudla = pytest.importorskip("cuda.bindings.cudla", reason=WHY)
driver = pytest.importorskip("cuda.bindings.driver", reason=WHY)

PROGRAM = Path(__file__).with_name("runtime_task.py")
TASK = runpy.run_path(PROGRAM)
check = TASK["check"]


@pytest.mark.parametrize("turn", range(17))
def test_a_task_that_releases_nothing(dla, loadable, turn):
    assert dla.live() == 0
    dla.configure(outputs="echo", complete="lazy" if turn % 2 else "eager")
    assert TASK["echo"](loadable, bytes([turn]) * 384) == bytes([turn]) * 384


def test_the_calls_that_need_a_board_elsewhere(dla):
    assert cudla.get_version() > 0 and cudla.device_get_count() == 2
    assert driver.cuInit(0) == (driver.CUresult.CUDA_SUCCESS,)
    check(rt.cudaSetDevice(0))
    device = cudla.create_device(0, int(cudla.Mode.CUDA_DLA))
    memory = check(rt.cudaMalloc(1024))
    registered = cudla.mem_register(device, memory, 1024, 0)
    assert device and registered
    cudla.mem_unregister(device, registered)
    check(rt.cudaFree(memory))
    cudla.destroy_device(device)
    assert dla.live() == 0


def test_results_have_the_bindings_own_types(dla):
    assert rt.cudaGetDeviceCount() == (rt.cudaError_t.cudaSuccess, 1)
    properties = check(rt.cudaGetDeviceProperties(0))
    assert (properties.major, properties.minor, properties.warpSize) == (8, 7, 32)
    stream, events = check(rt.cudaStreamCreate()), [check(rt.cudaEventCreate()) for _ in "ab"]
    assert isinstance(stream, rt.cudaStream_t) and isinstance(events[0], rt.cudaEvent_t)
    memory, pitch = rt.cudaMallocPitch(10, 4)[1:]
    assert check(rt.cudaPointerGetAttributes(memory)).type == rt.cudaMemoryType.cudaMemoryTypeDevice
    pinned = check(rt.cudaMallocHost(40))
    check(rt.cudaEventRecord(events[0], stream))
    check(rt.cudaMemset2DAsync(memory, pitch, 7, 10, 4, stream))
    kind = rt.cudaMemcpyKind.cudaMemcpyDeviceToHost
    check(rt.cudaMemcpy2DAsync(pinned, 10, memory, pitch, 10, 4, kind, stream))
    check(rt.cudaEventRecord(events[1], stream))
    check(rt.cudaEventSynchronize(events[1]))
    assert ctypes.string_at(pinned, 40) == b"\7" * 40
    assert check(rt.cudaEventElapsedTime(*events)) >= 0


def test_a_fault(dla):
    dla.fail("cudaMalloc", 1, "cudaErrorMemoryAllocation")
    assert rt.cudaMalloc(64) == (rt.cudaError_t.cudaErrorMemoryAllocation, None)
    assert rt.cudaGetLastError() == (rt.cudaError_t.cudaErrorMemoryAllocation,)


def test_a_failed_task_needs_no_expecting(dla, loadable):
    dla.fail("task", 1, "DlaErrNoMem")
    with pytest.raises(AssertionError, match="911"):
        TASK["echo"](loadable, bytes(384))
    assert rt.cudaMalloc(64)[0] == 911


def test_a_race_between_streams(dla):
    memory = check(rt.cudaMalloc(64))
    with dla.expect("race"):
        for _ in "ab":
            stream = check(rt.cudaStreamCreateWithFlags(rt.cudaStreamNonBlocking))
            check(rt.cudaMemsetAsync(memory, 0, 64, stream))
        check(rt.cudaDeviceSynchronize())


@pytest.mark.parametrize("name", ["cudaCtxResetPersistingL2Cache", "cudaEGLStreamConsumerConnect"])
def test_other_calls_say_that_they_are_unsupported(dla, name):
    with dla.expect("unsupported", match=name):
        result = getattr(rt, name)(*([0] if "EGL" in name else []))
    assert result[0] == rt.cudaError_t.cudaErrorNotSupported


def test_the_package_takes_the_bindings_memory_and_streams(dla, loadable):
    dla.configure(outputs="echo")
    device, stream = dlashim.Device(), check(rt.cudaStreamCreate())
    task = device.load(loadable).task()
    buffers = [device.register(check(rt.cudaMalloc(384)), 384) for _ in "ab"]
    task.bind("in", buffers[0])
    task.bind("out", buffers[1])
    check(rt.cudaMemsetAsync(buffers[0].address, 5, 384, stream))
    task.submit(stream).wait()
    np.testing.assert_array_equal(buffers[1].read(), 5)


@pytest.mark.parametrize("per_thread", ["0", "1"])
def test_under_the_command(command, run, loadable, per_thread):
    words = [*command, "run", "--strict", "--outputs", "echo", "--", sys.executable, PROGRAM]
    output = run(*words, loadable, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=per_thread)
    assert "echo" * 96 in output


def test_in_a_child_of_a_test(dla, run, loadable):
    dla.configure(outputs="echo")
    assert "echo" * 96 in run(sys.executable, PROGRAM, loadable)


@pytest.mark.parametrize("call", ["", "dlashim.activate(cuda='real')"])
def test_nothing_is_touched_without_the_fake_cuda(run, call):
    script = f"""if True:
        import dlashim, os, sys
        from cuda.bindings import runtime
        {call}
        runtime.cudaGetDeviceCount()
        assert "_dlashim_cudart" not in sys.modules
        assert "fake/cuda" not in open("/proc/self/maps").read() + str(os.environ)
    """
    run(sys.executable, "-c", script)
