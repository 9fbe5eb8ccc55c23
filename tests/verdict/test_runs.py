"""The exit status and closing report of `dlashim run`, over the steps of scenarios.c."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
TOOL = BUILD / "tools/dlashim"
PROGRAM = BUILD / "tests/verdict/scenarios"
ABORTED = -signal.SIGABRT
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can drop its privileges")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(options, command, status, **variables):
    result = subprocess.run(
        [TOOL, "run", *options.split(), "--", *command],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def steps(text):
    return [PROGRAM, *text.split()]


def shell(script):
    return ["sh", "-c", script.replace("PROGRAM", shlex.quote(str(PROGRAM)))]


def report_of(result):
    """The closing report's problems, as (count, ID, the program's arguments)."""
    rows = re.findall(r"^  (\d+) x \w+ \[(.*?)\] in (?:.*scenarios )?(.*)", result.stderr, re.M)
    return [(int(count), name, program) for count, name, program in rows]


FAULT = "--strict --fail task@1:DlaErrNoMem"


@pytest.mark.parametrize(
    ("options", "program", "failed_by"),
    [
        (FAULT, "standalone frame", "ignored-error"),
        (FAULT, "callback standalone frame", "ignored-error"),
        ("--fail-on leak", "callback hybrid", "leak"),
        ("--strict --complete lazy", "hybrid submit plugin free-input", "release-in-flight"),
        ("--strict --complete lazy", "plugin hybrid submit free-input", "release-in-flight"),
        ("--strict", "hybrid no-descriptors misuse", "unknown-pointer"),
        ("--strict", "hybrid close-descriptors misuse", "unknown-pointer"),
        ("--strict", "hybrid clearenv misuse", "unknown-pointer"),
        (FAULT, "clearenv standalone frame", "ignored-error"),
        pytest.param(
            "--strict", "hybrid drop-privileges misuse", "unknown-pointer", marks=needs_root
        ),
        ("--strict --log off", "hybrid misuse", "unknown-pointer"),
        ("--strict --allow leak", "hybrid misuse", "unknown-pointer"),
        ("--strict", "hybrid allow reset misuse", "unknown-pointer"),
        ("--fail-on leak", "fork-leaking", "leak"),
        ("--strict --stop-after-tasks 20", "hybrid misuse forever", "unknown-pointer"),
        (f"{FAULT} --stop-after-tasks 20", "standalone forever", "ignored-error"),
        ("--strict --stop-after-tasks 20", "hybrid overrun forever", "out-of-bounds"),
    ],
)
def test_a_fault_fails_the_run(options, program, failed_by):
    result = run(options, steps(program), 1)
    assert (failed_by, program) in [row[1:] for row in report_of(result)]


@pytest.mark.parametrize(
    ("options", "program"),
    [
        ("--strict --fail-on leak", "hybrid frame fork close"),
        ("--strict --fail-on leak", "standalone frame fork-busy close"),
        ("--strict --patience 1s", "standalone breakpoint close"),
        ("--strict --fail-on leak --patience off", "standalone cancel-wait close"),
        ("--strict --allow unknown-pointer", "hybrid cancel-message frame close"),
        ("--strict --latency 1ms", "hybrid frame close pthread-exit"),
        ("--strict --fail-on leak", "plugin hybrid twin close"),
        ("--strict --allow unknown-pointer --check abort", "hybrid misuse close"),
        ("--strict --check abort", "hybrid allow misuse close"),
        ("--strict --fail-on leak --stop-after-tasks 20", "hybrid forever"),
        ("--strict --latency 1ms --stop-after-tasks 20", "hybrid lock-output forever"),
        (FAULT, "standalone frame ask _exit"),
        (FAULT, "standalone frame fork ask close"),
        ("--strict --stop-after-tasks 20 --expect-tasks 2", "hybrid frame frame close"),
    ],
)
def test_a_correct_program_passes(options, program):
    assert report_of(run(options, steps(program), 0)) == []


@pytest.mark.parametrize(
    ("options", "program"),
    [
        ("", "hybrid misuse"),
        ("", "clearenv hybrid misuse"),
        ("", "hybrid frame free-input submit"),
        ("", "misuse-owned"),
        ("--complete lazy", "hybrid submit free-input"),
        ("--fail task@1:DlaErrNoMem", "standalone frame close"),
    ],
)
def test_abort_aborts_whoever_noticed(options, program):
    run(options, steps(program), 0)
    run(f"--check abort {options}", steps(program), ABORTED)


def test_an_ignored_error_outlasts_a_process_that_skips_its_exit_handlers():
    result = run(FAULT, steps("standalone frame _exit"), 1)
    assert report_of(result) == [(1, "ignored-error", "dlashim run")]
    run(f"{FAULT} --allow ignored-error", steps("standalone frame _exit"), 0)
    assert len(report_of(run(FAULT, steps("standalone frame"), 1))) == 1


def test_a_plugins_callback_does_not_swallow_the_programs_messages():
    result = run("--complete lazy", steps("hybrid submit plugin free-input"), 0)
    assert "warning [release-in-flight] cudaFree" in result.stderr


def test_the_shared_shims_share_their_records_on_any_backend():
    """Under another name for its hook, the fake would be a stranger, as NVIDIA's library is."""
    stranger = Path("libstranger.so").absolute()
    fake = (BUILD / "stubs/libnvcudla.so").read_bytes()
    stranger.write_bytes(fake.replace(b"dlashim_fake_hook", b"dlashim_fake_none"))
    options = "--strict --fail-on leak --check strict"
    run(options, steps("hybrid twin close"), 0, DLASHIM_BACKEND=str(stranger))
    run(options, steps("hybrid misuse close"), 1, DLASHIM_BACKEND=str(stranger))


def test_a_program_that_replaces_its_library_path():
    source = "int cudaFree(void *), dlashim_backend_is_fake(void);"
    source += "int main(void) { return cudaFree(0) || !dlashim_backend_is_fake(); }"
    links = [f"-L{BUILD}/src", f"-L{BUILD}/stubs/cuda", "-ldlashim", "-lcudart"]
    subprocess.run(["cc", "-xc", "-", *links], input=source, text=True, check=True)
    result = run("--strict", ["env", "LD_LIBRARY_PATH=/opt/app/lib", "./a.out"], 0)
    assert re.fullmatch("dlashim run: checked .*\n", result.stderr)


@needs_root
def test_a_child_that_starts_as_another_user():
    command = ["setpriv", "--reuid=65534", "--inh-caps=-all", *steps("hybrid misuse")]
    if subprocess.run([*command[:4]], capture_output=True, check=False).returncode:
        pytest.skip("another user cannot reach this build")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        assert report_of(run("--strict", command, 1, TMPDIR=folder))
        os.chmod(folder, 0o700)
        assert "could not add its messages" in run("--strict", command, 125, TMPDIR=folder).stderr


def test_a_message_that_cannot_be_recorded_fails_the_run():
    elsewhere = ["env", "DLASHIM_RUN=/absent"]
    run("--strict", [*elsewhere, *steps("hybrid frame close")], 0)
    result = run("--strict", [*elsewhere, *steps("hybrid misuse close")], 125)
    assert "could not add its messages" in result.stderr
    assert "is gone" in run("--strict", shell('rm "$DLASHIM_RUN"'), 1).stderr
    assert "check TMPDIR" in run("--strict", ["true"], 125, TMPDIR="/absent").stderr


def test_it_says_what_weakens_it():
    program = steps("hybrid frame close")
    assert run("--strict", program, 0).stderr.count("dlashim run:") == 1
    unchecked = run("--strict --check off", program, 0).stderr
    assert unchecked.count("dlashim run:") == 1
    assert unchecked.endswith("; races were not looked for\n")
    assert "off is inherited" in run("--strict", program, 0, DLASHIM_CHECK="off").stderr
    assert "switched its checks off" in run("--strict", steps("checks-off hybrid"), 0).stderr
    assert "nothing reached the fakes" in run("--strict", ["true"], 0).stderr


def test_repeats_are_shown_a_few_times_and_counted_in_full():
    result = run("--strict", steps("hybrid misuse-often close"), 1, DLASHIM_MESSAGE_FILE="all")
    shown = re.findall(r"^dlashim: warning \[unknown-pointer\] (.*?):", result.stderr, re.M)
    assert shown == ["cudlaMemUnregister"] * 3 + ["9997 more times, not shown"]
    assert report_of(result) == [(10000, "unknown-pointer", "hybrid misuse-often close")]
    assert Path("all").read_text().count("[unknown-pointer]") == 10000


def test_more_problems_than_the_ledger_can_list_are_all_counted():
    rows = report_of(run("--fail-on unknown-pointer", steps("hybrid misuse-variously close"), 1))
    assert sum(count for count, name, _ in rows if name == "bad-option") == 600
    assert rows[-1] == (1, "unknown-pointer", "various programs")


def test_the_report_names_the_culprit_among_parallel_programs():
    script = (
        "for i in 1 2 3; do PROGRAM hybrid frame close & PROGRAM hybrid misuse close & done; wait"
    )
    assert report_of(run("--strict", shell(script), 1)) == [
        (3, "unknown-pointer", "hybrid misuse close")
    ]


def test_an_inner_run_hides_nothing():
    inner = [TOOL, "run", "--fail-on", "leak", "--", *steps("hybrid frame misuse close")]
    result = run("--strict --expect-tasks 1 --summary s.json", inner, 1)
    assert "failed by 1 message" in result.stderr and "--expect-tasks asks" not in result.stderr
    assert json.loads(Path("s.json").read_text())["problems"] == 1


def test_expected_tasks_are_counted_over_all_processes():
    script = shell("PROGRAM hybrid frame frame reset close; PROGRAM fork-busy")
    run("--expect-tasks 3", script, 0)
    assert "asks for 4 and 3 ended" in run("--expect-tasks 4", script, 1).stderr


def test_stopping_ends_every_descendant_and_keeps_the_output():
    script = "(sleep 100 & echo $! >sleeper); while :; do PROGRAM hybrid forever; done"
    result = run("--stop-after-tasks 20 --summary s.json", shell(script), 0)
    assert result.stdout == "serving\n"
    assert json.loads(Path("s.json").read_text())["engines"][0]["ended"] == 20
    assert not Path("/proc", Path("sleeper").read_text().strip()).exists()


def test_stopping_reaches_through_inner_runs():
    inner = f"{shlex.quote(str(TOOL))} run --strict -- PROGRAM hybrid"
    script = f"{inner} frame frame close; while :; do {inner} forever; done"
    result = run("--stop-after-tasks 20", shell(script), 0)
    assert "stopped the program after 20 tasks" in result.stderr


def test_processes_share_a_trace_and_a_summary():
    script = "PROGRAM standalone frame fork-busy close; "
    script += "for i in 1 2 3 4 5 6; do PROGRAM hybrid frame frame frame close & done; wait"
    for _ in range(2):  # The second run starts both files afresh.
        run("--strict --trace t.json --summary s.json", shell(script), 0)
        tasks = [
            each for each in json.loads(Path("t.json").read_text()) if each.get("cat") == "task"
        ]
        summary = json.loads(Path("s.json").read_text())
        assert (len(tasks), len({task["pid"] for task in tasks})) == (20, 8)
        assert summary["engines"][0] == {"submitted": 20, "ended": 20, "failed": 0}
        assert (summary["live"]["total"], summary["messages"]) == (0, {"fake": 7})


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_problems_have_colour_on_a_terminal(variables, coloured):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    command = [TOOL, "run", "--strict", "--", *steps("hybrid misuse close")]
    subprocess.run(command, env=env, stderr=theirs, check=False)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        text = terminal.read(65536)
    assert b"warning [unknown-pointer]" in text
    assert (b"\033[" in text) == coloured


def tasks_in_trace():
    return sum(event.get("cat") == "task" for event in json.loads(Path("t.json").read_text()))


def test_the_trace_goes_on_in_its_own_file_after_descriptors_are_closed():
    run("--strict", steps("hybrid frame own-files frame close"), 0, DLASHIM_TRACE="t.json")
    assert [path.read_text() for path in sorted(Path().glob("own*"))] == ["own"] * 4
    assert tasks_in_trace() == 2


def test_the_trace_does_not_take_the_place_of_a_standard_stream():
    run("--trace t.json", steps("close-standard hybrid frame print frame close"), 0)
    assert tasks_in_trace() == 2


def test_a_trace_that_runs_out_of_room_stays_whole_and_ends_nothing_else():
    result = run("--trace t.json", steps("hybrid little-room frames close"), 0)
    assert "the trace ends here: File too large" in result.stderr
    assert 0 < tasks_in_trace() < 200


@pytest.mark.parametrize("has_reader", [False, True])
def test_a_pipe_holds_up_no_program(has_reader):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK) if has_reader else None
    assert "cannot write the trace" in run("--trace pipe", steps("hybrid frame close"), 0).stderr
    assert "cannot write the summary" in run("--summary pipe", steps("hybrid close"), 0).stderr
    run("", steps("hybrid misuse close"), 0, DLASHIM_MESSAGE_FILE="pipe")
    if has_reader:
        assert b"[unknown-pointer]" in os.read(reader, 1 << 16)


def test_a_message_file_that_runs_out_of_room_ends_nothing():
    Path("messages").write_bytes(bytes(19990))
    run("", steps("hybrid little-room misuse close"), 0, DLASHIM_MESSAGE_FILE="messages")


@pytest.mark.parametrize(("suffix", "release"), [("", "1.0"), ("_1_1", "1.1")])
def test_a_program_with_a_shim_from_before_the_hook_had_revisions_is_not_started(suffix, release):
    source = f'#include <stdio.h>\nint main(void) {{ puts("dlashim_fake_hook{suffix}"); }}'
    subprocess.run(["cc", "-xc", "-", "-o", "old"], input=source, text=True, check=True)
    result = run("", ["./old"], 125)
    ours = subprocess.check_output([TOOL, "--version"], text=True).split()[1]
    assert result.stdout == ""
    assert re.fullmatch(f"dlashim: error .* {release}, .* {ours}; rebuild it .*\n", result.stderr)
