"""Files, the callback, and the choice among several sources."""

import ctypes as c
import os
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

TOOL = Path(os.environ["DLASHIM_TEST_BUILD"]) / "tools/dlashim"
X, Y = "x':fp16:dla_linear:1x1x2x32", "y':fp16:dla_linear:1x1x2x32"  # 128 bytes each
SMALL = "z':int8:dla_linear:1x1x1x64"
GRAPH = "(float[1,1,2,32] x) => (float[1,1,2,32] y) { y = %s(x) }"


def write_frames(folder, frames, sizes):
    Path(folder).mkdir()
    for frame in range(frames):
        for output, size in enumerate(sizes):
            data = bytes([1 + 16 * frame + output]) * size
            Path(folder, f"frame{frame}-output{output}.bin").write_bytes(data)


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_frames_wrap_round(fake, loadable, mode):
    write_frames("saved", 3, [128, 64])
    network = fake.load(loadable([X], [Y, SMALL]), "files=saved", mode)
    os.chdir("/")
    for first in [1, 17, 33, 1, 17]:
        assert network.run_raw() == [bytes([first]) * 128, bytes([first + 1]) * 64]


def test_files_that_infer_wrote(fake, loadable):
    net = loadable([X], [Y])
    Path("in.bin").write_bytes(bytes(range(128)))
    command = [TOOL, "run", "--outputs", "echo", "--", TOOL, "infer", net.path]
    subprocess.run([*command, "--input", "in.bin", "--output-dir", "saved"], check=True)
    assert fake.load(net, "files=saved").run_raw() == [bytes(range(128))]


@pytest.mark.parametrize(
    "name, size, words",
    [
        ("frame0-output1.bin", 63, 'frame0-output1.bin has 63 bytes where the output "z\'" has 64'),
        ("frame2-output0.bin", 129, 'has 129 bytes where the output "y\'" has 128'),
        ("frame1-output0.bin", 0, "has 0 bytes"),
        ("frame0-output2.bin", 64, "more outputs than 2"),
        ("frame0-output1.bin", None, "frame0-output1.bin cannot be read"),
        ("frame1-output0.bin", None, "frame1-output0.bin cannot be read"),
        ("frame2-output0.bin", None, "frame2-output0.bin cannot be read"),
        ("frame4-output0.bin", 128, "frame3-output0.bin cannot be read"),
    ],
)
def test_wrong_files_fail_the_load(fake, loadable, name, size, words):
    write_frames("saved", 3, [128, 64])
    if size is None:
        Path("saved", name).unlink()
    else:
        Path("saved", name).write_bytes(bytes(size))
    assert words in fake.refusal(loadable([X], [Y, SMALL]), "files=saved")


def test_a_frame_that_is_still_in_git_lfs(fake, loadable):
    write_frames("saved", 1, [128])
    Path("saved/frame0-output0.bin").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in fake.refusal(loadable([X], [Y]), "files=saved")


@pytest.mark.parametrize("folder", ["absent", ".", "net.dla"])
def test_a_folder_without_frames(fake, loadable, folder):
    assert "no readable frame0-output0.bin" in fake.refusal(loadable([X], [Y]), "files=" + folder)


def test_a_file_that_changes_fails_the_task(fake, loadable):
    write_frames("saved", 1, [128])
    network = fake.load(loadable([X], [Y]), "files=saved")
    Path("saved/frame0-output0.bin").write_bytes(bytes(100))
    with pytest.raises(fake.Refused, match='has 100 bytes where the output "y\'" has 128'):
        network.run_raw()


def test_each_loadable_takes_the_source_that_fits(fake, loadable, model):
    model(GRAPH % "Neg", "first.onnx")
    model((GRAPH % "Abs").replace("y", "other"), "second.onnx")
    write_frames("saved", 1, [64])
    nets = [loadable([X], [y], f"{i}.dla") for i, y in enumerate([Y, "other" + Y[1:], SMALL])]
    first = fake.load(nets[0], "onnx=first.onnx,files=saved,onnx=second.onnx")
    second, third = fake.load(nets[1]), fake.load(nets[2])
    values = nets[0].inputs[0].random()
    assert_array_equal(first.run(values)[0], -values)
    assert_array_equal(second.run(values)[0], abs(values))
    assert third.run_raw() == [b"\1" * 64]

    message = fake.refusal(loadable([X], ["w:fp16:dla_linear:1x1x9x9"]), "")
    for source in ["first.onnx", "saved", "second.onnx"]:
        assert f"{source} does not fit" in message


def test_two_that_fit_need_for(fake, loadable, model):
    model(GRAPH % "Neg", "first.onnx")
    model(GRAPH % "Abs", "second.onnx")
    message = fake.refusal(loadable([X], [Y]), "onnx=first.onnx,onnx=second.onnx")
    assert "both first.onnx and second.onnx fit" in message
    assert "for=LOADABLE" in message


def test_for_goes_by_content(fake, loadable, model):
    model(GRAPH % "Neg", "first.onnx")
    model(GRAPH % "Abs", "second.onnx")
    model(GRAPH % "Relu", "rest.onnx")
    layouts = ["dla_linear", "chw16"]
    a, b = (loadable([X], [Y.replace("dla_linear", f)], f + ".dla") for f in layouts)
    unnamed = loadable([X.replace("dla_linear", "chw16")], [Y])
    Path("copy.dla").write_bytes(a.path.read_bytes())
    values = a.inputs[0].random()
    options = "onnx=first.onnx,for=copy.dla,onnx=second.onnx,for=chw16.dla"
    assert not fake.load(unnamed, options).run(values)[0].any()
    assert fake.said.pop().startswith(b"[unused-option] no for= names the loadable")
    assert_array_equal(fake.load(unnamed, "onnx=rest.onnx").run(values)[0], values.clip(0))
    assert_array_equal(fake.load(a).run(values)[0], -values)
    assert_array_equal(fake.load(b).run(values)[0], abs(values))
    assert b"unused-option" not in b"".join(fake.said)


@pytest.mark.parametrize(
    "options, said",
    [
        ("scales=net.cache", b"scales= has no effect without onnx="),
        ("scale=y:0.5", b"scale= has no effect without onnx="),
        ("files=saved,scale=y:0.5", b"scale= has no effect without onnx="),
        ("for=net.dla", b"for= has no effect without onnx=, files= or replay="),
    ],
)
def test_an_option_that_belongs_to_no_source_is_noted(fake, loadable, options, said):
    write_frames("saved", 1, [128])
    fake.load(loadable([X], [Y]), options)
    notes = [text for text in fake.said if text.startswith(b"[unused-option]")]
    assert len(notes) == 1
    assert said in notes[0]


def test_a_source_that_is_named_for_a_loadable_must_fit(fake, loadable):
    write_frames("fitting", 1, [128])
    write_frames("named", 1, [64])
    options = "files=fitting,files=named,for=net.dla"
    assert "named does not fit" in fake.refusal(loadable([X], [Y]), options)


def test_for_must_name_a_file(fake, loadable):
    write_frames("saved", 1, [128])
    assert "cannot read absent" in fake.refusal(loadable([X], [Y]), "files=saved,for=absent")


def test_for_must_name_a_loadable(fake, loadable, model):
    model(GRAPH % "Neg")
    message = fake.refusal(loadable([X], [Y]), "onnx=net.onnx,for=net.onnx")
    assert "for=net.onnx must name a loadable" in message and "an ONNX model" in message


class Tensor(c.Structure):
    _fields_ = [("descriptor", c.c_char_p), ("bytes", c.c_void_p)]  # a name comes first in it


class Task(c.Structure):
    _fields_ = [
        *((name, c.c_uint64) for name in ["number", "frame"]),
        *((name, c.c_uint32) for name in ["engine", "input_count", "output_count"]),
        *((name, c.POINTER(Tensor)) for name in ["inputs", "outputs"]),
    ]


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_the_callback_wins_until_it_is_removed(fake, loadable, mode):
    seen = []

    @c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(Task))
    def reverse(data, pointer):
        task = pointer.contents
        seen.append((data, task.frame, task.output_count, task.outputs[0].descriptor))
        c.memmove(task.outputs[0].bytes, c.string_at(task.inputs[0].bytes, 128)[::-1], 128)
        return 0

    write_frames("saved", 1, [128])
    network = fake.load(loadable([X], [Y]), "files=saved", mode)
    fake.control.dlashim_fake_set_outputs(reverse, c.c_void_p(7))
    for _ in range(2):
        assert network.run_raw(bytes(range(128))) == [bytes(range(128))[::-1]]
    assert seen == [(7, 0, 1, b"y'"), (7, 1, 1, b"y'")]
    fake.control.dlashim_fake_set_outputs(None, None)
    assert network.run_raw() == [b"\1" * 128]


def test_the_callback_gives_the_status(fake, loadable):
    failing = c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)(lambda *_: 0x40000003)
    fake.control.dlashim_fake_set_outputs(failing, None)
    with pytest.raises(fake.Refused, match=f"status {0x40000003}"):
        fake.load(loadable([X], [Y])).run_raw()
