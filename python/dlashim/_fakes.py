"""Selecting the fakes, and the control API of <dlashim/fake.h>.

This process gets the fakes by loading them, since the system's loader answers a later request for
the same SONAME with what it has. Child processes get them through the environment, which is set
as `dlashim run` sets it. DLASHIM_FAKE is kept in step with the options in force for their sake.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import importlib.util
import os
import re
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from . import _native
from ._build import LIBDIR
from ._native import (
    INVALID_PARAM,
    PENDING,
    PREFIX,
    UNSUPPORTED_OPERATION,
    Error,
    Prototypes,
    Reference,
    Timeout,
    c_text,
    check,
    jobs_on_hold,
    microseconds,
    whole_number,
)

SHIM_FOLDER = PREFIX / LIBDIR / "dlashim"
FAKES_FOLDER = SHIM_FOLDER / "fake"
CUDA_FOLDER = FAKES_FOLDER / "cuda"

_SHIMS = [SHIM_FOLDER / "libcudla.so.1", SHIM_FOLDER / "libdlashim.so.1"]
# It must stand in front of the C library, so only a new process can have it.
_WRAPPERS = FAKES_FOLDER / "libdlashim-cpu.so.1"
_DLA_LIBRARIES = [
    FAKES_FOLDER / name
    for name in ["libnvcudla.so", "libnvscibuf.so.1", "libnvscisync.so.1", "libnvscicommon.so.1"]
]
_CUDA_LIBRARIES = [
    CUDA_FOLDER / name
    for name in ["libcuda.so.1", "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"]
]

#: Every variable that activating may change.
VARIABLES = [
    "ASAN_OPTIONS",
    "DLASHIM_BACKEND",
    "DLASHIM_FAKE",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PYTHONPATH",
]

_PATH_KEYS = ["files", "for", "onnx", "onnxruntime", "replay", "scales", "summary"]
_OPTION = re.compile(r"""(\w+)\s*=\s*((?:"[^"]*")+|(?:'[^']*')+|[^,]*)""")
_ENGINES = [0, 1]
_ALL_ENGINES = -1

# In the order of dlashim_fake_object.
_KINDS = [
    None,
    "device",
    "module",
    "registration",
    "cuda_memory",
    "cuda_stream",
    "cuda_event",
    "cuda_other",
    "nvsci_buffer",
    "nvsci_sync",
    "nvsci_other",
]

_CONTROL: Prototypes = {
    "dlashim_fake_configure": (c_int, [c_char_p]),
    "dlashim_fake_allow": (c_int, [c_char_p]),
    "dlashim_fake_reset": (None, []),
    "dlashim_fake_destroy_all": (None, []),
    "dlashim_fake_hold": (c_int, [c_int]),
    "dlashim_fake_step": (c_int, [c_int, c_uint64]),
    "dlashim_fake_release": (c_int, [c_int]),
    "dlashim_fake_wait_ended": (c_int, [c_int, c_uint64, c_int64]),
    "dlashim_fake_live": (c_uint64, [c_int]),
    "dlashim_fake_tasks_submitted": (c_uint64, [c_int]),
    "dlashim_fake_tasks_ended": (c_uint64, [c_int]),
    "dlashim_fake_last_input": (c_size_t, [c_uint32, c_void_p, c_size_t]),
}


def find_onnxruntime() -> Path | None:
    """The library in this interpreter's onnxruntime package, which is not imported for it."""
    spec = importlib.util.find_spec("onnxruntime")
    for folder in (spec and spec.submodule_search_locations) or []:
        for library in Path(folder).glob("capi/libonnxruntime.so*"):
            return library
    return None


def add_to_variable(name: str, entries: Sequence[object], in_front: bool) -> None:
    """Adds to a list, and leaves no empty entry: on a path that would mean the working folder."""
    ours = [str(entry) for entry in entries]
    theirs = [entry for entry in os.environ.get(name, "").split(":") if entry and entry not in ours]
    os.environ[name] = ":".join(ours + theirs if in_front else theirs + ours)


def _values(key: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{name}:{number}" for name, number in value.items())
    elif isinstance(value, (list, tuple)):
        for each in value:
            yield from _values(key, each)
    elif key in _PATH_KEYS and isinstance(value, (str, os.PathLike)):
        # The program may change its folder before the file is used.
        yield os.path.abspath(value) if os.fspath(value) else ""
    elif key not in _PATH_KEYS and isinstance(value, (str, int, float)):
        yield str(value)
    elif value is not None:
        raise TypeError(f"the option {key} cannot be a {type(value).__name__}; see docs/command.md")


def _option_text(options: Mapping[str, object]) -> str:
    pairs = []
    for keyword, value in options.items():
        key = keyword.rstrip("_")  # for `for_`
        if not key.isidentifier():
            raise ValueError(f"there is no option {keyword!r}; see docs/command.md")
        pairs += [key + '="' + text.replace('"', '""') + '"' for text in _values(key, value)]
    return ",".join(pairs)


def _joined(*texts: str) -> str:
    return ",".join(text for text in texts if text)


def _values_in(text: str, key: str) -> list[str]:
    return [value.strip().strip("\"'") for name, value in _OPTION.findall(text) if name == key]


def _note_holds(text: str) -> None:
    for value in _values_in(text, "hold"):
        for engine in _ENGINES:
            if value in ["all", str(engine)]:
                jobs_on_hold.setdefault(engine, set())


def _is_preloaded() -> bool:
    """Under `dlashim run`, which may be another installation's, the fakes are in place already."""
    return hasattr(ctypes.CDLL(None), "dlashim_fake_reset")


def _load(path: Path) -> ctypes.CDLL:
    """One that is loaded already is kept, since a second copy would have state of its own."""
    return _native.find_loaded(path.name) or ctypes.CDLL(str(path))


@functools.lru_cache(maxsize=None)
def _control() -> ctypes.CDLL:
    return _native.declare(_load(FAKES_FOLDER / "libdlashim-fake.so.1"), _CONTROL)


def _load_cuda() -> None:
    # With another driver loaded, standalone mode works, and hybrid mode draws `wrong-cuda`.
    if not hasattr(_load(_CUDA_LIBRARIES[0]), "dlafake_cuda_channel"):
        return
    for path in _CUDA_LIBRARIES[1:]:
        _load(path)
    name = "_dlashim_cudart"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, CUDA_FOLDER / f"python/{name}.py")
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    sys.modules[name].install()


def _export_libraries(fake_cuda: bool) -> None:
    libraries = _SHIMS + [_WRAPPERS] + _DLA_LIBRARIES + (_CUDA_LIBRARIES if fake_cuda else [])
    folders = ([CUDA_FOLDER] if fake_cuda else []) + [FAKES_FOLDER, SHIM_FOLDER]
    add_to_variable("LD_LIBRARY_PATH", folders, in_front=True)
    # LD_PRELOAD cannot hold a space, so the bare names stand in.
    preloads = [path.name if " " in str(path) else path for path in libraries]
    add_to_variable("LD_PRELOAD", preloads, in_front=False)
    add_to_variable("ASAN_OPTIONS", ["verify_asan_link_order=0"], in_front=True)
    if fake_cuda:
        add_to_variable("PYTHONPATH", [CUDA_FOLDER / "python"], in_front=True)


def _flush_numba() -> None:
    """Numba saves its frees up, and makes them in batches."""
    driver = sys.modules.get("numba.cuda.cudadrv.driver")
    if driver and getattr(driver.driver, "is_initialized", False):
        context = sys.modules["numba.cuda"].current_context()
        for owner in [context, context.memory_manager]:
            if hasattr(owner, "deallocations"):
                owner.deallocations.clear()


class Fakes:
    """Controls the fakes, and tells what they saw. An `engine` of None means all of them."""

    def __init__(self, **options: object) -> None:
        inherited = os.environ.get("DLASHIM_FAKE", "")
        if not _values_in(inherited, "onnxruntime"):
            options = {"onnxruntime": find_onnxruntime(), **options}
        self._control = _control()
        self._shim = _native.load_shim(True)
        for path in _DLA_LIBRARIES:
            _load(path)
        self._select_backend()
        self._apply(_option_text(options))
        self._lasting_options = os.environ["DLASHIM_FAKE"]

        self._cuda = ["fake", *_values_in(self._lasting_options, "cuda")][-1].lower()
        if self._cuda == "fake":
            _load_cuda()
        if not _is_preloaded():
            _export_libraries(self._cuda == "fake")
        os.environ["DLASHIM_BACKEND"] = "fake"
        _native.fakes_are_active = True

    def _select_backend(self) -> None:
        # The shim chooses its backend at the first question, and keeps it.
        named = os.environ.get("DLASHIM_BACKEND", "")
        os.environ["DLASHIM_BACKEND"] = "fake"
        is_fake = self._shim.dlashim_backend_is_fake()
        os.environ["DLASHIM_BACKEND"] = named
        if not is_fake:
            raise Error(
                UNSUPPORTED_OPERATION,
                "this process has chosen another cuDLA already; activate the fakes before the "
                "first cuDLA call",
            )

    def _apply(self, text: str) -> None:
        check(self._shim, self._control.dlashim_fake_configure(c_text(text, "an option in")))
        os.environ["DLASHIM_FAKE"] = _joined(os.environ.get("DLASHIM_FAKE", ""), text)
        _note_holds(text)

    def configure(self, **options: object) -> None:
        """Adds keys of DLASHIM_FAKE to those in force, here and in later child processes.

        A list repeats its key, `scale` takes a mapping, and `for` is spelled `for_`.
        """
        text = _option_text(options)
        if set(_values_in(text, "cuda")) - {self._cuda}:
            raise Error(
                INVALID_PARAM,
                f"cuda is {self._cuda} for this process; choose it in DLASHIM_FAKE, or in the "
                "first call of activate()",
            )
        self._apply(text)

    def fail(self, what: str, nth: int, status: int | str) -> None:
        """The `nth` call from now of the function `what`, or the `nth` "task", fails."""
        self.configure(fail=f"{what}@{nth}:{status if isinstance(status, str) else int(status)}")

    def reset(self) -> None:
        """Closes every object, and goes back to the options that `activate` left."""
        kept = Reference.all()  # The collector would wait for their jobs.
        self._let_finalizers_run()
        Reference.release_all(the_shims=False)
        # This abandons pending work, which dropping the shim's objects would wait for.
        self._control.dlashim_fake_destroy_all()
        Reference.release_all(the_shims=True)
        kept.clear()
        os.environ["DLASHIM_FAKE"] = self._lasting_options
        self._control.dlashim_fake_reset()
        _note_holds(self._lasting_options)

    def _let_finalizers_run(self) -> None:
        """Other libraries' garbage must free its CUDA objects while those still exist."""
        self.release()
        if any(self.live(kind) for kind in _KINDS if kind and kind.startswith("cuda")):
            gc.collect()
            _flush_numba()

    def hold(self, engine: int | None = None) -> None:
        """From now on tasks start, but do not end until they are let through."""
        check(self._shim, self._control.dlashim_fake_hold(_engine(engine)))
        _note_holds(f"hold={'all' if engine is None else engine}")

    def step(self, engine: int | None = None, count: int = 1) -> None:
        """Lets `count` more tasks through, and goes on holding."""
        count = whole_number(count, "the count")
        check(self._shim, self._control.dlashim_fake_step(_engine(engine), count))

    def release(self, engine: int | None = None) -> None:
        """Stops holding."""
        check(self._shim, self._control.dlashim_fake_release(_engine(engine)))
        for each in _ENGINES if engine is None else [engine]:
            jobs_on_hold.pop(each, None)

    def wait_ended(
        self, engine: int | None = None, count: int = 1, timeout: float | None = None
    ) -> None:
        """Waits until `count` tasks have ended in all, or raises `Timeout`."""
        wait = self._control.dlashim_fake_wait_ended
        status = wait(_engine(engine), whole_number(count, "the count"), microseconds(timeout))
        if status == PENDING:
            ended = self.tasks_ended(engine)
            raise Timeout(status, f"{ended} of {count} tasks have ended after {timeout} s")
        check(self._shim, status)

    def tasks_submitted(self, engine: int | None = None) -> int:
        return int(self._control.dlashim_fake_tasks_submitted(_engine(engine)))

    def tasks_ended(self, engine: int | None = None) -> int:
        return int(self._control.dlashim_fake_tasks_ended(_engine(engine)))

    def live(self, kind: str | None = None) -> int:
        """Counts the objects that have not been released: all, or a kind such as "device"."""
        if kind not in _KINDS:
            raise ValueError(f"there is no kind {kind!r}; use one of {_KINDS}")
        return int(self._control.dlashim_fake_live(_KINDS.index(kind)))

    def last_input(self, index: int = 0) -> bytes:
        """Returns an input as the last task to compute read it, or no bytes if there is none."""
        index = whole_number(index, "the index", 32)
        data = ctypes.create_string_buffer(self._control.dlashim_fake_last_input(index, None, 0))
        self._control.dlashim_fake_last_input(index, data, len(data))
        return data.raw


def _engine(engine: int | None) -> int:
    return _ALL_ENGINES if engine is None else whole_number(engine, "the engine", 31)


def activate(**options: object) -> Fakes:
    """Selects the fakes for this process and its children. `options` are as for `configure`."""
    return Fakes(**options)
