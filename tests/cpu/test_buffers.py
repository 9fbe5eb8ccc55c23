"""Each way of seeing the CPU, in a whole program. Every scene has a mended twin."""

import signal

import pytest

WITHOUT_REBUILD = {
    "slow_kernel": "race",
    "slice_memcpy": "race",
    "slice_memset": "race",
    "file_write": "race",
    "file_pread": "race",
    "file_fread": "race",
    "datagram": "race",
    "registered_free": "release-in-flight",
    "registered_munmap": "release-in-flight",
    "signals_blocked": "race",
    "small_stack": "race",
    "tiny_stack": "race",
    "then_exit": "race",
    "then_exec": "race",
}
INSTRUMENTED = {
    "slice_read": "race",
    "slice_again": "race",
    "slice_atomic": "race",
    "slack_read": "out-of-bounds",
}


@pytest.fixture(scope="module")
def programs(tool):
    fortified = ["-O2", "-D_FORTIFY_SOURCE=2"]
    return {
        "plain": tool.compile("buffers.c", "plain", *fortified, options=["--no-instrument"]),
        "instrumented": tool.compile("buffers.c", "instrumented", *fortified),
    }


def assert_named(tool, program, scene, message):
    faulty = tool.run("--strict", program, scene, "bug")
    assert (faulty.returncode, faulty.found) == (1, [message]), faulty.stdout + faulty.stderr
    mended = tool.run("--strict", program, scene, "fixed")
    assert (mended.returncode, mended.found) == (0, []), mended.stdout + mended.stderr


@pytest.mark.parametrize("build", ["plain", "instrumented"])
@pytest.mark.parametrize("scene", WITHOUT_REBUILD)
def test_what_needs_no_rebuild(tool, programs, build, scene):
    assert_named(tool, programs[build], scene, WITHOUT_REBUILD[scene])


@pytest.mark.parametrize("scene", INSTRUMENTED)
def test_what_only_instrumented_code_shows(tool, programs, scene):
    assert_named(tool, programs["instrumented"], scene, INSTRUMENTED[scene])
    assert tool.run("--strict", programs["plain"], scene, "bug").found == []


@pytest.mark.parametrize(
    "scene, mark", [("slice_read", "SLICE"), ("file_write", "WRITE"), ("small_stack", "THREAD")]
)
def test_a_report_has_the_programs_line(tool, programs, scene, mark):
    report = tool.run("--strict", programs["instrumented"], scene, "bug").stderr
    assert tool.place_of("buffers.c", mark) + " reads" in report


@pytest.mark.parametrize("build", ["plain", "instrumented"])
@pytest.mark.parametrize("scene", ["read_beside_kernel", "lock", "chained_handler"])
def test_the_checks_break_no_correct_program(tool, programs, build, scene):
    done = tool.run("--strict", programs[build], scene, "fixed")
    assert (done.returncode, done.found) == (0, []), done.stdout + done.stderr


@pytest.mark.parametrize("scene", ["lock_all", "crops"])
def test_the_checks_take_little_memory(tool, programs, scene):
    done = tool.run("--strict", programs["plain"], scene, "fixed")
    if done.returncode == 77:
        pytest.skip("this user may not lock so much memory")
    assert int(done.stdout) < 100


@pytest.mark.parametrize(
    "scene, number",
    [
        ("then_abort", signal.SIGABRT),
        ("then_terminate", signal.SIGTERM),
        ("then_crash", signal.SIGSEGV),
    ],
)
def test_a_finding_survives_a_fatal_signal(tool, programs, scene, number):
    for form, found in [("bug", ["race"]), ("fixed", [])]:
        done = tool.run("--strict", programs["plain"], scene, form)
        assert (done.returncode, done.found) == (-number, found)


@pytest.mark.parametrize(
    "build, options, ending",
    [
        ("instrumented", "", "the CPU was seen to the byte in instrumented code"),
        ("plain", "", "the CPU was seen by the page, with no instrumented code"),
        ("instrumented", "--races streams", "the CPU was not watched"),
        ("instrumented", "--races off", "races were not looked for"),
    ],
)
def test_the_closing_line_says_what_was_checked(tool, programs, build, options, ending):
    done = tool.run(f"--strict {options}", programs[build], "slow_kernel", "fixed")
    work = "0 tasks, 1 kernel and 1 copy or fill; 1 of the kernels had the checks inside"
    assert done.stderr.splitlines()[-1] == f"dlashim run: checked {work}; {ending}"


def test_the_closing_line_tells_of_the_process_that_was_checked_least(tool, programs):
    script = "; ".join(f"{program} lock fixed" for program in programs.values())
    closing = tool.run("--strict", "sh", "-c", script).stderr.splitlines()[-1]
    assert closing.endswith("by the page, with no instrumented code for part of the run")
