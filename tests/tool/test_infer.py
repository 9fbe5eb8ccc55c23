import os
from pathlib import Path

import numpy as np
import onnx
import pytest

VALUES = np.arange(60).reshape(1, 3, 4, 5)
MODES = ["hybrid", "standalone"]


def mirror(tool, form="fp16:chw16", shape="1x3x4x5"):
    """With outputs=echo, its output is its input."""
    return tool.synth(f"in':{form}:{shape}", f"out':{form}:{shape}")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("form", ["fp16:dla_linear", "fp16:chw16", "int8:dla_hwc4", "int8:chw32"])
def test_npy_f32_and_raw_files(tool, layout, mode, form):
    dense = np.random.default_rng(2).normal(size=(2, 3, 4, 5)).astype(np.float32)
    raw, values = layout(dense, *form.split(":"), 0.03125)
    np.save("in.npy", dense)
    dense.tofile("in.f32")
    Path("in.bin").write_bytes(raw)
    Path("cache").write_bytes(b"\xef\xbb\xbfTRT-1\r\nin: 3D000000\r\nout: 3f800000\r\n")
    words = [mirror(tool, form, "2x3x4x5"), "--mode", mode, "--scale=out:0.03125", "--scales=cache"]
    for source, target in [("npy", "bin"), ("f32", "npy"), ("bin", "f32")]:
        files = [f"--input=in.{source}", f"--output=out.{target}", f"--reference=in.{source}"]
        result = tool.infer(*words, *files)
        assert f"in {mode} mode" in result.stdout
        assert [line.split()[1] for line in result.stderr.splitlines()] == ["note"]
    assert Path("out.bin").read_bytes() == raw
    assert Path("out.f32").read_bytes() == values.tobytes()
    np.testing.assert_array_equal(np.load("out.npy"), values, strict=True)


@pytest.mark.parametrize(("form", "most"), [("int8:chw32", 1.27), ("fp16:chw16", 65504)])
def test_values_that_a_tensor_cannot_hold_are_counted(tool, form, most):
    words = [mirror(tool, form), "--scale=in:0.01", "--input=in.npy"]
    np.save("in.npy", VALUES / 59 * most)
    assert "out-of-range" not in tool.infer(*words).stderr
    np.save("in.npy", np.where(VALUES < 7, 2 * most, 0))
    assert "note [out-of-range] in.npy: 7 of 60 values" in tool.infer(*words).stderr


@pytest.mark.parametrize("kind", "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1".split())
def test_every_way_that_numpy_saves(tool, kind):
    net = mirror(tool)
    for ends, order, version in [("<", "C", 1), (">", "F", 2), ("<", "F", 3), (">", "C", 1)]:
        array = (VALUES - 30 * (kind[0] != "u")).astype(ends + kind, order=order)
        with open("in.npy", "wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
        tool.infer(net, "--input", "in.npy", "--output", "out.npy")
        np.testing.assert_array_equal(np.load("out.npy"), array)


@pytest.mark.parametrize("shape", [(3, 4, 5), (60,), (1, 1, 3, 4, 5), (3, 4, 5, 1)])
def test_dimensions_of_one_do_not_matter(tool, shape):
    np.save("in.npy", VALUES.reshape(shape))
    tool.infer(mirror(tool), "--input", "in.npy", "--output", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), VALUES)


def test_int8_arrays_are_stored_values(tool):
    net = mirror(tool, "int8:chw32")
    np.save("in.npy", VALUES.astype(np.int8))
    assert "stored integers" in tool.infer(net, "--input=in.npy", "--output=out.npy").stdout
    np.testing.assert_array_equal(np.load("out.npy"), VALUES.astype(np.int8), strict=True)
    scales = ["--scale=in:4", "--scale=out:0.5"]
    tool.infer(net, "--input=in.npy", "--output=out.npy", "--reference=in.npy", *scales)
    np.testing.assert_array_equal(np.load("out.npy"), VALUES / 2)
    np.save("in.npy", VALUES.astype(np.float32))
    assert "--scales with a cache" in tool.infer(net, "--input=in.npy", status=1).stderr
    assert "--scales with a cache" in tool.infer(net, "--output=out.f32", status=1).stderr


def test_a_later_cache_wins(tool):
    np.save("in.npy", VALUES.astype(np.int8))
    Path("one").write_text("1\nout: 3f800000\n")
    Path("two").write_text("TRT-5105-EntropyCalibration2\nout: 40000000\n")
    words = [mirror(tool, "int8:chw32"), "--input=in.npy", "--output=out.npy"]
    tool.infer(*words, "--scales=one", "--scales=two")
    np.testing.assert_array_equal(np.load("out.npy"), 2 * VALUES)


def test_a_bad_scale_matters_only_where_it_is_used(tool):
    np.save("in.npy", VALUES.astype(np.float32))
    Path("cache").write_text("in: 0\nout: 7fc00000\n")
    words = [mirror(tool, "int8:chw32"), "--scales=cache"]
    assert "its scale in the cache is bad" in tool.infer(*words, "--output=out.bin").stdout
    tool.infer(*words, "--input=in.npy", "--scale=in:1")
    assert "line 1" in tool.infer(*words, "--input=in.npy", status=1).stderr
    assert "line 2" in tool.infer(*words, "--output=out.npy", status=1).stderr


@pytest.mark.parametrize("file", ["shaped.npy", "flat.npy", "in.f32"])
def test_a_file_may_leave_out_an_images_padding_channel(tool, file):
    np.save("shaped.npy", VALUES)
    np.save("flat.npy", VALUES.ravel())
    VALUES.astype(np.float32).tofile("in.f32")
    net = mirror(tool, "fp16:dla_hwc4", "1x4x4x5")
    assert "1x4x4x5" in tool.infer(net, "--input", file, "--output=out.npy").stdout
    np.testing.assert_array_equal(np.load("out.npy")[:, :3], VALUES)
    tool.infer(net, "--input", file, "--reference", file)
    tool.infer(mirror(tool, "fp16:chw16", "1x4x4x5"), "--input", file, status=1)


@pytest.mark.usefixtures("onnxruntime")
@pytest.mark.parametrize("mode", ["Hybrid", "STANDALONE"])
def test_a_model_needs_no_run_around_it(tool, mode):
    text = "net (float[1,3,4,5] x) => (float[1,3,4,5] y) { y = Neg(x) }"
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> ' + text)
    onnx.save(model, 'a, "b".onnx')
    np.save("in.npy", VALUES / 2)
    np.save("out.npy", -VALUES / 2)
    Path("cache").write_text("x: 3f000000\n")
    net = tool.synth("x:int8:chw32:1x3x4x5", "y:int8:dla_linear:1x3x4x5")
    words = ["infer", net, "--scales=cache", "--onnx", 'a, "b".onnx', "--scale=y:0.25"]
    words += ["--mode", mode, "--input=in.npy", "--reference=out.npy"]
    for around in [], ["run", "--strict", "--", tool.path]:
        assert "the largest difference is 0\n" in tool(*around, *words).stdout


def test_by_name_and_by_order(tool):
    form = "fp16:chw16:1x3x4x5"
    net = tool.synth(f"a':{form} b=c:{form}", f"x:{form} y:{form}")
    np.save("one.npy", VALUES)
    np.save("t=2.npy", -VALUES)
    for inputs, sign in [
        (["one.npy", "t=2.npy"], 1),
        (["b=c=one.npy", "a=t=2.npy"], -1),
        (["one.npy", "a'=t=2.npy"], -1),
    ]:
        tool.infer(net, *[f"--input={value}" for value in inputs], "--output", "y=y.npy")
        np.testing.assert_array_equal(np.load("y.npy"), sign * VALUES)
    assert '"b=c" has no file' in tool.infer(net, "--input=one.npy", status=1).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--input hwc.npy", '1x4x5x3, but "in\'" has 1x3x4x5; transpose'),
        ("--input short.bin", 'has 5 bytes, but the buffer of "in\'" has 640'),
        ("--input short.f32", 'has 5 bytes, but "in\'" as dense floats has 240'),
        ("--input short.npy", "not a .npy file"),
        ("--input many.npz", ".npz archive"),
        ("--input lfs.npy", "git lfs pull"),
        ("--input lfs.f32", "git lfs pull"),
        ("--reference lfs.bin", "git lfs pull"),
        ("--scales lfs.bin", "git lfs pull"),
        ("--input picture.jpg", "a PNG or JPEG picture; give values as .npy"),
        ("--input absent.npy", "No such file"),
        ("--input /dev/zero", "over the limit"),
        ("--input typo=in.npy", 'one of "in\'"'),
        ("--input in.npy --input in.npy", "one too many"),
        ("--input in=in.npy --input in=in.npy", "twice"),
        ("--input in.npy --output ./in.npy", "would overwrite"),
        ("--output net.dla", "would overwrite"),
        ("--output no/out.npy", "cannot write"),
        ("--scale typo:1", 'one of "in\'", "out\'"'),
        ("--scales short.bin", "line 1"),
        ("--engine 2", "cannot open the DLA"),
    ],
)
def test_mistakes_are_named(tool, words, cause):
    np.save("in.npy", VALUES)
    np.save("hwc.npy", VALUES.transpose(0, 2, 3, 1))
    np.savez("many.npz", VALUES)
    for suffix in ["bin", "f32", "npy"]:
        Path(f"short.{suffix}").write_text("short")
        Path(f"lfs.{suffix}").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    Path("picture.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    assert cause in tool.infer(mirror(tool), *words.split(), status=1).stderr


def test_summary_and_tolerances(tool):
    values = VALUES.astype(np.float32)
    values.flat[:2] = [np.nan, np.inf]
    np.save("in.npy", values)
    words = [mirror(tool), "--input=in.npy", "--reference=ref.npy"]
    values[0, 1, 2, 3] += 0.5
    np.save("ref.npy", values)
    text = tool.infer(*words, status=3).stdout
    assert "min 2, mean 30.5, max 59 at [0, 2, 3, 4]; 2 of 60 are NaN or infinite" in text
    assert "1 of 60 values" in text
    assert "at [0, 1, 2, 3], is 33 and should be 33.5" in text
    tool.infer(*words, "--atol=0.49", "--rtol=0", status=3)
    tool.infer(*words, "--atol=0.5", "--rtol=0")
    tool.infer(*words, "--atol=0", "--rtol=0.015")
    for index, wrong in [(0, 1), (1, -np.inf), (2, np.nan), (2, np.inf)]:
        reference = values.copy()
        reference.flat[index] = wrong
        np.save("ref.npy", reference)
        tool.infer(*words, "--atol=1e9", status=3)


def test_recorded_frames_play_back(tool):
    net = tool.synth("a:fp16:chw16:1x3x4x5", "x:fp16:chw16:1x3x4x5 y:int8:chw32:1x1x1x1")
    np.save("in.npy", VALUES)
    tool.infer(net, "--input=in.npy", "--output-dir=a/b", "--repeat=2")
    tool.infer(net, "--output-dir=a/b", "--first-frame=2")
    assert sorted(os.listdir("a/b")) == [f"frame{n}-output{i}.bin" for n in "012" for i in "01"]
    tool.infer(net, "--reference=in.npy", "--repeat=2", fake="files=a/b")
    tool.infer(net, "--reference=in.npy", "--repeat=3", fake="files=a/b", status=3)


def test_long_runs_show_progress(tool):
    result = tool.infer(mirror(tool), "--repeat=3", "--engine=1", fake="latency=550ms")
    assert "2 of 3 runs" in result.stderr
    assert "3 runs in hybrid mode on engine 1: min " in result.stdout


@pytest.mark.parametrize("mode", MODES)
def test_a_failed_task_writes_nothing(tool, mode):
    words = [mirror(tool), "--mode", mode, "--repeat=3", "--output=out.npy"]
    result = tool.infer(*words, fake="fail=task@2:DlaErrEngineTimeout", status=1)
    assert "run 2 of 3 failed" in result.stderr
    assert not Path("out.npy").exists()


def test_with_no_backend_it_points_to_the_fake(tool):
    result = tool("infer", mirror(tool), env={"DLASHIM_BACKEND": "/none.so"}, status=1)
    assert "dlashim run -- dlashim infer" in result.stderr


def test_an_unknown_layout_works_raw(tool, loadables):
    net = loadables / "nvdla-sw/PDP_L0_0_fbuf"
    assert "layout is unknown" in tool.infer(net, "--output=out.bin").stdout
    assert "byte for byte" in tool.infer(net, "--reference=out.bin").stdout
    assert "use a raw buffer" in tool.infer(net, "--output=out.npy", status=1).stderr


@pytest.mark.usefixtures("onnxruntime")
def test_a_real_loadable_meets_its_reference_and_no_other(tool, loadables):
    name = loadables / "orin/roi-2025-06"
    words = ["run", "--strict", f"--onnx={name}.onnx", "--", tool.path, "infer", f"{name}.engine"]
    tool(*words, f"--input={name}.a.in.bin", f"--reference={name}.a.ref.f32")
    tool(*words, f"--input={name}.a.in.bin", f"--reference={name}.b.ref.f32", status=3)


def test_nan_is_refused_for_an_integer_tensor(tool):
    np.save("in.npy", np.where(VALUES == 7, np.nan, VALUES))
    net = mirror(tool, "int8:dla_linear")
    result = tool.infer(net, "--input", "in.npy", "--scale", "in:1", status=1)
    assert "1 of 60 values are NaN" in result.stderr
    tool.infer(mirror(tool), "--input", "in.npy")
