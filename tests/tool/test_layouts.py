"""dlashim/layout.h against NumPy, on descriptors that come out of a loadable."""

import ctypes as c

import numpy as np
import pytest

CODES = ["dataFormat", "dataType", "dataCategory", "pixelFormat", "pixelMapping"]
NUMBERS = ["size", "n", "c", "h", "w"]


class Descriptor(c.Structure):
    _fields_ = (
        [("name", c.c_char * 81)]
        + [(key, c.c_uint64) for key in NUMBERS]
        + [(key, c.c_uint8) for key in CODES]
        + [("stride", c.c_uint32 * 8)]
    )


def call(function, tensor, scale, source, target):
    fields = {key: tensor[key] for key in NUMBERS + CODES}
    descriptor = Descriptor(stride=tuple(tensor["stride"]), **fields)
    arrays = [x for a in (source, target) for x in (c.c_void_p(a.ctypes.data), c.c_size_t(a.size))]
    assert function(c.byref(descriptor), c.c_float(scale), *arrays) == 0
    return target


@pytest.mark.parametrize(
    ("kind", "form", "channels"),
    [
        ("fp16", "dla_linear", [1, 2, 9]),
        ("int8", "dla_linear", [1, 2, 9]),
        ("fp16", "dla_hwc4", [1, 3, 4]),
        ("int8", "dla_hwc4", [1, 3, 4]),
        ("fp16", "chw16", [1, 15, 16, 17, 255]),
        ("int8", "chw32", [1, 31, 32, 33, 100]),
        ("int8", "chw8", [1, 8, 10]),
    ],
)
def test_both_directions_agree_with_numpy(tool, layout, kind, form, channels):
    library = c.CDLL(str(tool.build / "src/libdlashim.so"))
    random = np.random.default_rng(1)
    planes = [(1, 1, 1), (2, 5, 13), (1, 2, 64), (3, 3, 259), (1, 21, 21)]
    shapes = [(n, count, h, w) for count in channels for n, h, w in planes]
    specs = [f"t{i}:{kind}:{form}:" + "x".join(map(str, s)) for i, s in enumerate(shapes)]
    tensors = tool.inspect(tool.synth("x:fp16:chw16:1x1x1x1", " ".join(specs)))["outputs"]

    for shape, tensor in zip(shapes, tensors, strict=True):
        assert (tensor["type"], tensor["format"]) == (kind, form)
        dense = random.normal(size=shape) * 10.0 ** random.choice([-7, -1, 0, 0, 5], shape)
        dense = dense.astype(np.float32)
        dense.flat[3::29] = np.nan
        dense.flat[5::31] = -np.inf
        expected, values = layout(dense, kind, form, 0.0123)
        buffer = np.full(tensor["size"], 0xAA, np.uint8)
        call(library.dlashim_layout_pack, tensor, 0.0123, dense, buffer)
        assert buffer.tobytes() == expected, shape
        back = call(library.dlashim_layout_unpack, tensor, 0.0123, buffer, np.empty_like(dense))
        np.testing.assert_array_equal(back, values)
