"""`dlashim run --delays`."""

import signal
import subprocess

import pytest

SCENES = [
    "consumer_naps",
    "consumer_sleeps",
    "consumer_computes",
    "third_thread_polls",
    "submitter_naps",
    "host_function",
]


@pytest.fixture(scope="module")
def program(tool):
    return tool.compile("threads.c", "threads", "-O1")


@pytest.mark.parametrize("scene", SCENES)
def test_a_thread_that_relies_on_timing_is_named_and_its_twin_is_not(tool, program, scene):
    faulty = tool.run("--delays", program, scene, "bug")
    assert (faulty.returncode, faulty.found) == (1, ["race"]), faulty.stderr
    mended = tool.run("--delays", program, scene, "fixed")
    assert (mended.returncode, mended.found) == (0, []), mended.stderr


def test_the_programs_own_status_does_not_count(tool, program):
    done = tool.run("--delays", program, "watchdog", "fixed")
    assert done.returncode == 0
    assert "ended with status 134, which does not count" in done.stderr
    assert tool.run("--delays", "/no/such/program").returncode == 127


def test_an_interrupted_run_has_not_passed(tool):
    command = [tool.command, "run", "--delays", "--", "sh", "-c", "echo; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    "options, scene, ending",
    [
        ("--strict", "consumer_naps", "run it with --delays too"),
        ("--strict", "host_function", "run it with --delays too"),
        ("--delays", "consumer_naps", "its threads were delayed"),
        ("--strict", "one_thread", "in instrumented code"),
        ("--delays", "one_thread", "in instrumented code"),
    ],
)
def test_the_closing_line_tells_of_threads(tool, program, options, scene, ending):
    assert tool.run(options, program, scene, "fixed").stderr.endswith(ending + "\n")
