"""Unedited programs under `dlashim run`: seeded bugs, the summary and the timeline."""

import json
import os
import resource
import shutil
import signal
import subprocess
import zlib
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
TOOL = BUILD / "tools/dlashim"
RUNS = 100
HOSTILE = 'out"\\\x1b[2J\n=1'


@pytest.fixture(scope="module")
def loadable(tmp_path_factory):
    path = tmp_path_factory.mktemp("net") / "net.dla"
    tensors = [
        "--input",
        "in:int8:dla_linear:1x1x8x64",
        "--output",
        f"{HOSTILE}:fp16:chw16:1x3x4x4",
    ]
    subprocess.run([TOOL, "synth", "-o", path, *tensors], check=True, capture_output=True)
    return path


def run(program, loadable, fake="", **variables):
    env = {**os.environ, "DLASHIM_FAKE": f"outputs=echo,{fake}", **variables}
    command = [TOOL, "run", "--strict", "--", program, loadable]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def edited(folder, example, old, new):
    """Builds a copy of an example with one edit, and with no run path."""
    text = (SOURCE / "examples" / f"{example}.c").read_text()
    assert text.count(old) == 1
    (folder / "copy.c").write_text(text.replace(old, new))
    includes = ["include", "examples", "stubs/include", "stubs/include/cuda"]
    subprocess.run(
        [shutil.which("cc"), folder / "copy.c", "-o", folder / "copy"]
        + [f"-I{SOURCE / include}" for include in includes]
        + [f"-L{BUILD / libraries}" for libraries in ["src", "stubs", "stubs/cuda"]]
        + ["-lcudla", "-lnvscibuf", "-lnvscisync", "-lcudart"],
        check=True,
    )
    return folder / "copy"


SYNCHRONISE = "CHECK(cudaStreamSynchronize(stream));"
SUBMIT = "CHECK(cudlaSubmitTask(device, &task, 1, NULL, 0));"
BUGS = {
    "no wait": ("standalone", "CHECK(NvSciSyncFenceWait(&fence, waiter, -1));", "", ""),
    "early free": ("hybrid", SYNCHRONISE, "cudaFree(gpu_input); gpu_input = 0;" + SYNCHRONISE, ""),
    "input overwritten": (
        "pipeline_plain",
        SUBMIT,
        SUBMIT + "capture(slot->input.bytes, 8, 9);",
        "",
    ),
    "short buffer": ("hybrid", "gpu_output, output_size, &output", "gpu_output, 96, &output", ""),
    "ignored error": (
        "standalone",
        "CHECK(cudlaGetLastError(device));",
        "",
        "fail=task@1:DlaErrNoMem",
    ),
}
CAUGHT_AS = {
    "no wait": "release-in-flight",
    "early free": "release-in-flight",
    "input overwritten": "input-overwritten",
    "short buffer": "buffer-too-small",
    "ignored error": "ignored-error",
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_seeded_bug_is_caught_on_every_run(bug, loadable, tmp_path):
    example, old, new, fault = BUGS[bug]
    program = edited(tmp_path, example, old, new)
    for _ in range(RUNS):
        result = run(program, loadable, f"complete=lazy,{fault}")
        assert result.returncode != 0
        assert f"[{CAUGHT_AS[bug]}]" in result.stderr
        assert "\x1b" not in result.stderr
        assert bug != "no wait" or "from 7f to 7f" in result.stdout


@pytest.mark.parametrize("example", ["hybrid", "standalone", "pipeline_plain", "pipeline_owned"])
def test_a_correct_example_passes_on_every_run(example, loadable):
    frames = range(6 if "pipeline" in example else 1)
    expected = "".join(f"frame {n}: 512 bytes, from {n + 1:02} to {n + 1:02}\n" for n in frames)
    for number in range(RUNS + 10):
        completion = "lazy" if number < RUNS else "eager"
        result = run(BUILD / "examples" / example, loadable, f"complete={completion}")
        assert (result.returncode, result.stdout) == (0, expected), result.stderr
        starts = [line[:20] for line in result.stderr.splitlines()]
        assert starts == ["dlashim: note [fake]", "dlashim run: checked"]


@pytest.mark.parametrize("bug", ["no wait", "early free"])
def test_check_modes(bug, loadable, tmp_path):
    program = edited(tmp_path, *BUGS[bug][:3])
    assert run(program, loadable, "complete=lazy", DLASHIM_CHECK="off").returncode == 0
    aborted = run(program, loadable, "complete=lazy", DLASHIM_CHECK="abort")
    assert aborted.returncode in (-signal.SIGABRT, 128 + signal.SIGABRT)
    first = "race" if bug == "no wait" else "release-in-flight"
    assert f"error [{first}]" in aborted.stderr


def test_a_fault_that_never_comes_due_is_noted(loadable):
    result = run(BUILD / "examples/pipeline_owned", loadable, "fail=task@8:Umd")
    assert result.returncode == 0
    assert (
        "note [unused-option] at exit: the fault for task never came due, being 2" in result.stderr
    )
    result = run(BUILD / "examples/pipeline_owned", loadable, "fail=task@6:Umd")
    assert "[fault]" in result.stderr and "[unused-option]" not in result.stderr


def test_a_bad_variable_fails_every_call(loadable):
    env = {**os.environ, "DLASHIM_BACKEND": "fake", "DLASHIM_FAKE": "ouputs=echo"}
    command = [BUILD / "examples/standalone", loadable]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "gave status 1" in result.stderr
    assert (
        '[bad-option] cudlaCreateDevice: DLASHIM_FAKE: there is no option "ouputs"' in result.stderr
    )


def test_leaks_are_in_the_summary_but_not_the_exit_status(loadable, tmp_path):
    show = "show(result, output_size, 0);"
    program = edited(tmp_path, "hybrid", show, show + "return 0;")
    path = tmp_path / "a, b.json"
    result = run(program, loadable, f"summary='{path}'")
    summary = json.loads(path.read_text())
    assert result.returncode == 0
    assert "note [leak] at exit: handle" in result.stderr
    assert summary["engines"] == [
        {"submitted": 1, "ended": 1, "failed": 0},
        {"submitted": 0, "ended": 0, "failed": 0},
    ]
    assert summary["last_inputs"] == [{"name": "in", "size": 512, "crc32": zlib.crc32(b"\1" * 512)}]
    assert (summary["live"]["devices"], summary["live"]["cuda_memory"]) == (1, 4)
    assert (summary["messages"], summary["problems"]) == ({"fake": 1, "leak": 6}, 0)


def test_the_timeline_has_calls_statuses_and_tasks(loadable, tmp_path):
    trace = str(tmp_path / "trace-%p.json")
    program = BUILD / "examples/pipeline_plain"
    run(program, loadable, "latency=1ms,fail=cudlaModuleUnload@1:7", DLASHIM_TRACE=trace)
    (path,) = tmp_path.glob("trace-[0-9]*.json")
    events = json.loads(path.read_text())
    entries = [event for event in events if event["ph"] == "B"]
    exits = [event for event in events if event["ph"] == "E"]
    tasks = [event for event in events if event.get("cat") == "task"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e.get("name") == "thread_name"}
    statuses = {a["name"]: b["args"]["status"] for a, b in zip(entries, exits, strict=True)}
    assert (statuses["cudlaSubmitTask"], statuses["cudlaModuleUnload"]) == (0, 7)
    assert [task["name"] for task in tasks] == [f"task {n}" for n in range(1, 7)]
    assert {(tracks[task["tid"]], task["args"]["output"]) for task in tasks} == {
        ("DLA 0 (fake)", HOSTILE)
    }
    assert all(task["dur"] >= 1000 for task in tasks)
    assert sum(event.get("name") == "task submitted" for event in events) == 6


def test_the_timeline_survives_a_crash_inside_a_call(loadable, tmp_path):
    crash = "cudlaSubmitTask(device, &task, 1, NULL, 0); cudlaGetVersion((uint64_t *)8);"
    program = edited(tmp_path, "standalone", SUBMIT, crash)
    result = run(program, loadable, "hold=all", DLASHIM_TRACE=str(tmp_path / "trace.json"))
    last = json.loads((tmp_path / "trace.json").read_text())[-1]
    assert result.returncode != 0
    assert (last["ph"], last["name"]) == ("B", "cudlaGetVersion")


@pytest.mark.parametrize("variable", ["DLASHIM_TRACE", "DLASHIM_FAKE"])
def test_a_file_that_cannot_be_written_is_named(variable, loadable, tmp_path):
    path = str(tmp_path / "absent/file.json")
    value = path if variable == "DLASHIM_TRACE" else f"summary={path}"
    result = run(BUILD / "examples/standalone", loadable, **{variable: value})
    assert "frame 0" in result.stdout
    assert "warning [file-error]" in result.stderr and path in result.stderr


def test_a_timeline_that_fills_the_disk_ends_with_a_warning(loadable, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    command = [TOOL, "run", "--trace", tmp_path / "t", "--", BUILD / "examples/hybrid", loadable]
    result = subprocess.run(
        command,
        env=os.environ | {"GCOV_PREFIX": os.devnull},  # or it would cut coverage's files
        preexec_fn=limit_files,
        restore_signals=False,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and "frame 0" in result.stdout
    assert result.stderr.count("warning [file-error] the trace ends here") == 1


def test_an_ignored_error_is_caught_without_a_teardown(loadable, tmp_path):
    program = edited(tmp_path, "standalone", "CHECK(cudlaGetLastError(device));", "return 0;")
    assert run(program, loadable).returncode == 0
    result = run(program, loadable, "fail=task@1:DlaErrNoMem")
    assert result.returncode != 0
    assert "warning [ignored-error] at exit" in result.stderr


def test_the_timeline_has_a_call_that_the_checks_refuse(loadable, tmp_path):
    program = edited(tmp_path, *BUGS["short buffer"][:3])
    run(program, loadable, DLASHIM_CHECK="strict", DLASHIM_TRACE=str(tmp_path / "trace.json"))
    calls = [e for e in json.loads((tmp_path / "trace.json").read_text()) if e["ph"] in "BE"]
    assert (calls[-2]["name"], calls[-1]["args"]["status"]) == ("cudlaSubmitTask", 1)
