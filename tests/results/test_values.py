"""The checks on values at a task's boundary, and the scales that a model carries."""

import json
import re

import numpy as np
import pytest


@pytest.fixture
def run(tool, tmp_path):
    def submit(net, *frames, words=(), status=0):
        """Runs a task for each raw buffer, and returns the findings and the summary's tensors."""
        (tmp_path / "frames").write_bytes(b"".join(frames))
        program = [tool.build / "tests/results/feed", net.path, "frames"]
        tool("run", "--strict", "--summary", "s.json", *words, "--", *program, status=status)
        summary = json.loads((tmp_path / "s.json").read_text())
        return summary["findings"], {tensor["name"]: tensor for tensor in summary["tensors"]}

    return submit


def kinds(findings):
    return [(finding["id"], finding["level"]) for finding in findings]


# ---- NaN and infinity ----

HALVES = ["dla_linear:2x3x5x70", "dla_hwc4:1x3x5x70", "chw16:1x19x3x9"]


@pytest.mark.parametrize("layout", HALVES)
def test_values_that_are_not_finite_are_counted(run, loadable, layout):
    net = loadable([f"x:fp16:{layout}"], ["y:fp16:chw16:1x1x1x1"])
    x = net.inputs[0]
    values = x.random()
    values.flat[[0, 200, -1]] = np.nan, np.inf, -np.inf
    findings, _ = run(net, x.pack(x.random()), x.pack(values), x.pack(values), status=1)
    assert kinds(findings) == [("bad-input", "warning")]
    assert (
        f'task 2\'s input "x" has NaN or infinity in 3 of its {values.size}' in findings[0]["text"]
    )


@pytest.mark.parametrize("layout", HALVES)
def test_padding_and_the_largest_value_are_no_fault(run, loadable, layout):
    net = loadable([f"x:fp16:{layout}"], ["y:fp16:chw16:1x1x1x1"])
    halves = np.frombuffer(net.inputs[0].pack(np.full(net.inputs[0].shape, -65504)), np.float16)
    assert run(net, np.where(halves == 0, np.float16("nan"), halves).tobytes())[0] == []


def test_poison_is_called_an_unfinished_output(run, loadable):
    net = loadable(["x:fp16:chw16:1x16x1x1"], ["y:fp16:chw16:1x1x1x1"])
    assert "unfinished output" in run(net, b"\x7f" * 32, status=1)[0][0]["text"]


# ---- Clipping ----

COPY = "(float[1,1,1,200] x) => (float[1,1,1,200] y) { y = Mul(x, gain) }"


@pytest.mark.parametrize(
    "kind, gain, words", [("int8", 200, ["--scale", "y:0.5"]), ("fp16", 1e5, [])]
)
@pytest.mark.parametrize("count, level", [(2, None), (3, "note"), (100, "note"), (101, "warning")])
def test_clipping_is_told_by_its_share(run, loadable, model, kind, gain, words, count, level):
    net = loadable(["x:fp16:dla_linear:1x1x1x200"], [f"y:{kind}:dla_linear:1x1x1x200"])
    frame = net.inputs[0].pack(np.where(np.arange(200) < count, -1.0, 0.25))
    words = ["--onnx", model(COPY, weights={"gain": np.float32(gain)}), *words]
    findings, tensors = run(net, frame, frame, words=words, status=int(level == "warning"))
    assert kinds(findings) == ([("clipped-output", level)] if level else [])
    assert tensors["y"]["clipped"] == count / 200
    for finding in findings:
        assert f"{count} of its 200 values" in finding["text"]
        assert f"as much as {-gain:g}" in finding["text"]
        assert ("0.5, from --scale" in finding["text"]) == (kind == "int8")


def test_a_note_on_clipping_does_not_use_up_the_warning(run, loadable, model, tmp_path):
    net = loadable(["x:fp16:dla_linear:1x1x1x200"], ["y:int8:dla_linear:1x1x1x200"])
    frames = [net.inputs[0].pack(np.float32(np.arange(200) < count)) for count in (10, 150)]
    (tmp_path / "cache").write_text("TRT-8600\ny: 3f800000\n")
    words = ["--onnx", model(COPY, weights={"gain": np.float32(640)}), "--scales", "cache"]
    findings, _ = run(net, *frames, words=words, status=1)
    assert [level for _, level in kinds(findings)] == ["note", "warning"]
    assert re.search("from line 2 of .*cache", findings[1]["text"])


# ---- A model's own scales ----

QDQ = """(float[1,32,4,4] x) => (float[1,32,4,4] y) {
    moved = Identity(x)
    q = QuantizeLinear(moved, first, zero)
    d = DequantizeLinear(q, first, zero)
    r = Relu(d)
    q2 = QuantizeLinear(r, last, zero)
    y = DequantizeLinear(q2, last, zero)
}"""
SCALES = {"first": np.float32(0.05), "last": np.float32(0.1)}


@pytest.fixture
def quantised(loadable):
    return loadable([("x:int8:chw32:1x32x4x4", 0.05)], [("y:int8:chw32:1x32x4x4", 0.1)])


def test_the_fake_and_infer_take_the_models_scales(quantised, model, tool, tmp_path):
    path = model(QDQ, weights=SCALES | {"zero": np.int8(0)})
    x = np.float32(np.arange(512).reshape(1, 32, 4, 4) % 60 - 20) / 10
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", np.maximum(x, 0))
    infer = ["infer", quantised.path, "--input", "x.npy", "--reference", "y.npy"]
    assert "matches" in tool(*infer, "--onnx", path).stdout
    beneath = ["run", "--strict", "--onnx", path, "--", tool.build / "tools/dlashim"]
    assert "matches" in tool(*beneath, *infer, "--scales", path).stdout


@pytest.mark.parametrize("zero", [np.int8(3), np.uint8(0)])
def test_a_scale_that_no_dla_could_use_is_not_taken(quantised, model, tool, zero):
    path = model(QDQ, weights=SCALES | {"zero": zero})
    assert "has no scale" in tool("infer", quantised.path, "--onnx", path, status=1).stderr


@pytest.mark.parametrize("scale, conflicts", [(0.0502, False), (0.0503, True), (0.0497, True)])
def test_a_given_scale_is_held_to_the_models(run, quantised, model, scale, conflicts):
    words = ["--onnx", model(QDQ, weights=SCALES | {"zero": np.int8(0)}), "--scale", f"x:{scale}"]
    findings, tensors = run(quantised, bytes(512), words=words, status=int(conflicts))
    assert kinds(findings) == [("scale-conflict", "warning")] * conflicts
    assert tensors["x"]["scale"] == pytest.approx(scale)


# ---- Guesses about pictures ----

SHAPE = (3, 60, 70)


def picture(seed=0):
    """Waves and grain, from 0 to 1, with other colours in each channel."""
    rng = np.random.default_rng(seed)
    c, y, x = np.indices(SHAPE)
    waves = np.sin(x / 3 + 2 * c + seed) * np.cos(y / 9 + c)
    return 0.5 + 0.3 * waves + rng.uniform(-0.01, 0.01, SHAPE)


@pytest.fixture(params=["dla_linear", "dla_hwc4", "chw32"])
def camera(request, loadable):
    return loadable([f"x:int8:{request.param}:1x3x60x70"], ["y:fp16:chw16:1x1x1x1"])


def test_sound_pictures_and_warm_ups_draw_nothing(run, camera):
    pack, sound = camera.inputs[0].pack, picture() * 127
    noise = np.random.default_rng(0).integers(-128, 128, SHAPE)
    for first in [sound, sound - 64, sound * 0, sound / 60, sound * 9, sound * 0 + 127, noise]:
        assert run(camera, pack(first), pack(sound))[0] == []
    assert run(camera, pack(sound * 0), pack(sound * 0 + 1))[0] == []


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda p: p * 2, "never divided by the scale"),
        (lambda p: p * 255 * 127, "at a limit"),
        (lambda p: np.uint8(p * 255).view(np.int8), "unsigned pixels"),
    ],
)
def test_wrong_values_draw_one_note(run, camera, spoil, words):
    pack = camera.inputs[0].pack
    findings, _ = run(camera, pack(np.zeros(SHAPE)), *(pack(spoil(picture(i))) for i in range(5)))
    assert kinds(findings) == [("odd-input", "note")]
    assert words in findings[0]["text"]
    assert findings[0]["stacks"][0]["frames"][0]["file"].endswith("feed.c")


def test_one_late_sound_frame_clears_the_limits(run, camera):
    pack = camera.inputs[0].pack
    assert run(camera, *[pack(picture() * 9999)] * 9, pack(picture() * 127))[0] == []


@pytest.mark.parametrize(
    "layout, arrange, words",
    [
        ("dla_linear", lambda p: p, "without their padding"),
        ("dla_linear", lambda p: p.transpose(1, 2, 0), "packed pixels"),
        ("dla_hwc4", lambda p: p.transpose(1, 2, 0), "packed pixels"),
        ("dla_hwc4", lambda p: p, "a plane for each channel"),
    ],
)
def test_a_wrong_layout_is_named(run, loadable, layout, arrange, words):
    net = loadable([f"x:int8:{layout}:1x3x60x70"], ["y:fp16:chw16:1x1x1x1"])
    # The rest is filled too, or the exact check on dense inputs would speak first.
    frame = np.resize(np.int8(arrange(picture() * 127)).ravel(), net.inputs[0].size)
    findings, _ = run(net, frame.tobytes())
    assert kinds(findings) == [("odd-input", "note")]
    assert words in findings[0]["text"]


# ---- The summary ----


@pytest.mark.parametrize("spec", [*(f"fp16:{each}" for each in HALVES), "int8:chw32:1x40x3x3"])
def test_the_summary_has_each_tensors_range(run, loadable, spec):
    net = loadable([f"x:{spec}"], [f"y:{spec}"])
    x = net.inputs[0]
    frames = [x.pack(np.random.default_rng(i).uniform(3, 90 * i, x.shape)) for i in (1, 2)]
    values = np.array([x.unpack(frame) for frame in frames])
    _, tensors = run(net, *frames, words=["--outputs", "echo"])
    for tensor in tensors["x"], tensors["y"]:
        assert [tensor["min"], tensor["max"]] == pytest.approx([values.min(), values.max()])
        assert tensor["tasks"] == 2
    at_limit = np.mean(values == 127) if x.type == np.int8 else 0
    assert tensors["x"]["clipped"] == pytest.approx(at_limit)
