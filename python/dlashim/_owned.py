"""The owned API of <dlashim/task.h>: devices, modules, buffers, tasks and jobs."""

from __future__ import annotations

import ctypes
import itertools
import os
from typing import Any, Callable, Iterable, Literal, Mapping, SupportsInt

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _tensor
from ._fences import Fence, Sync
from ._native import (
    PENDING,
    UNSUPPORTED_OPERATION,
    Error,
    Owner,
    Timeout,
    c_text,
    check,
    current_shim,
    jobs_on_hold,
    microseconds,
    whole_number,
)
from ._runner import Runner
from ._tensor import Bytes, Scales, Tensor

_MODES = {"hybrid": 0, "standalone": 1}
_AT_END, _AT_START = 1, 2  # cudlaFenceType

# What owns the memory of each registered buffer, until the shim's release callback removes it.
_memory_owners: dict[int, object] = {}
_memory_keys = itertools.count(1)
_release_memory = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_memory_owners.pop)
# A buffer may outlive this module's variables when the interpreter shuts down.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_release_memory))


def _timed_out(timeout: float | None) -> Timeout:
    return Timeout(PENDING, f"the job has not ended after {timeout} s")


def device_count() -> int:
    """Returns how many engines there are."""
    shim, count = current_shim(), ctypes.c_uint64()
    check(shim, shim.cudlaDeviceGetCount(ctypes.byref(count)))
    return count.value


def _require(value: object, kind: type, what: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be a dlashim.{kind.__name__}, not {type(value).__name__}")


class Device(Owner):
    """A handle on one engine, which loads one module in its lifetime.

    Hybrid mode uses CUDA's memory and streams, in the current context or else the primary one of
    GPU 0. Standalone mode uses NvSci's buffers and fences.
    """

    def __init__(self, engine: int = 0, mode: Literal["hybrid", "standalone"] = "hybrid") -> None:
        if mode not in _MODES:
            raise ValueError(f"the mode cannot be {mode!r}; use 'hybrid' or 'standalone'")
        self.engine = whole_number(engine, "the engine")
        self.mode = mode
        shim = current_shim()
        self._create(
            shim, "device", lambda made: shim.dlashim_device_new(self.engine, _MODES[mode], made)
        )

    @property
    def handle(self) -> int:
        """The cudlaDevHandle, for other libraries to use but not to destroy."""
        return int(self._shim.dlashim_device_handle(self._open()))

    def load(
        self, loadable: str | os.PathLike[str] | Bytes, scales: Scales | None = None
    ) -> Module:
        """Loads a file or its bytes. `scales` are those of its INT8 tensors."""
        return Module(self, loadable, scales)

    def allocate(self, size: int) -> Buffer:
        """Returns new CUDA memory in hybrid mode, and a new NvSciBuf in standalone mode."""
        size, new = whole_number(size, "the size"), self._shim.dlashim_buffer_new
        return Buffer(self, size, lambda made: new(self._open(), size, 0, made))

    def register(self, address: SupportsInt, size: int, owner: object = None) -> Buffer:
        """Makes a buffer of CUDA memory, in hybrid mode. `owner` is kept until its last use."""
        memory, size = whole_number(int(address), "the address"), whole_number(size, "the size")
        key = next(_memory_keys)
        # To the fakes, a release callback means that the program has heard of its jobs' end.
        release = None if owner is None else _release_memory
        buffer = Buffer(
            self,
            size,
            lambda made: self._shim.dlashim_buffer_register(
                self._open(), memory, size, 0, release, key, made
            ),
        )
        if release:
            _memory_owners[key] = owner
        return buffer

    def sync(self, signaller: Literal["dla", "cpu"] = "dla") -> Sync:
        """Returns a new source of fences, in standalone mode."""
        return Sync(self, signaller)


class Buffer(Owner):
    """Memory that a device can use, in a tensor's padded layout."""

    def __init__(self, device: Device, size: int, make: Callable[[object], int]) -> None:
        self._create(device._shim, "buffer", make)
        self.size = size

    @property
    def address(self) -> int:
        """CUDA's pointer in hybrid mode, and the CPU's in standalone mode."""
        return int(self._shim.dlashim_buffer_memory(self._open()))

    def share(self, device: Device) -> Buffer:
        """Returns a buffer of the same memory for another device, which is in the same mode."""
        _require(device, Device, "the device")
        share = self._shim.dlashim_buffer_share
        return Buffer(device, self.size, lambda made: share(self._open(), device._open(), 0, made))

    def write(self, data: Bytes) -> None:
        """Copies bytes to the start of the buffer. Wait for its jobs first."""
        source = _tensor.as_bytes(data)
        self._call(self._shim.dlashim_buffer_write, source.ctypes.data, source.size)

    def read(self) -> NDArray[np.uint8]:
        """Returns a copy of the buffer's bytes. Wait for its jobs first."""
        target = np.empty(self.size, np.uint8)
        self._call(self._shim.dlashim_buffer_read, target.ctypes.data, target.size)
        return target


class Module(Owner):
    """A loaded network, from `Device.load`."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    def __init__(
        self, device: Device, loadable: str | os.PathLike[str] | Bytes, scales: Scales | None
    ) -> None:
        shim = device._shim
        source: list[object]
        if isinstance(loadable, (str, os.PathLike)):
            load, source = shim.dlashim_module_load_file, [c_text(loadable, "the path")]
        else:
            data = _tensor.as_bytes(loadable)
            load, source = shim.dlashim_module_load, [data.ctypes.data, data.size, 0]
        self._create(shim, "module", lambda made: load(device._open(), *source, made))
        self._device = device._share()
        self.inputs = _tensor.describe(shim, self._open(), _tensor.INPUT)
        self.outputs = _tensor.describe(shim, self._open(), _tensor.OUTPUT)
        self._inputs_by_name = _tensor.by_name(self.inputs)
        self._names_are_distinct = all(
            len({tensor.name for tensor in tensors}) == len(tensors)
            for tensors in [self.inputs, self.outputs]
        )
        # Those that no thread is using.
        self._idle: list[Runner] = []
        if scales is not None:
            for tensor, scale in _tensor.match_scales(self.inputs + self.outputs, scales).items():
                tensor.scale = scale

    def task(self) -> Task:
        """Returns a new task, with no buffer bound."""
        return Task(self)

    def run(
        self,
        inputs: Mapping[str, ArrayLike],
        scales: Scales | None = None,
        timeout: float | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Runs one task on dense arrays, as `Tensor.pack` takes and `Tensor.unpack` gives them.

        `scales` go before those of `Device.load`. Several threads may call this at once.
        """
        self._open()
        timeout_us = microseconds(timeout)
        chosen = {} if scales is None else _tensor.match_scales(self.inputs + self.outputs, scales)
        dense = {
            tensor: tensor._check_values(values, chosen.get(tensor))
            for tensor, values in self._match_inputs(inputs).items()
        }
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = self._new_runner()
        try:
            results = runner.run(dense, chosen, timeout_us)
            if results is None:
                raise _timed_out(timeout)
        except BaseException:
            # The job may still use the buffers, and a traceback should not keep the device open.
            runner.close()
            raise
        self._idle.append(runner)
        # Another thread may have closed the module meanwhile, and missed this runner.
        if self._reference is None:
            self._idle = []
        return results

    def _match_inputs(self, inputs: Mapping[str, ArrayLike]) -> dict[Tensor, ArrayLike]:
        if not self._names_are_distinct:
            raise Error(
                UNSUPPORTED_OPERATION,
                "some of the module's tensors share a name; bind each `Tensor` to a task instead",
            )
        if not isinstance(inputs, Mapping):
            raise TypeError(
                f"the inputs must be a mapping, not {type(inputs).__name__}; give an array under "
                f"each of {_tensor.list_names(self.inputs)}"
            )
        matched = {}
        for name, values in inputs.items():
            tensor = self._inputs_by_name.get(name) or self._inputs_by_name.get(
                _tensor.as_stored(name)
            )
            if tensor is None:
                names = _tensor.list_names(self.inputs)
                raise ValueError(f"the module has no input {name!r}; use {names}")
            if tensor in matched:
                raise ValueError(f"input {tensor.name!r} is given twice; leave one out")
            matched[tensor] = values
        if len(matched) < len(self.inputs):
            missing = [tensor for tensor in self.inputs if tensor not in matched]
            raise ValueError(f"there is no array for {_tensor.list_names(missing)}; give one")
        return matched

    def _new_runner(self) -> Runner:
        task, stream = self.task(), ctypes.c_void_p()
        self._device._call(self._shim.dlashim_private_job_stream, ctypes.byref(stream))
        buffers = {each: self._new_buffer(each.size) for each in self.inputs + self.outputs}
        for tensor, buffer in buffers.items():
            task.bind(tensor, buffer)
        return Runner(task, buffers, stream)

    def _new_buffer(self, size: int) -> Buffer:
        new = self._shim.dlashim_private_buffer_new_apart
        return Buffer(self._device, size, lambda made: new(self._device._open(), size, made))

    def close(self) -> None:
        super().close()
        self._idle = []
        self._device.close()


class Task(Owner):
    """A module with its buffers and fences, from `Module.task`. One thread at a time may use it."""

    def __init__(self, module: Module) -> None:
        shim = module._shim
        self._create(shim, "task", lambda made: shim.dlashim_task_new(module._open(), made))
        self._tensors = {*module.inputs, *module.outputs}
        self._signals: list[Sync] = []

    def bind(self, tensor: Tensor | str, buffer: Buffer) -> None:
        """Gives a tensor its buffer, which the task then keeps alive."""
        _require(buffer, Buffer, "the buffer")
        if isinstance(tensor, str):
            self._call(self._shim.dlashim_task_bind, c_text(tensor, "the name"), buffer._open())
        elif tensor not in self._tensors:
            raise ValueError(f"{tensor!r} is not a tensor of the task's module; use one, or a name")
        elif tensor._kind == _tensor.INPUT:
            self._call(self._shim.dlashim_task_set_input, tensor._index, buffer._open())
        else:
            self._call(self._shim.dlashim_task_set_output, tensor._index, buffer._open())

    def add_wait(self, fence: Fence) -> None:
        """Each submission waits for the fence, until `clear_waits`."""
        _require(fence, Fence, "the fence")
        payload = fence._open()
        self._call(self._shim.dlashim_task_add_wait, fence._sync._open(), payload)

    def add_signal(self, sync: Sync, at_start: bool = False) -> None:
        """Each submission signals `sync` as it ends or starts, until `clear_signals`."""
        _require(sync, Sync, "the sync object")
        moment = _AT_START if at_start else _AT_END
        self._call(self._shim.dlashim_task_add_signal, sync._open(), moment)
        self._signals.append(sync._share())

    def clear_waits(self) -> None:
        self._shim.dlashim_task_clear_waits(self._open())

    def clear_signals(self) -> None:
        self._shim.dlashim_task_clear_signals(self._open())
        self._signals = []

    def submit(self, stream: Any = None, after: Iterable[Job] = ()) -> Job:
        """Queues the task, which may then be changed or closed.

        In hybrid mode, `stream` has `__cuda_stream__` or converts to an integer. The task starts
        once the jobs of `after` have ended, on any device, with no wait on the CPU.
        """
        if hasattr(stream, "__cuda_stream__"):
            stream = stream.__cuda_stream__()[1]
        earlier = list(after)
        for job in earlier:
            _require(job, Job, "each of `after`")
        return Job(self, whole_number(0 if stream is None else int(stream), "the stream"), earlier)

    def close(self) -> None:
        super().close()
        self._signals = []


class Job(Owner):
    """One submission. It keeps all that the DLA will touch alive, even if it is closed early."""

    def __init__(self, task: Task, stream: int, after: list[Job]) -> None:
        submit = task._shim.dlashim_task_submit_after
        earlier = [job._open() for job in after]
        jobs = (ctypes.c_void_p * len(earlier))(*(each._as_parameter_ for each in earlier))
        self._create(
            task._shim, "job", lambda made: submit(task._open(), stream, 0, jobs, len(jobs), made)
        )
        self._signals = list(task._signals)
        # It may be waiting for a job of any engine.
        for held in jobs_on_hold.values():
            held.add(self._open())

    def _has_ended(self, timeout: float | None) -> bool:
        status: int = self._shim.dlashim_job_wait(self._open(), microseconds(timeout))
        if status == PENDING:
            return False
        for held in jobs_on_hold.values():
            held.difference_update([self._reference])
        check(self._shim, status)
        return True

    def poll(self) -> bool:
        """Returns whether the job has ended. Raises `Error` if it has failed."""
        return self._has_ended(0)

    def wait(self, timeout: float | None = None) -> None:
        """Raises `Error` if the job fails, and `Timeout` after so many seconds."""
        if not self._has_ended(timeout):
            raise _timed_out(timeout)

    def fence(self, index: int = 0) -> Fence:
        """Returns the fence of a signal, numbered in the order of `Task.add_signal`."""
        self._open()
        if not 0 <= index < len(self._signals):
            raise IndexError(f"the index is {index}, but the task had {len(self._signals)} signals")
        get = self._shim.dlashim_job_get_fence
        return Fence(
            self._signals[index]._share(),
            lambda fence: check(self._shim, get(self._open(), index, fence)),
        )

    def close(self) -> None:
        super().close()
        self._signals = []
