"""A model on each side of every rule of `dlashim check`."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])


def net(body, shape="1,4,16,16", kind="float", words="", opset=17, result=None, **weights):
    """`body` makes y of x. A weight that is a tuple is the shape of an array of ones."""
    text = f"({kind}[{shape}] x) => ({result or kind}[] y) {{ {body} }}"
    arrays = {
        name: np.ones(value, np.float32) if isinstance(value, tuple) else np.array(value)
        for name, value in weights.items()
    }
    return text, arrays, opset, words.split()


def conv(attributes="", kernel=(3, 3), shape="1,4,100,100", operator="Conv", **more):
    channels = int(shape.split(",")[1])
    attributes = attributes and f"<{attributes}>"
    return net(f"y = {operator}{attributes}(x, w)", shape, w=(4, channels, *kernel), **more)


def deconv(attributes="", kernel=(2, 2)):
    return conv(attributes, kernel, "1,4,8,8", "ConvTranspose")


def pool(attributes):
    return net(f"y = MaxPool<{attributes}>(x)", "1,4,64,64")


def resize(height, width, attributes='mode="nearest"', channels=1):
    factors = np.float32([1, channels, height, width])
    return net(f"y = Resize<{attributes}>(x, , factors)", factors=factors)


def sliced(axis=1, step=1, shape="2,4,16,16"):
    return net("y = Slice(x, a, b, c, d)", shape, a=[0], b=[1], c=[axis], d=[step])


def relu(shape, words=""):
    return net("y = Relu(x)", shape, words=words)


LINEAR = 'mode="linear"'
HWC4 = "--input-format fp16:dla_hwc4"
QDQ = "q = QuantizeLinear(x, s) y = DequantizeLinear(q, s)"
RESHAPED = "r = Reshape(x, to) {} y = Concat<axis=1>({name}, {name})"

# Each row has a rule, a model that just keeps it, and one that just breaks it.
REFUSALS = [
    ("operator", net("y = Sigmoid(x)"), net("y = HardSwish(x)")),
    ("operator", net("y = Tanh(x)"), net("y = GlobalAveragePool(x)")),
    ("operator", net("y = LeakyRelu(x)"), net("y = Flatten(x)")),
    ("operator", net("y = Abs(x)"), net("y = Pad(x, p)", p=[0, 0, 1, 1] * 2)),
    ("new-operator", net("y = Div(x, x)"), net("y = Div(x, x)", words="--tensorrt 8.5")),
    ("qdq", net(QDQ, words="--tensorrt 11", s=()), net(QDQ, s=())),
    ("type", net("y = Abs(x)", kind="float16"), net("y = Abs(x)", kind="int64")),
    ("dynamic", relu("N,4,8,8"), relu("1,4,H,8")),
    ("dynamic", relu("1,4,H,8", "--input x:fp16:dla_linear:1x4x8x8"), relu("1,C,8,8")),
    ("batch", relu("4096,1,1,1"), relu("4097,1,1,1")),
    ("batch", relu("N,1,1,1", "--batch 4096"), relu("N,1,1,1", "--batch 4097")),
    ("dimension", relu("1,8192,1,1"), relu("1,8193,1,1")),
    ("dimension", relu("1,1,8192,1"), relu("1,1,8193,1")),
    ("dimension", relu("1,1,1,8192"), relu("1,1,1,8193")),
    ("format", conv(words=HWC4), conv(shape="1,5,16,16", words=HWC4)),
    ("format", conv(shape="1,3,16,16", words=HWC4), conv(shape="1,2,16,16", words=HWC4)),
    ("format", conv(), conv(words="--output-format fp16:dla_hwc4")),
    ("image", relu("1,4,8,8"), relu("1,4,8,8", HWC4)),
    ("constant", net("y = MatMul(x, w)", w=(16, 4)), net("y = MatMul(x, x)")),
    ("constant", net("y = PRelu(x, w)", w=(4, 1, 1)), net("y = PRelu(x, x)")),
    ("constant", conv(), net("y = Conv(x, x)")),
    ("axes", conv(), conv(kernel=(3,), shape="1,4,16")),
    ("conv-kernel", conv(kernel=(32, 32)), conv(kernel=(33, 1))),
    ("conv-kernel", conv(kernel=(1, 32)), conv(kernel=(1, 33))),
    ("conv-stride", conv("strides=[8,8]"), conv("strides=[1,9]")),
    ("conv-dilation", conv("dilations=[32,32]"), conv("dilations=[33,1]")),
    ("conv-padding", conv("pads=[2,2,2,2]"), conv("pads=[0,0,0,3]")),
    ("conv-padding", conv("pads=[31,0,0,0]", (32, 1)), conv("pads=[32,0,0,0]", (32, 1))),
    ("conv-banks", conv(shape="1,512,4,149"), conv(shape="1,512,4,161")),
    (
        "conv-banks",
        conv(shape="1,512,4,161", words="--input-format int8:chw32"),
        conv(shape="1,512,4,321", words="--input-format int8:chw32"),
    ),
    ("deconv-kind", deconv(), deconv("group=2")),
    ("deconv-kind", deconv("dilations=[1,1]"), deconv("dilations=[2,1]")),
    ("deconv-size", deconv(kernel=(32, 32)), deconv(kernel=(33, 1))),
    ("deconv-size", deconv(kernel=(128, 1)), deconv(kernel=(128, 2))),
    ("deconv-size", deconv("strides=[32,32]"), deconv("strides=[1,33]")),
    ("deconv-size", deconv("strides=[1,96]"), deconv("strides=[1,97]")),
    ("deconv-padding", deconv("pads=[1,1,1,1]", (3, 3)), deconv("pads=[1,1,1,1], strides=[2,2]")),
    (
        "deconv-padding",
        deconv('auto_pad="SAME_UPPER", strides=[2,2]'),
        deconv('auto_pad="SAME_UPPER", strides=[2,2]', (3, 3)),
    ),
    ("pool-window", pool("kernel_shape=[8,8]"), pool("kernel_shape=[1,9]")),
    ("pool-window", pool("kernel_shape=[2,2]"), pool("kernel_shape=[2,2], dilations=[2,2]")),
    (
        "pool-stride",
        pool("kernel_shape=[2,2], strides=[16,16]"),
        pool("kernel_shape=[2,2], strides=[17,1]"),
    ),
    ("concat", net("y = Concat<axis=-3>(x, x)"), net("y = Concat<axis=2>(x, x)")),
    ("concat", net("y = Concat<axis=1>(x, x)"), net("y = Concat<axis=1>(x)")),
    ("slice-shape", sliced(axis=3), sliced(axis=0)),
    ("slice-shape", sliced(), sliced(shape="2,4,16")),
    ("slice-step", sliced(step=1), sliced(step=2)),
    ("shuffle", net("y = Reshape(x, s)", s=[1, 64, 4, 4]), net("y = Reshape(x, s)", s=[1, 4, 256])),
    (
        "shuffle",
        net("y = Reshape(x, s)", s=[1, 1, 64, 16]),
        net("y = Reshape(x, s)", s=[4, 1, 16, 16]),
    ),
    ("shuffle", net("y = Transpose<perm=[0,3,1,2]>(x)"), net("y = Transpose<perm=[1,0,2,3]>(x)")),
    (
        "reshape-neighbour",
        net(RESHAPED.format("a = Relu(r)", name="a"), to=[1, 64, 4, 4]),
        net(RESHAPED.format("", name="r"), to=[1, 64, 4, 4]),
    ),
    ("resize-axes", resize(2, 3), resize(1.5, 2)),
    ("resize-axes", resize(1, 1), resize(0.5, 0.5)),
    ("resize-axes", resize(2, 2), resize(2, 2, channels=2)),
    ("resize-nearest", resize(32, 32), resize(33, 1)),
    ("resize-linear", resize(4, 4, LINEAR), resize(1, 5, LINEAR)),
    ("resize-mode", resize(2, 2, LINEAR), resize(2, 2, 'mode="cubic"')),
    (
        "resize-mode",
        resize(2, 2, 'coordinate_transformation_mode="asymmetric", nearest_mode="floor"'),
        resize(2, 2, 'coordinate_transformation_mode="asymmetric"'),
    ),
    (
        "resize-mode",
        resize(2, 2, 'nearest_mode="round_prefer_ceil"'),
        resize(2, 2, LINEAR + ', coordinate_transformation_mode="align_corners"'),
    ),
    ("softmax-batch", net("y = Softmax<axis=1>(x)"), net("y = Softmax<axis=0>(x)")),
    ("softmax-size", net("y = Softmax(x)", "1,2,1,1024"), net("y = Softmax(x)", "1,2,1,1025")),
    ("softmax-size", net("y = Softmax(x)", "1,1,1,8192"), net("y = Softmax(x)", "1,1,2,8192")),
    ("lrn", net("y = LRN<size=9>(x)"), net("y = LRN<size=11>(x)")),
    ("lrn", net("y = LRN<size=3>(x)"), net("y = LRN<size=1>(x)")),
]
DOUBTS = [
    ("new-operator", net("y = Div(x, x)"), net("y = Div(x, x)", words="--tensorrt 8.6")),
    ("disputed", net("y = Max(x, x)"), net("y = Min(x, x)")),
    ("absorbed", conv(), net("p = Pad(x, by) y = Conv(p, w)", by=[0, 0, 1, 1] * 2, w=(4, 4, 3, 3))),
    (
        "float32",
        net("y = Relu(x)", kind="float16", words="--tensorrt 11"),
        relu("1,1,1,1", "--tensorrt 11"),
    ),
    ("rank", relu("1,4,8,8"), relu("1,4,8")),
    (
        "memory",
        net("a = Relu(x) y = Relu(a)", "1,511,1024,1024"),
        net("a = Relu(x) y = Relu(a)", "1,512,1024,1024"),
    ),
    ("conv-full", conv(shape="1,512,4,149"), conv(shape="1,512,4,160")),
    ("flat-result", net("y = MatMul(x, w)", w=(16, 4)), net("y = Gemm(x, w)", "1,16", w=(16, 4))),
]


@pytest.fixture
def broken(model, check):
    def judge(text, weights, opset, words):
        return check(model(text, weights=weights, opset=opset), *words)["broken"]

    return judge


@pytest.mark.parametrize("row", REFUSALS + DOUBTS, ids=lambda row: row[0])
def test_each_side_of_a_rule(broken, row):
    rule, keeps, breaks = row
    verdict = "doubtful" if any(row is doubt for doubt in DOUBTS) else "refused"
    assert broken(*keeps) == {}
    assert broken(*breaks).get(rule) == verdict
    assert rule not in broken(*breaks[:-1], [*breaks[-1], "--allow", rule])


def test_a_pools_padding(broken):
    """ONNX wants the window above the padding, so this rule is never broken alone."""
    assert broken(*pool("kernel_shape=[8,8], pads=[7,7,7,7]")) == {}
    assert "pool-padding" in broken(*pool("kernel_shape=[9,9], pads=[8,0,0,0]"))


def test_arithmetic_after_a_refusal_is_doubted(broken):
    assert broken(*net("a = Relu(x) y = Mul(a, w)", w=(4, 1, 1))) == {}
    assert "stray-scale" in broken(*net("a = Erf(x) y = Mul(a, w)", w=(4, 1, 1)))


def test_every_rule_is_tried():
    rules = re.findall(r'^RULE\(\w+, "(.*?)"', (SOURCE / "tools/check/rules.def").read_text(), re.M)
    assert set(rules) == {row[0] for row in REFUSALS + DOUBTS} | {"pool-padding", "stray-scale"}
