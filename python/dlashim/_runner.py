"""The frames of `Module.run`.

A model's computing leaves the processor's caches cold, so each Python call around it is several
times dearer than usual. Here a frame therefore makes no objects but its results, and waits
straight after it submits, which also lets the fakes compute on this thread.
"""

from __future__ import annotations

import ctypes
from typing import Any, Mapping

import numpy as np
from numpy.typing import NDArray

from ._native import PENDING, Owner, Reference, call_from_script, check, jobs_on_hold
from ._tensor import INPUT, Outputs, Tensor

Scales = Mapping[Tensor, "float | None"]
# An input's values and their scale, from `Tensor._check_values`.
Dense = Mapping[Tensor, "tuple[NDArray[np.float32], float | None]"]


class Runner:
    """A task with a buffer for each tensor, which it owns. One thread at a time may use it."""

    def __init__(self, task: Owner, buffers: Mapping[Tensor, Owner], stream: object) -> None:
        """`stream` is borrowed from the task's device."""
        self._shim = task._shim
        self._task = task
        self._buffers = buffers
        self._stream = stream
        self._outputs = [tensor for tensor in buffers if tensor._kind != INPUT]
        # Each tensor passes through this on its way to or from its buffer.
        self._packed = (ctypes.c_uint8 * max(tensor.size for tensor in buffers))()

    def run(self, inputs: Dense, scales: Scales, timeout_us: int) -> Outputs | None:
        """Returns None if the time runs out."""
        results = Outputs()
        status = call_from_script(self._shim, self._run, inputs, scales, timeout_us, results)
        if status == PENDING:
            return None
        check(self._shim, status)
        return results

    def _run(self, inputs: Dense, scales: Scales, timeout_us: int, results: dict[str, Any]) -> int:
        shim, packed = self._shim, self._packed
        for tensor, (dense, scale) in inputs.items():
            tensor._pack_into(packed, dense, scale)
            status: int = shim.dlashim_buffer_write(
                self._buffers[tensor]._open(), packed, tensor.size
            )
            if status:
                return status
        status = self._submit_and_wait(timeout_us)
        if status:
            return status
        for tensor in self._outputs:
            status = shim.dlashim_buffer_read(self._buffers[tensor]._open(), packed, tensor.size)
            if status:
                return status
            results[tensor.name] = tensor._unpack_from(packed, scales.get(tensor, tensor.scale))
        return 0

    def _submit_and_wait(self, timeout_us: int) -> int:
        shim, task, job = self._shim, self._task._open(), ctypes.c_void_p()
        status: int = PENDING
        try:
            failure = shim.dlashim_task_submit(task, self._stream, 0, ctypes.byref(job))
            status = failure or shim.dlashim_job_wait(job, timeout_us)
        finally:
            if status == PENDING and job:
                reference = Reference(job, shim.dlashim_job_unref, is_shims=True)
                for held in jobs_on_hold.values():
                    held.add(reference)
            else:
                shim.dlashim_job_unref(job)
        return status

    def close(self) -> None:
        for each in [self._task, *self._buffers.values()]:
            each.close()
