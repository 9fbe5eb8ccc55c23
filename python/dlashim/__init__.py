"""NVIDIA's DLA from Python: the same on a board as on dlashim's fakes.

A `Device` loads a `Module`, whose `run` takes and gives NumPy arrays. docs/python.md is the guide.

Importing this package loads no library and selects no fake. `activate()` selects the fakes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._build import VERSION
from ._fakes import Fakes, activate
from ._native import PREFIX, Error, Timeout

if TYPE_CHECKING:
    from ._fences import Fence, Sync
    from ._owned import Buffer, Device, Job, Module, Task, device_count
    from ._tensor import Tensor
else:
    # These need NumPy, which the command and the idle pytest plugin should not pay for.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("._owned", __name__), name)

    def __dir__() -> "list[str]":
        return __all__


__version__ = VERSION
__all__ = [
    "PREFIX",
    "Buffer",
    "Device",
    "Error",
    "Fakes",
    "Fence",
    "Job",
    "Module",
    "Sync",
    "Task",
    "Tensor",
    "Timeout",
    "activate",
    "device_count",
]
