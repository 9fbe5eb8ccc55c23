"""What a model computes through the fake, and which models fit a loadable."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TOOL = Path(os.environ["DLASHIM_TEST_BUILD"]) / "tools/dlashim"
LOADABLES = os.environ.get("DLASHIM_TEST_LOADABLES")
ENGINES = sorted(Path(LOADABLES).glob("orin/*.engine")) if LOADABLES else []
MODES = ["hybrid", "standalone"]
X, Y = "x':fp16:dla_linear:1x2x3x5", "y':fp16:dla_linear:1x2x3x5"
NEGATE = "(float[1,2,3,5] x) => (float[1,2,3,5] y) { y = Neg(x) }"


def assert_within_fp16(actual, wanted):
    """Half of the last place, and a little for sums that processors take in other orders."""
    assert_allclose(actual.ravel(), wanted.ravel(), rtol=2**-11, atol=2e-5)


def directly(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)


def weights(seed, *shape):
    return np.random.default_rng(seed).normal(0, 0.2, shape).astype(np.float32)


def cache_line(name, scale):
    return f"{name}: {struct.pack('>f', scale).hex()}"


@pytest.mark.skipif(not LOADABLES, reason="DLASHIM_TEST_LOADABLES is not set")
@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("engine", ENGINES, ids=[path.stem for path in ENGINES])
@pytest.mark.parametrize("frame", "ab")
def test_real_loadables(engine, mode, frame, tmp_path):
    command = [TOOL, "run", "--strict", "--onnx", engine.with_suffix(".onnx"), "--"]
    command += [TOOL, "infer", engine, "--mode", mode, "--output", tmp_path / "out.f32"]
    subprocess.run([*command, "--input", engine.with_suffix(f".{frame}.in.bin")], check=True)
    wanted = np.fromfile(engine.with_suffix(f".{frame}.ref.f32"), np.float32)
    assert_within_fp16(np.fromfile(tmp_path / "out.f32", np.float32), wanted)


@pytest.mark.parametrize("mode", MODES)
def test_yolo(fake, loadable, model, mode):
    path = model(
        """(float[batch,3,672,672] images) =>
           (float[batch,255,84,84] s8, float[batch,255,42,42] s16, float[batch,255,21,21] s32) {
            stem = Conv<strides=[8,8]>(images, a)
            p8 = LeakyRelu(stem)
            p16 = MaxPool<kernel_shape=[2,2], strides=[2,2]>(p8)
            p32 = MaxPool<kernel_shape=[2,2], strides=[2,2]>(p16)
            s8 = Conv(p8, b)
            s16 = Conv(p16, b)
            s32 = Conv(p32, b)
        }""",
        weights={"a": weights(1, 8, 3, 8, 8), "b": weights(2, 255, 8, 1, 1)},
    )
    net = loadable(
        [("images':int8:dla_hwc4:1x3x672x672", 0.00787209)],
        [f"s{step}':fp16:chw16:1x255x{672 // step}x{672 // step}" for step in (8, 16, 32)],
    )
    lines = ["TRT-8600-EntropyCalibration2", cache_line("stem", 3), "", "images: 3C00F9F4"]
    Path("net.cache").write_text("\r\n".join(lines), encoding="utf-8-sig")
    network = fake.load(net, "onnx=net.onnx,scales=net.cache", mode)
    for seed in range(2):
        images = net.inputs[0].random(seed)
        for actual, wanted in zip(network.run(images), directly(path, images=images), strict=True):
            assert_within_fp16(actual, wanted)


@pytest.mark.parametrize("mode", MODES)
def test_two_inputs_go_by_name(fake, loadable, model, mode):
    path = model(
        """(float[2,20,6,7] left, float[2,20,6,7] right) =>
           (float[2,20,6,7] unused, float[2,5,6,7] mixed, float[2,20,6,7] gap) {
            gap = Sub(left, right)
            mixed = Conv(gap, w)
            unused = Abs(gap)
        }""",
        weights={"w": weights(1, 5, 20, 1, 1)},
    )
    net = loadable(
        [("right':int8:chw32:2x20x6x7", 1 / 128), "left':fp16:chw16:2x20x6x7"],
        [("gap':int8:dla_linear:2x20x6x7", 0.01), "mixed':fp16:dla_linear:2x5x6x7"],
    )
    right, left = net.inputs[0].random(1), net.inputs[1].random(2)
    network = fake.load(net, "onnx=net.onnx,scale=right:0.0078125,scale=gap':0.01", mode)
    raw = network.run_raw(net.inputs[0].pack(right), net.inputs[1].pack(left))
    _, mixed, gap = directly(path, left=left, right=right)
    assert np.abs(gap).max() > 1.28  # so some of it saturates
    assert raw[0] == net.outputs[0].pack(gap)
    assert_within_fp16(net.outputs[1].unpack(raw[1]), mixed)


@pytest.mark.parametrize(
    "declared, shape",
    [
        ("float16[1,2,3,5]", "1x2x3x5"),
        ("float[n,2,3,5]", "3x2x3x5"),
        ("float[n,c,h,w]", "2x2x3x5"),
        ("float[]", "1x2x3x5"),
        ("float[2,3,5]", "1x2x3x5"),
        ("float[n,3,5]", "2x3x5x1"),
        ("float16[n,10]", "1x10x1x1"),
        ("float[1,10]", "1x1x1x10"),
        ("float[n]", "1x10x1x1"),
        ("float", "1x1x1x1"),
    ],
)
def test_types_and_shapes(fake, loadable, model, declared, shape):
    model(f"({declared} x) => ({declared} y) {{ y = Neg(x) }}")
    net = loadable([f"x':fp16:dla_linear:{shape}"], [f"y':fp16:chw16:{shape}"])
    values = net.inputs[0].random()
    assert_array_equal(fake.load(net, "onnx=net.onnx").run(values)[0], -values)


@pytest.mark.parametrize("ours", ["int8", "uint8"])
@pytest.mark.parametrize("its", ["int8", "uint8"])
@pytest.mark.parametrize("scales", ["", ",scale=x:1,scales=bad.cache"])
def test_a_model_with_integers_gets_the_bytes_as_they_are(fake, loadable, model, ours, its, scales):
    model(f"""({its}[1,1,4,64] x) => (float[1,1,4,64] real, {its}[1,1,4,64] y) {{
        real = Cast<to=1>(x)
        y = Identity(x)
    }}""")
    Path("bad.cache").write_text(cache_line("y", 0))
    form = "dla_linear:1x1x4x64"
    net = loadable([f"x:{ours}:{form}"], [f"real:fp16:{form}", f"y:{ours}:{form}"])
    real, same = fake.load(net, "onnx=net.onnx" + scales).run_raw(bytes(range(256)))
    assert_array_equal(np.frombuffer(real, np.float16), np.frombuffer(bytes(range(256)), its))
    assert same == bytes(range(256))


@pytest.mark.parametrize("its", ["int8", "uint8"])
def test_a_scale_that_is_given_applies_to_a_model_with_integers_too(fake, loadable, model, its):
    model(f"""({its}[1,1,1,64] x) => (float[1,1,1,64] real, {its}[1,1,1,64] y) {{
        real = Cast<to=1>(x)
        y = Identity(x)
    }}""")
    form = "dla_linear:1x1x1x64"
    scale = 0.5 if its == "int8" else 4
    net = loadable([(f"x:int8:{form}", scale)], [f"real:fp16:{form}", (f"y:int8:{form}", scale)])
    values = np.arange(64, dtype=np.float32) * max(scale, 1)
    for output in fake.load(net, f"onnx=net.onnx,scale=x:{scale},scale=y:{scale}").run(values):
        assert_array_equal(output.ravel(), values)


@pytest.mark.parametrize("given", [0.25, 0.125])
def test_a_model_with_its_own_scales_gets_the_same_real_values(fake, loadable, model, given):
    graph = """(int8[1,1,1,64] x) => (float[1,1,1,64] real, int8[1,1,1,64] y) {
        moved = Identity(x)
        real = DequantizeLinear(moved, step, zero)
        own = Constant<value = float {0.25}>()
        y = QuantizeLinear(real, own, zero)
    }"""
    model(graph, weights={"step": np.float32(0.25), "zero": np.int8(0)})
    form = "dla_linear:1x1x1x64"
    net = loadable([(f"x:int8:{form}", given)], [f"real:fp16:{form}", (f"y:int8:{form}", given)])
    values = np.arange(-32, 32, dtype=np.float32) / 4
    for output in fake.load(net, f"onnx=net.onnx,scale=x:{given},scale=y:{given}").run(values):
        assert_array_equal(output.ravel(), values)


def test_fp16_is_rounded_for_a_model_with_integers(fake, loadable, model):
    model("(uint8[1,4] x) => (uint8[1,4] y) { y = Identity(x) }")
    net = loadable(["x:fp16:dla_linear:1x1x1x4"], ["y:fp16:dla_linear:1x1x1x4"])
    (result,) = fake.load(net, "onnx=net.onnx").run(np.array([-3, 1.75, 200, 300]))
    assert result.ravel().tolist() == [0, 2, 200, 255]


def test_outputs_that_the_loadable_lacks_may_have_any_type(fake, loadable, model):
    model("""(float[1,2,3,5] x) => (int64[1,1,3,5] best, seq(float) all, float[1,2,3,5] y) {
        best = ArgMax<axis=1>(x)
        all = SequenceConstruct(x, x)
        y = Neg(x)
    }""")
    net = loadable([X], [Y])
    values = net.inputs[0].random()
    assert_array_equal(fake.load(net, "onnx=net.onnx").run(values)[0], -values)


def test_an_image_may_count_its_padding_as_a_channel(fake, loadable, model):
    model(NEGATE.replace("1,2,3", "2,3,3"))
    net = loadable(["x:fp16:dla_hwc4:2x4x3x5"], ["y:fp16:dla_hwc4:2x4x3x5"])
    values = net.inputs[0].random()
    (result,) = fake.load(net, "onnx=net.onnx").run(values)
    assert_array_equal(result[:, :3], -values[:, :3])
    assert not result[:, 3].any()
    planar = loadable(["x:fp16:dla_linear:2x4x3x5"], ["y:fp16:dla_linear:2x3x3x5"])
    assert '"x" is 2x3x3x5, not 2x4x3x5' in fake.refusal(planar, "")


def test_in_place(fake, loadable, model):
    model(NEGATE)
    net = loadable([X], [Y])
    values = net.inputs[0].random()
    assert_array_equal(fake.load(net, "onnx=net.onnx", in_place=True).run(values)[0], -values)


def test_weights_in_a_file_beside_the_model(fake, loadable, model):
    Path("deep").mkdir()
    bias = weights(1, 1, 2, 3, 5)
    text = "(float[1,2,3,5] x) => (float[1,2,3,5] y) { y = Add(x, b) }"
    saving = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
    model(text, "deep/net.onnx", {"b": bias}, **saving)
    assert Path("deep/net.data").stat().st_size == bias.nbytes
    Path("net.data").write_bytes(bytes(bias.nbytes))  # which must not be taken for it
    net = loadable([X], [Y])
    values = net.inputs[0].random()
    assert_within_fp16(fake.load(net, "onnx=deep/net.onnx").run(values)[0], values + bias)


def test_names_that_were_cut(fake, loadable, model):
    long = "/head/" + "n" * 74
    model(
        """(float[1,2,3,5] x) => (float[1,2,1,1] y, float[1,2,3,5] z) {
            y = GlobalMaxPool(x)
            z = Neg(x)
        }""",
        rename={"x": "i" * 80, "y": long + "/pooled", "z": long + "/negated"},
    )
    net = loadable([("i" * 80 + ":int8:dla_linear:1x2x3x5", 0.5)], [long + Y[2:]])
    values = net.inputs[0].random()
    network = fake.load(net, f"onnx=net.onnx,scale={'i' * 80}:0.5")
    assert_array_equal(network.run(values)[0], -values)


def test_an_exact_name_wins_over_the_apostrophe(fake, loadable, model):
    text = "(float[1,2,3,5] x) => (float[1,2,3,5] y, float[1,2,3,5] z) { y = Abs(x) z = Neg(x) }"
    model(text, rename={"z": "y'"})
    net = loadable([X], [Y])
    values = net.inputs[0].random()
    assert_array_equal(fake.load(net, "onnx=net.onnx").run(values)[0], -values)


@pytest.mark.parametrize(
    "text, difference, its_side",
    [
        (NEGATE.replace("3,5", "5,3"), '"x" is 1x2x5x3, not 1x2x3x5', '"y" float32 1x2x5x3'),
        (NEGATE.replace("2,3,5", "30"), '"x" is 1x30, not 1x2x3x5', '"y" float32 1x30'),
        (NEGATE.replace("1,2", "1,1,2"), '"x" is 1x1x2x3x5', '"y" float32 1x1x2x3x5'),
        (NEGATE.replace("y", "z"), 'no output for "y\'"', '-> "z" float32'),
        (NEGATE.replace("x", "image"), 'no input for "x\'"', '"image" float32'),
        (NEGATE.replace("float", "int32"), '"x" is int32, not float32', '"y" int32'),
        (NEGATE.replace(" x)", " x, float[1] more)"), 'needs the input "more"', '"more" float32 1'),
        (
            "(float[a,b,c,d] x) => (float[e,f,g,h] y) { y = Transpose<perm=[0,1,3,2]>(x) }",
            '"y" is 1x2x5x3, not 1x2x3x5',
            '"x" float32 ?x?x?x?',
        ),
        (
            "(float[a,b,c,d] x) => (float[e,f,g,h] y) { y = MatMul(x, x) }",
            "cannot run the model",
            '"x" float32 ?x?x?x?',
        ),
    ],
)
def test_misfits_show_both_sides(fake, loadable, model, text, difference, its_side, capfd):
    model(text)
    message = fake.refusal(loadable([X], [Y]), "onnx=net.onnx")
    assert difference in message
    assert its_side in message
    assert '"x\'" fp16 1x2x3x5 -> "y\'" fp16 1x2x3x5' in message
    assert capfd.readouterr().err == ""


def test_a_misfit_with_many_tensors_still_says_what_to_do(fake, loadable, model):
    model(NEGATE)
    outputs = [f"{'long' * 15}{i}:fp16:dla_linear:1x1x1x1" for i in range(30)]
    message = fake.refusal(loadable([X], outputs), "onnx=net.onnx")
    assert '"y" float32' in message
    assert "name the model, files or recording" in message


@pytest.mark.parametrize(
    "options, words",
    [
        ("", ['"x\'" has no scale', "give none", "scales=FILE"]),
        (",scales=other.cache", ['"x\'" has no scale', "give scales=other.cache"]),
        (",scale=x:1", ['"y\'" has no scale', "give scale=x:1"]),
        (",scale=x:1,scale=y:1,scale=z:1", ["scale=z:1 names no tensor", '"y\'" int8']),
        (",scale=y:1,scales=bad.cache", ['bad.cache: line 1 gives "x\'" a scale that is not']),
        (",scales=absent.cache", ["cannot read absent.cache"]),
        (",scales=net.onnx", ["net.onnx is an ONNX model with no INT8 Q/DQ node"]),
    ],
)
def test_missing_scales(fake, loadable, model, options, words):
    model(NEGATE)
    Path("other.cache").write_text(cache_line("z", 1))
    Path("bad.cache").write_text(cache_line("x", -1))
    net = loadable([X.replace("fp16", "int8")], [Y.replace("fp16", "int8")])
    message = fake.refusal(net, "onnx=net.onnx" + options)
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    "options",
    [
        "scales=right.cache,onnx=net.onnx",
        "scale=other:1,scale=x:0.25,onnx=net.onnx",
        "scales=wrong.cache,onnx=net.onnx,scales=right.cache",
        "onnx=net.onnx,scale=x:0.25,scales=wrong.cache",
        "onnx=net.onnx,scales=bad.cache,scales=right.cache",
        "onnx=net.onnx,scale=x:0.25,scales=bad.cache",
        "onnx=other.onnx,scale=x:9,onnx=net.onnx,scales=right.cache,onnx=other.onnx,scale=x:9",
        "onnx=net.onnx,scale=x:9,onnx=./net.onnx,scales=right.cache",
    ],
)
def test_which_scale_wins(fake, loadable, model, options):
    model(NEGATE)
    model(NEGATE.replace("y", "z"), "other.onnx")
    Path("right.cache").write_text(cache_line("x", 0.25))
    Path("bad.cache").write_text(cache_line("x", 0) + "\n" + cache_line("y", 0))
    Path("wrong.cache").write_text(cache_line("x", 9))
    net = loadable([(X.replace("fp16", "int8"), 0.25)], [Y])
    values = net.inputs[0].random()
    assert_array_equal(fake.load(net, options).run(values)[0], -values)


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    "content, words",
    [
        (None, "cannot read net.onnx"),
        (b"", "cannot open net.onnx: it is empty"),
        (b"not a model", "cannot open net.onnx"),
        (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer; run `git lfs pull`"),
        (b"\2\0\0\0{}ftrt", "a TensorRT engine behind an exporter's header"),
        (b"PK\3\4", "a PyTorch checkpoint"),
    ],
)
def test_files_that_are_no_model(fake, loadable, content, words, capfd):
    if content is not None:
        Path("net.onnx").write_bytes(content)
    assert words in fake.refusal(loadable([X], [Y]), "onnx=net.onnx")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "ir, opset, words", [(30, 17, "IR version: 30, max supported"), (8, 99, "is till opset")]
)
def test_a_model_that_is_too_new_is_called_so_under_any_path(
    fake, loadable, model, ir, opset, words
):
    newer = onnx.load(model(NEGATE))
    newer.ir_version, newer.opset_import[0].version = ir, opset
    path = Path(*["folder" * 30] * 8, "new.onnx")
    path.parent.mkdir(parents=True)
    onnx.save(newer, path)
    message = fake.refusal(loadable([X], [Y]), f"onnx={path}")
    assert "new.onnx is too new for ONNX Runtime 1." in message
    assert words in message
    assert "--onnxruntime" in message


def test_a_shape_that_changes_fails_the_task(fake, loadable, model):
    model("""(float[1,2,3,5] x) => (float[n] y) <float zero = {0}, int64[1] all = {-1}> {
        flat = Reshape(x, all)
        kept = Equal(flat, zero)
        y = Compress(flat, kept)
    }""")
    net = loadable([X], ["y':fp16:dla_linear:1x1x1x30"])
    network = fake.load(net, "onnx=net.onnx")
    with pytest.raises(fake.Refused, match='task-failed.*"y" is 15, not 1x1x1x30'):
        network.run(np.arange(30, dtype=np.float32) % 2)


def test_synth_refuses_a_batch_that_an_output_does_not_declare(model, tmp_path):
    path = model("(float[n,3,4,5] x) => (float[1,3,4,5] y) { y = Relu(x) }")
    synth = [TOOL, "synth", "--onnx", path, "-o", tmp_path / "net.dla", "--batch"]
    assert subprocess.run([*synth, "1"], capture_output=True).returncode == 0
    done = subprocess.run([*synth, "2"], capture_output=True, text=True)
    assert done.returncode != 0
    assert 'declares its output "y" as 1x3x4x5, but gives 2x3x4x5' in done.stderr
