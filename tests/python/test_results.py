"""What a user's suite does: a model's results, an injected fault and a race."""

import inspect
import sys

import numpy as np
import pytest

import dlashim

WEIGHTS = np.random.default_rng(1).uniform(-1, 1, (20, 3, 1, 1)).astype(np.float32)
FRAME = np.random.default_rng(2).uniform(-1, 1, (1, 3, 6, 10)).astype(np.float32)
EXPECTED = np.einsum("oc,nchw->nohw", WEIGHTS[:, :, 0, 0], FRAME)
SCALES = {"images": 1 / 127, "scores": 3 / 127}


def message(*fields):
    """Protobuf, from pairs of a field's number and its value, so that no ONNX package is needed."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n % 128 + 128]) + varint(n // 128)

    return b"".join(
        varint(field << 3) + varint(value)
        if isinstance(value, int)
        else varint(field << 3 | 2) + varint(len(value)) + value
        for field, value in fields
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    def tensor(name, shape):
        dimensions = message(*((1, message((1, size))) for size in shape))
        return message((1, name), (2, message((1, message((1, 1), (2, dimensions))))))

    weights = message(*((1, n) for n in WEIGHTS.shape), (2, 1), (8, b"w"), (9, WEIGHTS.tobytes()))
    graph = message(
        (1, message((1, b"images"), (1, b"w"), (2, b"scores"), (4, b"Conv"))),
        (2, b"net"),
        (5, weights),
        (11, tensor(b"images", FRAME.shape)),
        (12, tensor(b"scores", EXPECTED.shape)),
    )
    path = tmp_path_factory.mktemp("model") / 'a, "quoted" net.onnx'
    path.write_bytes(message((1, 8), (7, graph), (8, message((2, 13)))))
    return path


@pytest.fixture(scope="module")
def fp16(synth):
    return synth("--input=images:fp16:dla_hwc4:1x3x6x10", "--output=scores:fp16:chw16:1x20x6x10")


@pytest.fixture(scope="module")
def int8(synth):
    return synth("--input=images:int8:dla_hwc4:1x3x6x10", "--output=scores:int8:chw32:1x20x6x10")


@pytest.mark.parametrize("complete", ["eager", "lazy"])
def test_a_models_results(dla, model, fp16, mode, complete):
    dla.configure(onnx=model, complete=complete)
    with dlashim.Device(0, mode=mode) as device, device.load(fp16) as net:
        for sign in [1, -1]:
            outputs = net.run({"images": sign * FRAME})
            assert list(outputs) == ["scores"]
            assert outputs["scores"].dtype == np.float32
            np.testing.assert_allclose(outputs["scores"], sign * EXPECTED, atol=3e-3)
    assert (dla.tasks_ended(0), dla.live()) == (2, 0)


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-16"])
def test_int8_with_scales(dla, model, int8, mode, encoding, tmp_path):
    scales = SCALES
    if encoding:
        lines = [f"{name}: {np.array(x, '>f4').tobytes().hex()}" for name, x in SCALES.items()]
        scales = tmp_path / "cache"
        scales.write_text("\r\n".join(["TRT-8600", "inner: 0", *lines]), encoding)
    dla.configure(onnx=model, scale=SCALES)
    at_load = dlashim.Device(0, mode).load(int8, scales).run({"images": FRAME})
    at_run = dlashim.Device(0, mode).load(int8).run({"images": FRAME}, scales)
    np.testing.assert_allclose(at_load["scores"], EXPECTED, atol=0.025)
    np.testing.assert_array_equal(at_run["scores"], at_load["scores"])


def test_a_cache_is_read_as_the_command_reads_it(dla, int8, tmp_path):
    cache = tmp_path / "cache"
    cache.write_text("1\ninner: 7fc00000\ninner: -\nimages: 3c000000\n")
    net = dlashim.Device().load(int8, cache)
    assert (net.inputs[0].scale, net.outputs[0].scale) == (1 / 128, None)
    cache.write_text("TRT-8600\nimages: 3c000000\nimages: 3d000000\n")
    with pytest.raises(ValueError, match="line 3 gives .* other than the one that it has"):
        net.run({"images": FRAME}, cache)
    stored = np.zeros(FRAME.shape, np.int8)
    assert not dlashim.Device().load(int8, cache).run({"images": stored})["scores"].any()
    with pytest.raises(TypeError, match=r"\.view\(numpy.int8\)"):
        net.run({"images": stored.view(np.uint8)})
    cache.write_text("TRT-8600\nscores: 0\n")
    with pytest.raises(ValueError, match="line 2 gives .*; correct the line, or give a mapping"):
        net.run({"images": stored}, cache)
    with pytest.raises(FileNotFoundError):
        net.run({"images": FRAME}, tmp_path / "absent")


def test_int8_without_scales_is_the_stored_values(dla, model, int8):
    dla.configure(onnx=model, scale=SCALES)
    net = dlashim.Device().load(int8)
    scores = net.run({"images": np.rint(FRAME * 127).astype(np.int8)})["scores"]
    assert scores.dtype == np.int8
    np.testing.assert_allclose(scores * SCALES["scores"], EXPECTED, atol=0.025)
    with pytest.raises(ValueError, match="'images' is int8, and has no scale"):
        net.run({"images": FRAME})
    with pytest.raises(ValueError, match="no tensor 'image' to scale; use 'images', 'scores'"):
        net.run({"images": FRAME}, {"image": 1.0})
    with pytest.raises(ValueError, match="is an ONNX model"):
        net.run({"images": FRAME}, model)
    for scale in [0, -1, float("nan"), 1e39]:
        with pytest.raises(ValueError, match="the scale of 'images' cannot be"):
            net.run({"images": FRAME}, {"images": scale})


def test_the_command_finds_the_onnxruntime_package(command, run, model, tmp_path):
    run(*command, "synth", "--onnx", model, "-o", "net.dla", VIRTUAL_ENV="", CONDA_PREFIX="")
    FRAME.tofile(tmp_path / "frame.f32")
    infer = [*command, "infer", "net.dla", "--input", "frame.f32"]
    output = run(*command, "run", "--strict", "--onnx", model, "--", *infer, VIRTUAL_ENV="")
    assert "scores" in output


def test_an_injected_fault(dla, fp16, mode):
    net = dlashim.Device(0, mode).load(fp16)
    dla.fail("task", 2, "DlaErrNoMem")
    net.run({"images": FRAME})
    with pytest.raises(dlashim.Error, match="NoMem") as caught:
        net.run({"images": FRAME})
    assert caught.value.status == 0x40000003
    with pytest.raises(dlashim.Error):
        net.run({"images": FRAME})


@pytest.mark.parametrize("complete", ["eager", "lazy"])
def test_a_race(dla, fp16, complete):
    dla.configure(complete=complete)
    device = dlashim.Device(0, "standalone")
    net = device.load(fp16)
    task, output = net.task(), device.allocate(net.outputs[0].size)
    task.bind("images", device.allocate(net.inputs[0].size))
    task.bind("scores", output)
    line = inspect.currentframe().f_lineno
    both_sides = f"the CPU at .*test_results.py:{line + 4} .* test_results.py:{line + 3} writes"
    with dla.expect("race", match=both_sides):
        job = task.submit()
        output.read()
        job.wait()


def test_a_name_may_be_longer_than_a_loadable_keeps(dla, synth):
    source, target = "i" * 90, "o" * 90
    plane = ":int8:dla_linear:1x1x1x64"
    loadable = synth(f"--input={source[:80]}{plane}", f"--output={target[:80]}{plane}")
    dla.configure(outputs="echo")
    net = dlashim.Device().load(loadable, {source: 0.5, target: 2})
    assert net.run({source: np.ones((1, 1, 1, 64))})[target].max() == 4


def test_a_recording_answers_the_fixture(dla, command, run, synth, mode, tmp_path, monkeypatch):
    tensors = ["a:fp16:chw16:1x3x2x2", "b:int8:dla_linear:1x1x2x2"]
    net = synth("--input", *tensors, "--output", "c:fp16:chw16:1x3x2x2", "d:int8:chw32:1x5x1x1")
    inputs = "{'a': numpy.ones((1, 3, 2, 2)), 'b': numpy.full((1, 1, 2, 2), 9, numpy.int8)}"
    script = "import dlashim, numpy; dlashim.activate(outputs='echo')\n"
    script += f"dlashim.Device(1, '{mode}').load('{net}').run({inputs})"
    run(*command, "record", "-o", "a.mcap", "--", sys.executable, "-c", script)
    monkeypatch.chdir(tmp_path)
    dla.configure(replay="a.mcap")
    monkeypatch.chdir("/")
    module, given = dlashim.Device().load(net), eval(inputs, {"numpy": np})
    assert module.run(given)["c"].sum() == 12
    with dla.expect("replay-ended"), pytest.raises(dlashim.Error):
        module.run(given)
