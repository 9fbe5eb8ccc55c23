"""Numba and cuda.core. Each test runs twice, since both keep state from one test to the next."""

import ctypes

import numpy as np
import pytest

# They warn of their own deprecations.
pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.parametrize("turn", [1, 2])]


def test_numba(dla, turn):
    cuda = pytest.importorskip("numba.cuda", reason="numba-cuda is not installed")
    for size in range(1, 15):
        stream, event, pinned = cuda.stream(), cuda.event(), cuda.pinned_array(size, np.int64)
        array = cuda.to_device(np.arange(size), stream=stream)
        array.copy_to_host(pinned, stream=stream)
        event.record(stream)
        event.synchronize()
        assert list(pinned) == list(range(size))


def test_cuda_core(dla, turn):
    core = pytest.importorskip("cuda.core", reason="cuda-core is not installed")
    gpu = core.Device(0)
    gpu.set_current()
    stream = gpu.create_stream()
    memory = gpu.allocate(64, stream=stream)
    pinned = core.LegacyPinnedMemoryResource().allocate(64)
    memory.fill(turn, stream=stream)
    memory.copy_to(pinned, stream=stream)
    stream.record().sync()
    assert ctypes.string_at(int(pinned.handle), 64) == bytes([turn]) * 64
