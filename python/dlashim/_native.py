"""The shim's C functions, and the lifetime of the objects that they give.

ctypes releases the interpreter's lock during each call, so no wait holds up other threads.
"""

from __future__ import annotations

import copy
import ctypes
import functools
import operator
import os
import sys
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as pointer
from pathlib import Path
from typing import Any, Callable, Dict, List, Tuple, TypeVar

from ._build import LIBDIR

#: The installed tree, with bin/, include/ and lib/: a value for CMAKE_PREFIX_PATH.
PREFIX = Path(__file__).resolve().parent

INVALID_PARAM = 1
UNSUPPORTED_OPERATION = 13
NVSCI_FAILED = 14
INVALID_INPUT = 0x40000001
PENDING = 0x44530001
FOREVER = -1


class Error(Exception):
    """A call failed. `status` is cuDLA's number, and the text is dlashim's message."""

    __module__ = "dlashim"

    def __init__(self, status: int, text: str) -> None:
        Exception.__init__(self, status, text)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[1])


class Timeout(Error, TimeoutError):
    """A wait ran out of time. The work goes on, and can be waited for again."""

    __module__ = "dlashim"


class Descriptor(ctypes.Structure):
    """cudlaModuleTensorDescriptor"""

    _fields_ = [
        ("name", ctypes.c_char * 81),
        *((name, c_uint64) for name in ["size", "n", "c", "h", "w"]),
        ("dataFormat", ctypes.c_uint8),
        ("dataType", ctypes.c_uint8),
        ("dataCategory", ctypes.c_uint8),
        ("pixelFormat", ctypes.c_uint8),
        ("pixelMapping", ctypes.c_uint8),
        ("stride", c_uint32 * 8),
    ]


#: For each function, its result and its parameters.
Prototypes = Dict[str, Tuple[Any, List[Any]]]

_SHIM: Prototypes = {
    "cudlaDeviceGetCount": (c_int, [pointer]),
    "cudlaGetNvSciSyncAttributes": (c_int, [pointer, c_uint32]),
    "dlashim_backend_is_fake": (c_bool, []),
    "dlashim_last_error": (c_char_p, []),
    "dlashim_status_name": (c_char_p, [c_int]),
    "dlashim_status_description": (c_char_p, [c_int]),
    "dlashim_device_new": (c_int, [c_uint64, c_uint32, pointer]),
    "dlashim_device_handle": (pointer, [pointer]),
    "dlashim_module_load": (c_int, [pointer, pointer, c_size_t, c_uint32, pointer]),
    "dlashim_module_load_file": (c_int, [pointer, c_char_p, pointer]),
    "dlashim_module_count": (c_uint32, [pointer, c_int]),
    "dlashim_module_tensor": (POINTER(Descriptor), [pointer, c_int, c_uint32]),
    "dlashim_buffer_new": (c_int, [pointer, c_size_t, c_uint32, pointer]),
    "dlashim_buffer_register": (c_int, [pointer, pointer, c_size_t, c_uint32, *[pointer] * 3]),
    "dlashim_buffer_share": (c_int, [pointer, pointer, c_uint32, pointer]),
    "dlashim_buffer_memory": (pointer, [pointer]),
    "dlashim_buffer_write": (c_int, [pointer, pointer, c_size_t]),
    "dlashim_buffer_read": (c_int, [pointer, pointer, c_size_t]),
    "dlashim_sync_import": (c_int, [pointer] * 5),
    "dlashim_sync_object": (pointer, [pointer]),
    "dlashim_task_new": (c_int, [pointer, pointer]),
    "dlashim_task_set_input": (c_int, [pointer, c_uint32, pointer]),
    "dlashim_task_set_output": (c_int, [pointer, c_uint32, pointer]),
    "dlashim_task_bind": (c_int, [pointer, c_char_p, pointer]),
    "dlashim_task_add_wait": (c_int, [pointer, pointer, pointer]),
    "dlashim_task_add_signal": (c_int, [pointer, pointer, c_int]),
    "dlashim_task_clear_waits": (None, [pointer]),
    "dlashim_task_clear_signals": (None, [pointer]),
    "dlashim_task_submit": (c_int, [pointer, pointer, c_uint32, pointer]),
    "dlashim_task_submit_after": (c_int, [pointer, pointer, c_uint32, pointer, c_size_t, pointer]),
    "dlashim_job_wait": (c_int, [pointer, c_int64]),
    "dlashim_job_get_fence": (c_int, [pointer, c_uint32, pointer]),
    "dlashim_private_buffer_new_apart": (c_int, [pointer, c_size_t, pointer]),
    "dlashim_private_job_stream": (c_int, [pointer, pointer]),
    "dlashim_private_pack": (c_int, [pointer, c_float, pointer, c_size_t, pointer, c_size_t]),
    "dlashim_layout_unpack": (c_int, [pointer, c_float, pointer, c_size_t, pointer, c_size_t]),
    "dlashim_tensor_format_name": (c_char_p, [pointer]),
    **{
        f"dlashim_{kind}_unref": (None, [pointer])
        for kind in ["device", "module", "buffer", "sync", "task", "job"]
    },
}


def declare(library: ctypes.CDLL, prototypes: Prototypes) -> ctypes.CDLL:
    for name, (result, parameters) in prototypes.items():
        if not hasattr(library, name):
            raise Error(
                UNSUPPORTED_OPERATION,
                f"the {library._name} in this process lacks {name}; use the `dlashim` command "
                "that came with this package",
            )
        getattr(library, name).restype = result
        getattr(library, name).argtypes = parameters
    return library


def find_loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


@functools.lru_cache(maxsize=None)
def load_shim(as_cudla: bool) -> ctypes.CDLL:
    """The shim is one library under two names, and each has a backend of its own.

    The fakes use libcudla.so.1, which is the one that NVIDIA's bindings and `dlashim run` load.
    On a board, that name is left to NVIDIA's library.
    """
    if hasattr(ctypes.CDLL(None), "dlashim_version"):
        return declare(ctypes.CDLL(None), _SHIM)
    path = PREFIX / LIBDIR / ("dlashim/libcudla.so.1" if as_cudla else "libdlashim.so.1")
    return declare(ctypes.CDLL(str(path)), _SHIM)


@functools.lru_cache(maxsize=None)
def load_scales_reader() -> ctypes.CDLL:
    library = ctypes.CDLL(str(PREFIX / LIBDIR / "dlashim/fake/libdlashim-scales.so"))
    return declare(
        library, {"dlf_read_scales": (c_char_p, [c_char_p, pointer, c_size_t, pointer, pointer])}
    )


fakes_are_active = False


def current_shim() -> ctypes.CDLL:
    return load_shim(fakes_are_active)


def check(shim: ctypes.CDLL, status: int) -> None:
    """Raises if the call that this thread has just made failed."""
    if status:
        text = shim.dlashim_last_error() or shim.dlashim_status_description(status)
        raise Error(status, text.decode(errors="replace"))


_SCRIPT_LINES: Prototypes = {
    "dlf_add_script_line": (pointer, [c_char_p]),
    "dlf_set_script_line": (None, [pointer]),
}


@functools.lru_cache(maxsize=None)
def _fakes_beneath(shim: ctypes.CDLL) -> ctypes.CDLL | None:
    core = find_loaded("libdlashim-fake.so.1") if shim.dlashim_backend_is_fake() else None
    return core and declare(core, _SCRIPT_LINES)


@functools.lru_cache(maxsize=None)
def _script_line(fakes: ctypes.CDLL, file: str, line: int) -> object:
    return fakes.dlf_add_script_line(os.fsencode(f"{file}:{line}"))


def call_from_script(shim: ctypes.CDLL, function: Callable[..., int], *arguments: object) -> int:
    """Calls `function`, so that the fakes' messages name the program's line and not ctypes."""
    fakes = _fakes_beneath(shim)
    if not fakes:
        return function(*arguments)
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    try:
        fakes.dlf_set_script_line(_script_line(fakes, frame.f_code.co_filename, frame.f_lineno))
        return function(*arguments)
    finally:
        fakes.dlf_set_script_line(None)


def whole_number(value: int, what: str, bits: int = 64) -> int:
    """ctypes would wrap a number that does not fit."""
    number = operator.index(value)
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{what} cannot be {number}; use a number from 0 to 2**{bits} - 1")
    return number


def c_text(text: str | os.PathLike[str], what: str) -> bytes:
    """C would stop reading at a NUL."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{what} {text!r} holds a NUL character; remove it")
    return encoded


def microseconds(timeout: float | None) -> int:
    if timeout is None or timeout > 1e9:
        return FOREVER
    if not timeout >= 0:
        raise ValueError(f"the timeout cannot be {timeout}; use seconds from 0, or None")
    return round(timeout * 1e6)


class Reference:
    """One reference to a C object, which is dropped when Python drops this.

    A call holds it as an argument, so closing an object cannot free it under another thread.
    """

    _live: weakref.WeakSet[Reference] = weakref.WeakSet()

    def __init__(self, address: Any, unref: Callable[[Any], object], is_shims: bool) -> None:
        self._as_parameter_ = address
        self._unref = unref
        self._is_shims = is_shims  # as opposed to NvSci's
        self._live.add(self)

    def release(self) -> None:
        address, self._as_parameter_ = self._as_parameter_, None
        if address is not None:
            self._unref(address)

    __del__ = release

    @classmethod
    def all(cls) -> list[Reference]:
        return list(cls._live)

    @classmethod
    def release_all(cls, the_shims: bool) -> None:
        for reference in cls.all():
            if reference._is_shims == the_shims:
                reference.release()


#: For each engine that the fakes hold, the jobs since then that are not known to have ended.
#: Dropping a device's last object waits for its jobs, so a test that left one could not return.
jobs_on_hold: dict[int, set[Reference]] = {}


_Self = TypeVar("_Self", bound="Owner")


class Owner:
    """An object that closes by `close()`, by `with` or by the collector, in any order."""

    _shim: ctypes.CDLL
    _reference: Reference | None = None

    def _create(self, shim: ctypes.CDLL, kind: str, make: Callable[[object], int]) -> None:
        """`make` calls a C constructor, whose last argument it is given."""
        made = pointer()
        check(shim, call_from_script(shim, make, ctypes.byref(made)))
        self._shim = shim
        self._reference = Reference(made, getattr(shim, f"dlashim_{kind}_unref"), is_shims=True)

    def _open(self) -> Reference:
        reference = self._reference
        if reference is not None and reference._as_parameter_ is not None:
            return reference
        kind = type(self).__name__.lower()
        if reference is None:
            raise Error(INVALID_PARAM, f"the {kind} is closed; use it before you close it")
        raise Error(
            INVALID_PARAM,
            f"the {kind} was closed by a reset of the fakes; make it in the test, or in a fixture "
            "that asks for `dla`",
        )

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls a C function on this object."""
        status = call_from_script(self._shim, function, self._open(), *arguments)
        # An exception keeps this frame, which should keep no object open.
        del arguments
        check(self._shim, status)

    def _share(self: _Self) -> _Self:
        """Returns a second owner, which stays open when this one is closed."""
        self._open()
        return copy.copy(self)

    def close(self) -> None:
        """Lets go of the object. What still uses it keeps it alive, and closing twice is fine."""
        self._reference = None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
