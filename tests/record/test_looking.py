"""`inspect`, `extract` and `compare`, on sound recordings and on others."""

import json
import os
import pty
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from mcap.writer import Writer
from PIL import Image


def save_model(bench, body, shape="1,1,2,64"):
    if not (bench.tool.parents[1] / "stubs/formats/onnx/libonnxruntime.so.1").exists():
        pytest.skip("the build has no ONNX Runtime; run scripts/get-onnxruntime, then reconfigure")
    graph = f"g (float[{shape}] x) => (float[{shape}] y) {{ {body} }}"
    text = '<ir_version: 9, opset_import: ["": 17]> ' + graph
    onnx.save(onnx.parser.parse_model(text), "m.onnx")


def test_inspect_lists_it(bench):
    bench.record(bench.frames(4), "hybrid two-cores", "--fail task@4:DlaErrEngineTimeout", status=7)
    text = bench("inspect", "a.mcap").stdout.decode()
    for words in [
        "1 loadable and 4 tasks",
        "over the fakes",
        "2 on DLA 0 and 2 on DLA 1",
        "the first is task 4",
        'input 0 "x"',
    ]:
        assert words in text
    listed = json.loads(bench("inspect", "--json", "a.mcap").stdout)
    loadable = json.loads(bench("inspect", "--json", "net.dla").stdout)
    assert sorted(listed["tasks"], key=lambda task: task["task"]) == bench.read().tasks
    assert listed["loadables"][0]["outputs"] == loadable["outputs"]


def test_extract_gives_arrays_and_what_the_dla_saw(bench):
    bench.synth("int8:dla_hwc4:1x3x150x160", "int8:dla_linear:1x1x1x64")
    pixels = np.random.default_rng(0).integers(0, 86, (150, 160, 4), np.int8)
    bench.record([bytes(bench.size), pixels.tobytes()])
    bench("extract", "a.mcap", "-o", "out/deep", "--scale", "x:0.5", "--tasks", "2")
    names = [
        "loadable0.dla",
        "task000002-input0.npy",
        "task000002-input0.png",
        "task000002-output0.npy",
    ]
    assert sorted(os.listdir("out/deep")) == names
    assert {os.stat(f"out/deep/{name}").st_mode & 0o777 for name in names} == {0o600}
    colours = pixels[:, :, :3]
    assert np.array_equal(np.load(f"out/deep/{names[1]}"), colours.transpose(2, 0, 1)[None] / 2)
    assert np.array_equal(Image.open(f"out/deep/{names[2]}"), colours.astype(int) * 3)
    assert np.load(f"out/deep/{names[3]}").dtype == np.int8
    Image.open(f"out/deep/{names[2]}").verify()


def test_a_grey_batch_is_one_picture(bench):
    bench.synth("fp16:dla_linear:2x1x3x32")
    bench.record([np.float16(np.repeat([-1, 1], 96)).tobytes()])
    bench("extract", "a.mcap", "-o", ".")
    assert (
        np.asarray(Image.open("task000001-input0.png")).tolist()
        == [[0] * 32] * 3 + [[255] * 32] * 3
    )


def test_compare_names_the_error_and_the_worst_task(bench):
    bench.synth("fp16:dla_linear:1x1x2x64")
    frames = np.ones((3, 2, 64), np.float16)
    frames[1, 1, 7], frames[2, 0, 0] = -3, -0.5
    bench.record([frame.tobytes() for frame in frames])
    save_model(bench, "y = Relu(x)")
    text = bench("compare", "a.mcap", "--onnx", "m.onnx", status=3).stdout.decode()
    assert f"error: mean {3.5 / 384:g}, largest 3" in text
    assert "MISMATCH: 2 of 384 values, in 2 tasks" in text
    assert "the worst is task 2: at [0, 0, 1, 7] it has -3, and the model 0" in text
    bench("compare", "a.mcap", "--onnx", "m.onnx", "--atol", "3")
    bench("compare", "a.mcap", "--onnx", "m.onnx", "--tasks", "1")


def test_compare_allows_an_int8_output_its_rounding(bench):
    bench.synth("int8:dla_linear:1x1x2x64")
    save_model(bench, "y = Tanh(x)")
    scales = ["--scale", "x:0.02", "--scale", "y:0.01"]
    bench.record(bench.frames(3), run=" ".join(["--onnx m.onnx", *scales]))
    assert (
        b"every value is within --atol 0.005"
        in bench("compare", "a.mcap", "--onnx", "m.onnx", *scales).stdout
    )
    assert "has no scale" in bench("compare", "a.mcap", "--onnx", "m.onnx", status=1).said
    assert (
        "names no tensor"
        in bench("compare", "a.mcap", "--onnx", "m.onnx", *scales, "--scale", "z:1", status=1).said
    )


def test_compare_with_another_model_is_no_pass(bench):
    bench.record(bench.frames(1))
    save_model(bench, "y = Relu(x)", "1,9,9,9")
    assert "no task was compared" in bench("compare", "a.mcap", "--onnx", "m.onnx", status=1).said


def test_a_long_file_needs_little_memory_and_shows_progress(bench):
    """The one task is repeated with holes for its tensors, so the file takes no room."""
    bench.synth("int8:dla_linear:1x2x1024x1024")
    bench.record([bytes(bench.size)])
    whole = Path("a.mcap").read_bytes()
    first = whole.index(bytes(bench.size)) - 31
    first = whole.rindex(b"\x05" + (bench.size + 22).to_bytes(8, "little"), 0, first + 64)
    second, last = first + 31 + bench.size, first + 2 * (31 + bench.size)
    end = last + 9 + int.from_bytes(whole[last + 1 : last + 9], "little")
    with open("a.mcap", "wb") as file:
        file.write(whole[:first])
        for _ in range(2560):
            for head in first, second:
                file.write(whole[head : head + 31])
                file.seek(bench.size, os.SEEK_CUR)
            file.write(whole[last:end])
        file.write(whole[end:])

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))

    assert os.path.getsize("a.mcap") > 10 << 30
    assert b"2560 tasks" in bench("inspect", "a.mcap", preexec_fn=limit).stdout
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [bench.tool, "extract", "a.mcap", "-o", "out"], stderr=theirs, preexec_fn=limit
    ) as process:
        os.close(theirs)
        assert b" of 10240 MiB\r" in os.read(ours, 100)
        process.kill()


# ---- Files that are not whole recordings ----


def test_a_file_that_is_cut_anywhere_opens_with_its_whole_tasks(bench):
    bench.synth("int8:dla_linear:1x1x1x64")
    bench.record(bench.frames(3))
    whole, counts = Path("a.mcap").read_bytes(), []
    for size in range(60, len(whole) - 8, 23):
        Path("cut.mcap").write_bytes(whole[:size])
        listed = json.loads(bench("inspect", "--json", "cut.mcap").stdout)
        counts.append(len(listed["tasks"]))
        assert listed["tasks"] == bench.read().tasks[: counts[-1]]
    assert counts == sorted(counts)
    assert set(counts) == {0, 1, 2, 3}


def foreign(profile):
    with open("a.mcap", "wb") as file:
        writer = Writer(file)
        writer.start(profile)
        writer.add_message(writer.register_channel("/camera", "raw", 0), 1, b"picture", 1)
        writer.finish()


def patch(old, new):
    Path("a.mcap").write_bytes(Path("a.mcap").read_bytes().replace(old, new, 1))


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda: foreign("ros2"), "another program's"),
        (lambda: foreign("x-dlashim-1"), "into chunks"),
        (lambda: patch(b"x-dlashim-1", b"x-dlashim-2"), "later format"),
        (lambda: patch(b'"loadable": 0', b'"loadable": 7'), "damaged at byte"),
        (lambda: patch(b"\x05\x16\x02\0\0", b"\x05\x16\x02\0\1"), "damaged at byte"),
        (lambda: os.replace("net.dla", "a.mcap"), "it is a DLA loadable"),
        (lambda: Path("a.mcap").write_text(""), "it is empty"),
        (lambda: os.remove("a.mcap"), "No such file"),
    ],
)
def test_a_wrong_file_is_named(bench, spoil, words):
    bench.record(bench.frames(2))
    spoil()
    bench.synth("int8:dla_linear:1x2x4x64")
    assert words in bench("extract", "a.mcap", "-o", "out", status=1).said
    assert words in bench.replay(bench.frames(2), status=1).said
