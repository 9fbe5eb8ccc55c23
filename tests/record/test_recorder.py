"""`dlashim record`: what it keeps, what it drops, and that the program does not notice."""

import fcntl
import json
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

MODES = ["hybrid", "standalone", "closed"]
TIMEOUT = 0x40000006


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("run", ["", "--complete lazy", "--races off"])
def test_it_keeps_every_task_whole(bench, mode, run):
    frames, before = bench.frames(6), time.time_ns()
    done = bench.record(frames, f"{mode} two-cores", f"--strict {run}")
    file = bench.read()
    assert done.stdout == b"".join(frames)
    assert file.inputs == file.outputs == frames
    assert file.loadables == [Path("net.dla").read_bytes()]
    assert file.metadata["dlashim.loadable"]["fake"] == "1"
    assert [(t["task"], t["engine"], t["status"]) for t in file.tasks] == [
        (i + 1, i % 2, 0) for i in range(6)
    ]
    assert {task["standalone"] for task in file.tasks} == {mode != "hybrid"}
    assert all(before < task["submitted"] <= task["ended"] < time.time_ns() for task in file.tasks)
    assert os.stat("a.mcap").st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["a.mcap", "frames", "net.dla"]


@pytest.mark.parametrize("mode", MODES)
def test_the_fakes_say_the_same_with_and_without_it(bench, mode):
    def closing_words(done):
        summary = json.loads(Path("s.json").read_text())
        return done.said.splitlines()[-1], summary["engines"], summary["live"], summary["messages"]

    run = "--strict --summary s.json"
    plain = closing_words(bench("run", *run.split(), "--", *bench.drive(bench.frames(3), mode)))
    assert closing_words(bench.record(bench.frames(3), mode, run)) == plain


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_a_race_is_still_found_once(bench, mode):
    done = bench.record(bench.frames(1), f"{mode} racy", "--strict --complete lazy", status=1)
    assert done.said.count("dlashim: warning [") == 1
    assert "recorder/" not in done.said


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("way, each", [("chain", 2), ("burst", 8)])
def test_several_tasks_at_once(bench, mode, way, each):
    frames = bench.frames(2)
    bench.record(frames, f"{mode} {way}")
    file = bench.read()
    assert file.inputs == file.outputs == [frame for frame in frames for _ in range(each)]


@pytest.mark.parametrize(
    "ways",
    [
        "hybrid no-teardown",
        "standalone no-teardown",
        "hybrid reset",
        "hybrid fork",
        "hybrid in-place",
    ],
)
def test_a_programs_habits_lose_nothing(bench, ways):
    bench.record(bench.frames(20), ways)
    assert bench.read().inputs == bench.frames(20)


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
@pytest.mark.parametrize("errors", ["sticky", "last"])
def test_a_failure_reaches_the_program_and_the_file(bench, mode, errors):
    run = f"--fail task@3:DlaErrEngineTimeout --errors {errors}"
    assert f"{TIMEOUT:#x}" in bench.record(bench.frames(5), mode, run, status=7).said
    file = bench.read()
    assert [task["status"] for task in file.tasks] == [0, 0, TIMEOUT]
    assert (file.inputs, file.outputs) == (bench.frames(3), bench.frames(2))


@pytest.mark.parametrize(
    ("ways", "record", "statuses"),
    [("hybrid two-cores", "", [0, 0, 0, TIMEOUT]), ("hybrid", "--tasks 1-3", [0, 0, 0])],
)
def test_a_failure_loses_no_task_that_was_waited_for(bench, ways, record, statuses):
    """In about half of these runs, the program is at its next task before the recorder looks."""
    run = "--complete lazy --fail task@4:DlaErrEngineTimeout"
    for _ in range(20):
        bench.record(bench.frames(4), ways, run, record, status=7)
        assert [task["status"] for task in bench.read().tasks] == statuses
        Path("a.mcap").unlink()


def test_a_task_is_not_blamed_for_an_unrecorded_one_behind_it(bench):
    run = "--complete lazy --fail task@4:DlaErrEngineTimeout"
    for _ in range(20):
        bench.record(bench.frames(1), "hybrid burst", run, "--tasks 3", status=7)
        file = bench.read()
        assert ([task["status"] for task in file.tasks], file.dropped) in [([0], 0), ([], 1)]
        Path("a.mcap").unlink()


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_a_refused_submission_is_no_task(bench, mode):
    done = bench.record(bench.frames(5), mode, "--fail cudlaSubmitTask@3:Umd", status=1)
    assert "2 of 2 tasks" in done.said
    assert (len(bench.read().tasks), bench.read().dropped) == (2, 0)


def test_several_processes_share_one_file(bench):
    drive = " ".join(map(str, bench.drive(bench.frames(50), "hybrid")))
    script = f"{drive} >one & {drive} >other; wait"
    bench("run", "--strict", "--", bench.tool, "record", "-o", "a.mcap", "--", "sh", "-c", script)
    file = bench.read()
    assert [task["task"] for task in file.tasks] == list(range(1, 101))
    assert len({task["process"] for task in file.tasks}) == 2
    assert len(file.loadables) == 1


@pytest.mark.parametrize(
    "tasks, kept", [("3-5", [3, 4, 5]), ("6-", [6, 7]), ("-2", [1, 2]), ("4", [4])]
)
def test_a_range_of_tasks(bench, tasks, kept):
    frames = bench.frames(7)
    bench.record(frames, record=f"--tasks={tasks}")
    assert bench.read().inputs == [frames[number - 1] for number in kept]
    assert bench.read().dropped == 0


# ---- Dropped tasks ----


@pytest.mark.parametrize(
    "ways, cause",
    [
        ("standalone in-place", "over its own input"),
        ("standalone stored", "stored signals"),
        ("closed no-gpu", "neither the CPU nor CUDA"),
    ],
)
def test_what_cannot_be_recorded_is_counted_and_explained(bench, ways, cause):
    done = bench.record(bench.frames(3), ways, run="")
    assert len(done.stdout) == 3 * bench.size
    assert done.said.count("[record-dropped]") == 1
    assert re.search(f"3 dropped, because .*{cause}", done.said)
    assert (bench.read().tasks, bench.read().dropped) == ([], 3)


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536))


@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
@pytest.mark.parametrize(
    "record, limit, cause", [("--max-size 64K", None, "its limit"), ("", limit_files, "too large")]
)
def test_the_end_of_room_ends_only_the_recording(bench, mode, record, limit, cause):
    frames = bench.frames(100)
    done = bench.record(frames, mode, "", record, preexec_fn=limit)
    file = bench.read()
    assert done.stdout == b"".join(frames)
    assert cause in done.said
    assert 65536 - 1500 < os.path.getsize("a.mcap") <= 65536
    assert file.inputs == file.outputs == frames[: 100 - file.dropped]


def test_the_program_does_not_wait_for_the_disk(bench):
    """Whoever holds the file's lock stops the writer, as a stuck disk would."""
    bench.synth("int8:dla_linear:1x64x256x256")
    drive = " ".join(map(str, bench.drive(bench.frames(1) * 20, "hybrid")))
    words = [
        "run",
        "--",
        bench.tool,
        "record",
        "-o",
        "a.mcap",
        "--",
        "sh",
        "-c",
        f"echo; read go; {drive}",
    ]
    pipes = {name: subprocess.PIPE for name in ["stdin", "stdout", "stderr"]}
    with subprocess.Popen([bench.tool, *words], **pipes) as process:
        process.stdout.readline()
        with open(next(Path().glob(".dlashim-*")), "r+b") as draft:
            fcntl.lockf(draft, fcntl.LOCK_EX, 1)
            process.stdin.close()
            assert len(process.stdout.read(20 * bench.size)) == 20 * bench.size
        assert "12 dropped, because the disk fell behind" in process.stderr.read().decode()
    assert (len(bench.read().tasks), bench.read().dropped) == (8, 12)


@pytest.mark.parametrize("whom", ["program", "all"])
@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_a_kill_leaves_a_file_that_opens(bench, mode, whom, tmp_path):
    frames = bench.frames(1)
    words = [
        bench.tool,
        "run",
        "--outputs",
        "echo",
        "--",
        bench.tool,
        "record",
        "-o",
        "a.mcap",
        "--",
    ]
    process = subprocess.Popen(
        [*words, *bench.drive(frames, f"{mode} endless")],
        stdout=subprocess.DEVNULL,
        start_new_session=True,
        env={**os.environ, "TMPDIR": str(tmp_path)},
    )
    while process.poll() is None and not (
        os.path.exists("a.mcap") and os.path.getsize("a.mcap") > 99999
    ):
        time.sleep(0.001)
    if whom == "all":
        os.killpg(process.pid, signal.SIGKILL)
    else:
        os.kill(
            int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()),
            signal.SIGKILL,
        )
    assert process.wait() == -signal.SIGKILL
    assert len(json.loads(bench("inspect", "--json", "a.mcap").stdout)["tasks"]) > 50
    assert bench.replay(frames * 50).stdout == frames[0] * 50
    if whom == "program":
        assert set(bench.read().outputs) == set(frames)


# ---- The command ----


@pytest.mark.parametrize("program, status", [(["./missing"], 127), (["false"], 1), (["true"], 1)])
def test_a_failed_start_keeps_the_old_file(bench, program, status):
    Path("a.mcap").write_text("a whole day's driving")
    assert "error" in bench("record", "-o", "a.mcap", "--", *program, status=status).said
    assert Path("a.mcap").read_text() == "a whole day's driving"
    assert sorted(os.listdir()) == ["a.mcap", "net.dla"]


def test_a_recording_of_no_tasks_replaces_nothing(bench):
    Path("a.mcap").write_text("old")
    assert "left as it was" in bench.record(bench.frames(2), record="--tasks 5-").said
    assert Path("a.mcap").read_text() == "old"
    bench.record(bench.frames(2))
    assert len(bench.read().tasks) == 2


@pytest.mark.parametrize(
    "words",
    [
        "",
        "-o .",
        "-o /dev/null",
        "-o no/a",
        "-o net.dla",
        "-o a --tasks 0-3",
        "-o a --tasks 5-2",
        "-o a --tasks 1-2x",
        "-o a --max-size 9",
        "-o a --max-size 5X",
    ],
)
def test_bad_options_are_refused_before_the_start(bench, words):
    done = bench("record", *words.split(), "--", "touch", "net.dla", "ran", status=125)
    assert re.match(r"dlashim: error \[(bad-option|file-error)\]", done.said)
    assert os.listdir() == ["net.dla"]


def test_it_needs_no_hook_of_the_fakes(bench):
    """The backend is a front end, as NVIDIA's is, so only documented calls reach the fake."""
    names = re.findall(
        r"^    X\((\w+),",
        (Path(os.environ["DLASHIM_TEST_SOURCE"]) / "src/base/functions.h").read_text(),
        re.M,
    )
    forward = "int cudlaDrv@(); int cudla@(long a, long b, long c, long d, long e)"
    forward += "{ return cudlaDrv@(a, b, c, d, e); }"
    source = "".join(forward.replace("@", name) for name in names)
    stubs = bench.tool.parents[1] / "stubs"
    link = [f"-L{stubs}", f"-Wl,-rpath,{stubs}", "-lnvcudla"]
    subprocess.run(
        ["cc", "-std=c11", "-shared", "-fPIC", "-xc", "-", "-o", "front.so", *link],
        input=source,
        text=True,
        check=True,
    )
    environment = {
        **os.environ,
        "DLASHIM_BACKEND": "./front.so",
        "DLASHIM_FAKE": "outputs=echo,races=off",
    }
    for mode in MODES:
        bench("record", "-o", "a.mcap", "--", *bench.drive(bench.frames(4), mode), env=environment)
        assert bench.read().outputs == bench.frames(4)
        assert bench.read().metadata["dlashim.loadable"]["fake"] == "1"
