"""The demo's detector finds its ball, and what is committed was made from the present sources."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
DEMO = Path(os.environ["DLASHIM_TEST_SOURCE"]) / "examples/demo"
TOOL = BUILD / "tools/dlashim"
BALL = (174, 104, 245, 175)  # where picture.c paints it


def test_the_committed_files_are_current():
    sources = (DEMO / "kernels.cu").read_bytes() + (DEMO / "detector.h").read_bytes()
    cure = "run examples/demo/regenerate"
    assert hashlib.sha256(sources).hexdigest() in (DEMO / "kernels.ptx").read_text(), cure
    model = onnx.parser.parse_model((DEMO / "detector.onnxtxt").read_text())
    assert onnx.load(DEMO / "detector.onnx") == model, cure


@pytest.fixture
def detect(model, tmp_path):
    source = ["--onnx", DEMO / "detector.onnx"]
    formats = ["--input-format=int8:dla_hwc4", "--output-format=int8:dla_linear"]
    subprocess.run([TOOL, "synth", *source, *formats, "-o", tmp_path / "net.dla"], check=True)

    def run(program, complete):
        command = [TOOL, "run", "--strict", "--fail-on=leak", f"--complete={complete}", *source]
        command += ["--scales", DEMO / "detector.cache", "--"]
        command += [BUILD / "examples/demo" / program, "net.dla"]
        command += [DEMO / "kernels.ptx"] * program.startswith("hybrid") + ["ball.bmp"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("complete", ["eager", "lazy"])
@pytest.mark.parametrize("program", ["hybrid", "standalone"])
def test_the_box_is_around_the_ball(detect, tmp_path, program, complete):
    done = detect(program, complete)
    assert done.returncode == 0, done.stderr
    (closing,) = [line for line in done.stderr.splitlines() if "note [fake]" not in line]
    assert closing.startswith("dlashim run: checked")
    box = [int(number) for number in re.findall(r"\d+", done.stdout)]
    np.testing.assert_allclose(box, BALL, atol=2)
    upwards = np.fromfile(tmp_path / "ball.bmp", np.uint8, offset=54).reshape(240, 320, 3)
    rows, columns = np.nonzero(upwards[::-1].min(axis=2) == 255)
    frame = 5
    assert [columns.min() + frame, rows.min() + frame] == box[:2]
    assert [columns.max() - frame, rows.max() - frame] == box[2:]


@pytest.mark.parametrize("complete", ["eager", "lazy"])
def test_without_the_wait_the_race_is_named_with_its_lines(detect, complete):
    done = detect("hybrid-without-wait", complete)
    assert done.returncode == 1
    (race,) = [line for line in done.stderr.splitlines() if "dlashim: warning [race]" in line]
    source = (DEMO / "hybrid.c").read_text().splitlines()
    lines = [source[int(number) - 1] for number in re.findall(r"hybrid\.c:(\d+)", race)]
    assert any("cuLaunchKernel(shrink" in line for line in lines)
    assert any("cudlaSubmitTask" in line for line in lines)


@pytest.fixture
def whole_demo(model, tmp_path):
    for folder in ["tools", "examples"]:
        (tmp_path / folder).symlink_to(BUILD / folder)
    return subprocess.run([DEMO / "run", tmp_path], capture_output=True, text=True, check=True)


def test_the_demo_finds_the_ball_twice_and_then_only_the_race(whole_demo):
    assert whole_demo.stdout.split("3 of 3")[0].count("found the ball") == 2
    said = set(re.findall(r"^dlashim: (\w+ \[.*?\])", whole_demo.stderr, re.MULTILINE))
    # Without the wait, the task may end before the kernel has begun.
    assert said - {"note [unwritten-input]"} == {"note [fake]", "warning [race]"}


def test_the_readme_shows_the_demos_own_words(whole_demo):
    readme = (DEMO.parents[1] / "README.md").read_text()
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1]
    assert " ".join(shown.split()) in whole_demo.stderr.splitlines()
