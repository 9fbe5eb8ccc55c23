"""Leads NVIDIA's `cuda.bindings.runtime` to the fake CUDA runtime.

Since release 12.9 the bindings have NVIDIA's runtime linked into them, which cannot run on a fake
driver. They are made of Cython modules, and those call one another through pointers: a module
lists its C functions in `__pyx_capi__`, and another copies the addresses into variables of its own
as it is imported. Every call passes through `cuda.bindings.cyruntime` in this way:

    runtime, cuda.core, ... --> cyruntime --> the module that holds NVIDIA's runtime

We overwrite cyruntime's copies with the addresses of the fake's functions. So the arguments and
results stay the bindings' own, and it does not matter what has been imported already.

Every Python beneath `dlashim run` imports this file, so it imports little until it has work.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from ctypes import CDLL

CALLER = "cuda.bindings.cyruntime"
CALLEES = ["cuda.bindings._internal.runtime", "cuda.bindings._bindings.cyruntime"]

# CUDA 12's header gives these names to their second versions.
SECOND_VERSIONS = [
    "cudaGetDeviceProperties",
    "cudaSignalExternalSemaphoresAsync",
    "cudaStreamGetCaptureInfo",
    "cudaWaitExternalSemaphoresAsync",
]


def fake_driver_is_loaded() -> bool:
    import ctypes

    try:
        return hasattr(ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD), "dlafake_cuda_channel")
    except OSError:
        return False


def exported_addresses(module: ModuleType) -> "dict[int, str]":
    """Maps the address of each runtime function that a Cython module exports to its name."""
    from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi

    name_of = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
    address_of = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    return {
        address_of(capsule, name_of(capsule)): name[1:]
        for name, capsule in module.__pyx_capi__.items()
        if name.startswith("_cuda")
    }


def variable_addresses(module: ModuleType) -> "Iterator[int]":
    """Yields the address of each word among an extension's zero-initialised variables."""
    import ctypes
    import struct

    # A handle points to the loader's `struct link_map`, which starts with the load address.
    handle = ctypes.CDLL(module.__file__, os.RTLD_NOLOAD)._handle
    base = ctypes.c_size_t.from_address(handle).value
    with open(str(module.__file__), "rb") as file:
        image = file.read()
    table, step, count = struct.unpack_from("=Q14xHH", image, 32)  # e_phoff, e_phentsize, e_phnum
    for offset in range(table, table + step * count, step):
        kind, start, file_size, memory_size = struct.unpack_from("=I12xQ8xQQ", image, offset)
        if kind == 1:  # PT_LOAD
            first = (start + file_size + 7) // 8 * 8
            yield from range(base + first, base + start + memory_size - 7, 8)


def fake_function(runtime: "CDLL", major: str, name: str) -> int:
    import ctypes

    symbol = name + "_v2" if major == "12" and name in SECOND_VERSIONS else name
    symbols = [symbol]
    if os.environ.get("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "0") not in ["", "0"]:
        symbols = [symbol + "_ptsz", symbol + "_ptds", symbol]
    for symbol in symbols:
        if hasattr(runtime, symbol):
            function = getattr(runtime, symbol)
            break
    else:
        refusal = ctypes.CFUNCTYPE(ctypes.c_int)
        function = refusal(lambda: runtime.dlf_runtime_unsupported(name.encode()))
        # The bindings keep its address for as long as the process lasts.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(function))
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def redirect(caller: ModuleType) -> None:
    import ctypes

    callees = [sys.modules[name] for name in CALLEES if name in sys.modules]
    # Earlier releases have no such module: they call the driver, and need no help.
    if not callees or not fake_driver_is_loaded():
        return
    # Some releases import the runtime before their package has set its own `__version__`.
    major = import_module("cuda.bindings._version").__version__.split(".")[0]
    try:
        runtime = ctypes.CDLL("libcudart.so." + major, os.RTLD_NOLOAD)
    except OSError:
        return  # NVIDIA's runtime stays, and the fake driver explains why it cannot run.
    if not hasattr(runtime, "dlf_runtime_unsupported"):
        return
    names = exported_addresses(callees[0])
    for address in variable_addresses(caller):
        variable = ctypes.c_size_t.from_address(address)
        if variable.value in names:
            variable.value = fake_function(runtime, major, names[variable.value])


class RedirectingLoader(ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        redirect(module)


class Finder:
    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        spec = PathFinder.find_spec(name, path) if name == CALLER else None
        if spec and spec.origin:
            spec.loader = RedirectingLoader(name, spec.origin)
        return spec


def install() -> None:
    """Redirects the bindings now, or else when they are imported."""
    if CALLER in sys.modules:
        redirect(sys.modules[CALLER])
    elif Finder not in sys.meta_path:
        sys.meta_path.insert(0, Finder)
