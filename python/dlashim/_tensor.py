"""Tensors, their names and scales, and the conversion between dense arrays and their layouts."""

from __future__ import annotations

import ctypes
import os
from typing import Any, Dict, Mapping, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import INVALID_INPUT, Descriptor, Error, c_text, load_scales_reader

#: A scale for each tensor's name, or the path of a calibration cache or of a model with Q/DQ nodes.
Scales = Union[Mapping[str, float], str, "os.PathLike[str]"]
Bytes = Union[bytes, bytearray, memoryview, "NDArray[Any]"]

INPUT, OUTPUT = 0, 1
_TYPES = {1: "float32", 2: "float16", 3: "int16", 4: "int8", 5: "uint8", 6: "uint16"}
_FLOAT32 = np.finfo(np.float32)
_NAME_MAX = 80  # bytes of a name that a loadable keeps
_REASON_MAX = 1024  # DLS_REASON_MAX


class _BadScale(float):
    """A cache's bad value, which is an error only where it is needed."""

    reason: str

    def __new__(cls, fault: str) -> _BadScale:
        scale = super().__new__(cls, "nan")
        # What follows is advice for the command.
        scale.reason = fault.rpartition("; ")[0] + "; correct the line, or give a mapping of scales"
        return scale


def _require_sound(scale: float | None) -> None:
    if isinstance(scale, _BadScale):
        raise ValueError(scale.reason)


def as_stored(name: str) -> str:
    """A name as a loadable has it, which may be cut short."""
    return os.fsdecode(os.fsencode(name)[:_NAME_MAX]) if isinstance(name, str) else name


def as_bytes(data: Bytes) -> NDArray[np.uint8]:
    """A flat view of anything with the buffer protocol, or a copy if it is not contiguous."""
    view = memoryview(data)  # type: ignore[arg-type, unused-ignore]
    return np.frombuffer(view if view.c_contiguous else view.tobytes(), np.uint8)


class Tensor:
    """An input or output of a module. It stays usable after the module is closed."""

    name: str  #: without the apostrophe that TensorRT appends
    shape: tuple[int, int, int, int]  #: N, C, H, W
    dtype: np.dtype[Any]  #: of the stored values
    format: str  #: trtexec's name for the layout, such as "chw16"
    size: int  #: in bytes, with the padding
    scale: float | None  #: what `Device.load` was given, for an integer tensor

    def __init__(self, shim: ctypes.CDLL, descriptor: Descriptor, kind: int, index: int) -> None:
        self._shim = shim
        self._fields = Descriptor.from_buffer_copy(descriptor)
        self._descriptor = ctypes.byref(self._fields)
        self._kind = kind
        self._index = index
        self._full_name = self.name = os.fsdecode(descriptor.name)
        self.shape = (descriptor.n, descriptor.c, descriptor.h, descriptor.w)
        self.dtype = np.dtype(_TYPES.get(descriptor.dataType, "void"))
        self.format = shim.dlashim_tensor_format_name(self._descriptor).decode()
        self.size = descriptor.size
        self.scale = None

    def __repr__(self) -> str:
        return f"<Tensor {self.name!r} {self.dtype} {self.shape} {self.format}, {self.size} bytes>"

    def pack(self, values: ArrayLike, scale: float | None = None) -> NDArray[np.uint8]:
        """Returns the `size` bytes that hold a dense array in this tensor's layout.

        Floats are real values, so an integer tensor needs a scale for them. It also takes an
        array of its own type, whose values are stored as they are. Values that are beyond the
        tensor's range are clipped, with a note.
        """
        packed = np.empty(self.size, np.uint8)
        self._pack_into(packed.ctypes.data, *self._check_values(values, scale))
        return packed

    def _check_values(
        self, values: ArrayLike, scale: float | None
    ) -> tuple[NDArray[np.float32], float | None]:
        """Returns them as dense floats, with the scale to pack them by."""
        array = np.asarray(values)
        scale = self._choose_scale(scale)
        is_integer = self.dtype.kind in "iu"
        if is_integer and array.dtype == self.dtype:
            scale = 1.0
        elif array.dtype.kind != "f":
            wanted = f"floats or {self.dtype}" if is_integer else "floats"
            cure = "convert it"
            if is_integer and array.dtype.kind in "iu" and array.itemsize == self.dtype.itemsize:
                cure += f", or pass its bytes unchanged with .view(numpy.{self.dtype})"
            raise TypeError(f"tensor {self.name!r} takes {wanted}, not {array.dtype}; {cure}")
        elif is_integer and scale is None:
            raise ValueError(
                f"tensor {self.name!r} is {self.dtype}, and has no scale for floats; give one in "
                f"`scales`, or pass {self.dtype} values"
            )
        _require_sound(scale)
        if array.shape != self.shape:
            raise ValueError(
                f"tensor {self.name!r} has the shape {self.shape}, not {array.shape}; pass a "
                "dense NCHW array, without padding"
            )
        return np.ascontiguousarray(array, np.float32), scale

    def _pack_into(self, packed: object, dense: NDArray[np.float32], scale: float | None) -> None:
        """`packed` is what ctypes takes for a pointer, to at least `size` bytes."""
        pack = self._shim.dlashim_private_pack
        status = pack(
            self._descriptor, scale or 1.0, dense.ctypes.data, dense.size, packed, self.size
        )
        if status == INVALID_INPUT:
            raise ValueError(
                f"tensor {self.name!r} is {self.dtype}, and cannot hold NaN; replace the "
                f"{np.isnan(dense).sum()} that the array has"
            )
        if status:
            raise self._unknown_layout(status)

    def unpack(self, data: Bytes, scale: float | None = None) -> NDArray[Any]:
        """Returns the dense array that `data` holds in this tensor's layout.

        It is float32, except that an integer tensor with no scale gives its stored values.
        """
        packed = as_bytes(data)
        scale = self._choose_scale(scale)
        _require_sound(scale)
        if packed.size < self.size:
            raise ValueError(
                f"tensor {self.name!r} takes {self.size} bytes with its padding, not {packed.size}"
            )
        return self._unpack_from(packed.ctypes.data, scale)

    def _unpack_from(self, packed: object, scale: float | None) -> NDArray[Any]:
        dense = np.empty(self.shape, np.float32)
        unpack = self._shim.dlashim_layout_unpack
        if status := unpack(
            self._descriptor, scale or 1.0, packed, self.size, dense.ctypes.data, dense.size
        ):
            raise self._unknown_layout(status)
        if self.dtype.kind in "iu" and scale is None:
            return dense.astype(self.dtype)
        return dense

    def _choose_scale(self, scale: float | None) -> float | None:
        if scale is None:
            return self.scale
        if isinstance(scale, _BadScale):
            return scale
        if not float(_FLOAT32.tiny) <= scale <= float(_FLOAT32.max):
            raise ValueError(f"the scale of {self.name!r} cannot be {scale}; use a number above 0")
        return float(scale)

    def _unknown_layout(self, status: int) -> Error:
        return Error(status, f"the layout of {self!r} is unknown; use its raw bytes")


def describe(shim: ctypes.CDLL, module: object, kind: int) -> tuple[Tensor, ...]:
    tensors = tuple(
        Tensor(shim, shim.dlashim_module_tensor(module, kind, index).contents, kind, index)
        for index in range(shim.dlashim_module_count(module, kind))
    )
    names = {tensor.name for tensor in tensors}
    for tensor in tensors:
        # A loadable may have both x and x'.
        if tensor.name.endswith("'") and tensor.name[:-1] not in names:
            tensor.name = tensor.name[:-1]
    return tensors


def by_name(tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    """Each tensor under its name, with and without the apostrophe."""
    return {name: tensor for tensor in tensors for name in [tensor.name, tensor._full_name]}


def list_names(tensors: Sequence[Tensor]) -> str:
    return ", ".join(repr(tensor.name) for tensor in tensors)


class Outputs(Dict[str, "NDArray[Any]"]):
    """A dict in which a name may also have its apostrophe, or the end that a loadable cuts off."""

    def __missing__(self, name: str) -> NDArray[Any]:
        if isinstance(name, str) and name.endswith("'") and name[:-1] in self:
            return self[name[:-1]]
        if as_stored(name) in self:
            return self[as_stored(name)]
        raise KeyError(f"there is no output {name!r}; use one of {', '.join(map(repr, self))}")


def _read_cache(tensors: Sequence[Tensor], path: str | os.PathLike[str]) -> dict[str, float]:
    os.stat(path)  # so that a missing file raises what Python's programs expect
    descriptors = (Descriptor * len(tensors))(*(tensor._fields for tensor in tensors))
    values = (ctypes.c_float * len(tensors))()
    faults = (ctypes.c_char * _REASON_MAX * len(tensors))()
    read = load_scales_reader().dlf_read_scales
    if reason := read(c_text(path, "the path"), descriptors, len(tensors), values, faults):
        raise ValueError(reason.decode(errors="replace"))
    scales: dict[str, float] = {}
    for tensor, value, fault in zip(tensors, values, faults):
        if fault.value:
            scales[tensor._full_name] = _BadScale(fault.value.decode(errors="replace"))
        elif value:
            scales[tensor._full_name] = value
    return scales


def match_scales(tensors: Sequence[Tensor], scales: Scales) -> dict[Tensor, float | None]:
    """A cache has the inner layers' scales too, but a name in a mapping must be a tensor's."""
    if isinstance(scales, (str, os.PathLike)):
        scales = _read_cache(tensors, scales)
    else:
        scales = {as_stored(name): scale for name, scale in scales.items()}
        for name in scales.keys() - by_name(tensors).keys():
            raise ValueError(f"there is no tensor {name!r} to scale; use {list_names(tensors)}")
    chosen = {
        tensor: tensor._choose_scale(scales.get(tensor._full_name, scales.get(tensor.name)))
        for tensor in tensors
        if tensor.dtype.kind in "iu"
    }
    # An input may yet be given as its stored values, but an output's scale is always used.
    for tensor, scale in chosen.items():
        if tensor._kind == OUTPUT:
            _require_sound(scale)
    return chosen
