"""A task whose memory and stream are cuda.bindings.runtime's. Usage: runtime_task.py LOADABLE"""

import sys
from pathlib import Path

from cuda.bindings import cudla
from cuda.bindings import runtime as rt


def check(result):
    assert result[0] is rt.cudaError_t.cudaSuccess, result
    return result[-1]


def echo(loadable, sent):
    check(rt.cudaSetDevice(0))
    device, image = cudla.create_device(0, cudla.Mode.CUDA_DLA), Path(loadable).read_bytes()
    stream = check(rt.cudaStreamCreateWithFlags(rt.cudaStreamNonBlocking))
    size, kinds = len(sent), rt.cudaMemcpyKind
    source, target = check(rt.cudaMalloc(size)), check(rt.cudaMalloc(size))
    task = cudla.Task()
    task.module_handle = cudla.module_load_from_memory(device, image, len(image), 0)
    task.input_tensor = [cudla.mem_register(device, source, size, 0)]
    task.output_tensor = [cudla.mem_register(device, target, size, 0)]
    received = bytearray(size)
    check(rt.cudaMemcpyAsync(source, sent, size, kinds.cudaMemcpyHostToDevice, stream))
    cudla.submit_task(device, task, 1, int(stream), 0)
    check(rt.cudaMemcpyAsync(received, target, size, kinds.cudaMemcpyDeviceToHost, stream))
    check(rt.cudaStreamSynchronize(stream))
    return received


if __name__ == "__main__":
    print(echo(sys.argv[1], b"echo" * 96).decode())
