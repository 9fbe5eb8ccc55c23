"""`dlashim run --replay`, and the counting of tasks by loadable."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
FAILED = 7


def changed(frame, dtype, index, value):
    values = np.frombuffer(frame, dtype).copy()
    values[index] = value
    return values.tobytes()


@pytest.mark.parametrize("recorded", ["hybrid two-cores", "standalone"])
@pytest.mark.parametrize("replayed", ["hybrid", "standalone two-cores", "closed"])
def test_any_mode_and_engine_gets_the_recorded_outputs(bench, recorded, replayed):
    frames = bench.frames(5)
    bench.record(frames, recorded)
    done = bench.replay(frames, replayed, "--strict --complete lazy")
    assert done.stdout == b"".join(frames)
    assert "was made over the fakes" in done.said


def test_the_race_checks_stay_on(bench):
    frames = [bytes(bench.size)]
    bench.record(frames)
    assert "[race]" in bench.replay(frames, "hybrid racy", status=1).said


@pytest.mark.parametrize(
    "kind, dtype, old, near, far",
    [
        ("int8", np.int8, 10, 11, 12),
        ("int8", np.int8, 0, -1, -2),
        ("fp16", np.float16, 8, 8.0078125, 8.015625),
        ("fp16", np.float16, 0, 0.0009, 0.0012),
    ],
)
def test_each_side_of_the_tolerance(bench, kind, dtype, old, near, far):
    bench.synth(f"{kind}:dla_linear:1x2x4x64")
    place = np.ravel_multi_index((1, 2, 5), (2, 4, 64))
    frame = changed(bytes(bench.size), dtype, place, old)
    bench.record([frame])
    assert bench.replay([changed(frame, dtype, place, near)]).stdout == frame
    said = bench.replay([changed(frame, dtype, place, far)], status=FAILED).said
    assert "error [replay-mismatch] task 1" in said
    assert "against task 1 of /" in said
    assert '"x" differs in 1 of its 512 values, and most at [0, 1, 2, 5]' in said
    assert f"where it is {dtype(far):g} and the recording has {old:g}" in said


@pytest.mark.parametrize(
    "layout, padding", [("dla_linear:1x2x4x60", 62), ("dla_hwc4:1x3x4x16", 3), ("chw32:1x5x2x2", 9)]
)
def test_padding_is_not_compared(bench, layout, padding):
    bench.synth(f"int8:{layout}")
    frame = bytes(bench.size)
    bench.record([frame])
    bench.replay([changed(frame, np.int8, padding, 99)])
    bench.replay([changed(frame, np.int8, 1, 99)], status=FAILED)


@pytest.mark.parametrize("match", ["order", "none"])
def test_it_never_wraps_round(bench, match):
    frames = bench.frames(2)
    bench.record(frames)
    done = bench.replay(frames * 2, run=f"--match {match}", status=FAILED)
    assert done.stdout == b"".join(frames)
    assert "error [replay-ended] task 3" in done.said


def test_matching_by_inputs_takes_any_order_and_nothing_else(bench):
    frames = bench.frames(7)
    bench.record(frames[:6], record="--tasks 2-")
    assert "try --match inputs" in bench.replay(frames, status=FAILED).said
    shuffled = [frames[i] for i in (5, 1, 3, 4, 2)]
    assert bench.replay(shuffled, run="--strict --match inputs").stdout == b"".join(shuffled)
    assert (
        "no recorded task has its inputs"
        in bench.replay(frames[6:], run="--match inputs", status=FAILED).said
    )


def test_matching_nothing_draws_a_note(bench):
    bench.record(bench.frames(2))
    done = bench.replay([bytes(bench.size)] * 2, run="--strict --match none")
    assert done.stdout == b"".join(bench.frames(2))
    assert "nothing before the network is tested" in done.said


def test_a_recorded_failure_comes_again(bench):
    bench.record(bench.frames(2), run="--fail task@2:DlaErrEngineTimeout", status=FAILED)
    assert "the task gave 0x40000006" in bench.replay(bench.frames(2), run="", status=FAILED).said


def test_another_loadable_is_not_answered(bench):
    bench.record(bench.frames(1))
    bench.synth("int8:dla_linear:1x4x2x64")
    assert "holds no loadable with these very bytes" in bench.replay(bench.frames(1), status=1).said


def test_files_count_by_loadable_too(bench):
    frames = bench.frames(4)
    os.mkdir("folder")
    for number, frame in enumerate(frames):
        Path(f"folder/frame{number}-output0.bin").write_bytes(frame)
    done = bench("run", "--files", "folder", "--", *bench.drive(frames, "hybrid two-cores"))
    assert done.stdout == b"".join(frames)


def test_format_1_opens_whole(bench):
    """The file was recorded by 2.0.0, and must never be replaced."""
    shutil.copy(HERE / "format_1.mcap", "a.mcap")
    bench("extract", "a.mcap", "-o", ".")
    os.replace("loadable0.dla", "net.dla")
    frames = [bytes([number]) * 64 for number in (1, 20, 40)]
    done = bench.replay(frames, run="", status=FAILED)
    assert done.stdout == frames[0] + frames[1]
    assert "so did task 3" in done.said
    assert np.load("task000002-output0.npy").tolist() == [[[[20] * 64]]]
    assert [task["engine"] for task in bench.read().tasks] == [0, 1, 0]
