"""Sync objects and fences, for standalone mode.

The owned API imports NvSciSync's objects but does not make them, so this file calls NvSciSync.
"""

from __future__ import annotations

import ctypes
import functools
from contextlib import ExitStack
from ctypes import byref, c_bool, c_int, c_int64, c_size_t, c_uint64
from ctypes import c_void_p as pointer
from typing import TYPE_CHECKING, Callable, Literal

from ._native import (
    NVSCI_FAILED,
    PENDING,
    UNSUPPORTED_OPERATION,
    Error,
    Owner,
    Prototypes,
    Reference,
    Timeout,
    check,
    declare,
    microseconds,
)

if TYPE_CHECKING:
    from ._owned import Device

_NEED_CPU_ACCESS, _REQUIRED_PERMISSION, _DETERMINISTIC = 1, 2, 6  # NvSciSyncAttrKey
_WAIT, _SIGNAL = 1, 2  # both NvSciSyncAccessPerm and cudlaNvSciSyncAttributes
_TIMED_OUT = 0x200  # NvSciError_Timeout

_NVSCISYNC: Prototypes = {
    "NvSciSyncModuleOpen": (c_int, [pointer]),
    "NvSciSyncModuleClose": (None, [pointer]),
    "NvSciSyncAttrListCreate": (c_int, [pointer, pointer]),
    "NvSciSyncAttrListSetAttrs": (c_int, [pointer, pointer, c_size_t]),
    "NvSciSyncAttrListReconcileAndObjAlloc": (c_int, [pointer, c_size_t, pointer, pointer]),
    "NvSciSyncAttrListFree": (None, [pointer]),
    "NvSciSyncCpuWaitContextAlloc": (c_int, [pointer, pointer]),
    "NvSciSyncCpuWaitContextFree": (None, [pointer]),
    "NvSciSyncObjFree": (None, [pointer]),
    "NvSciSyncObjGenerateFence": (c_int, [pointer, pointer]),
    "NvSciSyncObjSignal": (c_int, [pointer]),
    "NvSciSyncFenceWait": (c_int, [pointer, pointer, c_int64]),
    "NvSciSyncFenceClear": (None, [pointer]),
}


class _Attribute(ctypes.Structure):
    """NvSciSyncAttrKeyValuePair"""

    _fields_ = [("key", c_int), ("value", pointer), ("length", c_size_t)]


@functools.lru_cache(maxsize=None)
def _nvsci() -> ctypes.CDLL:
    """A standalone device has loaded it already, whether it is the board's or the fake."""
    return declare(ctypes.CDLL("libnvscisync.so.1"), _NVSCISYNC)


def _check_nvsci(error: int, doing: str) -> None:
    if error:
        raise Error(NVSCI_FAILED, f"NvSciSync gave error {error:#x} while {doing}")


def _allocate(shim: ctypes.CDLL, module: Reference, by_cpu: bool, cleanup: ExitStack) -> pointer:
    """Returns an NvSciSyncObj that lasts until `cleanup` ends."""
    nvsci = _nvsci()
    lists = [pointer(), pointer()]
    for each in lists:
        _check_nvsci(nvsci.NvSciSyncAttrListCreate(module, byref(each)), "making a list")
        cleanup.callback(nvsci.NvSciSyncAttrListFree, each)
    check(shim, shim.cudlaGetNvSciSyncAttributes(lists[0], _WAIT if by_cpu else _SIGNAL))

    values: dict[int, c_bool | c_uint64] = {
        _NEED_CPU_ACCESS: c_bool(True),
        _REQUIRED_PERMISSION: c_uint64(_WAIT | _SIGNAL if by_cpu else _WAIT),
    }
    if not by_cpu:
        # A task can signal many objects of this kind, but only one sync point.
        values[_DETERMINISTIC] = c_bool(True)
    for key, value in values.items():
        attribute = _Attribute(key, ctypes.addressof(value), ctypes.sizeof(value))
        _check_nvsci(nvsci.NvSciSyncAttrListSetAttrs(lists[1], byref(attribute), 1), "filling it")

    made, conflicts = pointer(), pointer()
    error = nvsci.NvSciSyncAttrListReconcileAndObjAlloc(
        (pointer * 2)(*lists), 2, byref(made), byref(conflicts)
    )
    if conflicts:
        nvsci.NvSciSyncAttrListFree(conflicts)
    _check_nvsci(error, "making a sync object")
    cleanup.callback(nvsci.NvSciSyncObjFree, made)
    return made


class Sync(Owner):
    """A source of fences, which either the DLA or the CPU signals. `Device.sync` makes one."""

    _module: Reference | None  # its NvSciSyncModule

    def __init__(self, device: Device, signaller: Literal["dla", "cpu"]) -> None:
        if signaller not in ["dla", "cpu"]:
            raise ValueError(f"the signaller cannot be {signaller!r}; use 'dla' or 'cpu'")
        if device.mode != "standalone":
            raise Error(
                UNSUPPORTED_OPERATION,
                "the device is in hybrid mode, which has no fences; use a CUDA stream, or "
                "mode='standalone'",
            )
        self.signaller = signaller
        shim, nvsci, module = device._shim, _nvsci(), pointer()
        device._open()
        _check_nvsci(nvsci.NvSciSyncModuleOpen(byref(module)), "opening its module")
        self._module = Reference(module, nvsci.NvSciSyncModuleClose, is_shims=False)
        with ExitStack() as cleanup:
            made = _allocate(shim, self._module, signaller == "cpu", cleanup)
            self._create(
                shim,
                "sync",
                lambda sync: shim.dlashim_sync_import(device._open(), made, None, None, sync),
            )

    def _object_for_cpu(self) -> int:
        if self.signaller != "cpu":
            raise Error(
                UNSUPPORTED_OPERATION,
                "the DLA signals this sync object; take its fences from `Job.fence`, or make one "
                "with signaller='cpu'",
            )
        return int(self._shim.dlashim_sync_object(self._open()))

    def next_fence(self) -> Fence:
        """Returns a new fence. The Nth call of `signal` passes the Nth fence."""
        source = self._object_for_cpu()
        return Fence(
            self._share(),
            lambda fence: _check_nvsci(
                _nvsci().NvSciSyncObjGenerateFence(source, fence), "making a fence"
            ),
        )

    def signal(self) -> None:
        """Passes the oldest fence that has not passed."""
        _check_nvsci(_nvsci().NvSciSyncObjSignal(self._object_for_cpu()), "signalling")

    def close(self) -> None:
        super().close()
        self._module = None


class Fence(Owner):
    """A moment that a task or the CPU can wait for, from `Job.fence` or `Sync.next_fence`."""

    def __init__(self, sync: Sync, fill: Callable[[object], None]) -> None:
        payload = (c_uint64 * 6)()  # NvSciSyncFence
        fill(payload)
        self._sync = sync
        self._reference = Reference(payload, _nvsci().NvSciSyncFenceClear, is_shims=False)

    def wait(self, timeout: float | None = None) -> None:
        """Waits until the fence has passed, or raises `Timeout` after so many seconds.

        A failed task passes its fences too: only its job tells of the failure.
        """
        nvsci, context, limit = _nvsci(), pointer(), microseconds(timeout)
        self._open()
        error = nvsci.NvSciSyncCpuWaitContextAlloc(self._sync._module, byref(context))
        _check_nvsci(error, "preparing to wait")
        try:
            error = nvsci.NvSciSyncFenceWait(self._open(), context, limit)
        finally:
            nvsci.NvSciSyncCpuWaitContextFree(context)
        if error == _TIMED_OUT and limit >= 0:
            raise Timeout(PENDING, f"the fence has not passed after {timeout} s")
        _check_nvsci(error, "waiting for a fence")

    def close(self) -> None:
        super().close()
        self._sync.close()
