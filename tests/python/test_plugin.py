"""The `dla` fixture, as suites that are run in a process of their own see it."""

import os
import re
import sys
import xml.etree.ElementTree as tree

import pytest

SUITE = """
import ctypes, gc, multiprocessing, os, resource, subprocess, sys, unittest.mock
import numpy, pytest, dlashim

LOADABLE = os.environ["LOADABLE"]
INPUTS = {"in": numpy.ones((1, 2, 3, 5))}
left = []

def run_a_frame(mode="hybrid"):
    return dlashim.Device(0, mode).load(LOADABLE).run(INPUTS)["out"].sum()

def misuse():
    with pytest.raises(dlashim.Error):
        dlashim.Device().load(b"junk")

def in_a_child(call):
    script = "import test_suite; print(test_suite." + call + ")"
    here = os.path.dirname(__file__)
    return subprocess.check_output([sys.executable, "-c", script], cwd=here, text=True)

def has_no_fake():
    assert not os.environ.get("LD_PRELOAD") and not os.environ.get("DLASHIM_BACKEND")
    with pytest.raises(dlashim.Error):
        dlashim.Device()

def test_passes_without_a_fake_at_first():
    has_no_fake()

def test_fails_by_a_swallowed_error(dla):
    misuse()

def test_passes_without_a_fake_later():
    has_no_fake()

def test_passes_when_expected(dla):
    with dla.expect("bad-loadable", match="cudlaModuleLoad"):
        for _ in range(5):
            misuse()

def test_passes_when_allowed(dla):
    dla.allow("bad-loadable")
    dla.allow("race")
    misuse()

def test_fails_by_a_message_that_never_comes(dla):
    with dla.expect("race"):
        run_a_frame()

def test_fails_by_other_words(dla):
    with dla.expect("bad-loadable", match="no such words"):
        misuse()

def test_fails_outside_the_block(dla):
    with dla.expect("bad-loadable"):
        misuse()
    misuse()

def test_fails_by_an_unknown_id(dla):
    with dla.expect("rase"):
        pass

@pytest.mark.parametrize("mode, what, status", [
    ("hybrid", "task", "DlaErrNoMem"),
    ("standalone", "task", 0x40000006),
    ("hybrid", "cuMemAlloc", 2),
    ("hybrid", "cudlaSubmitTask", 7),
    ("standalone", "NvSciBufObjAlloc", "NvSciError_InsufficientMemory"),
])
def test_passes_with_a_fault(dla, mode, what, status):
    dla.fail(what, 1, status)
    with pytest.raises(dlashim.Error):
        run_a_frame(mode)

def test_fails_by_misuse_after_a_fault(dla):
    test_passes_with_a_fault(dla, "hybrid", "cudlaSubmitTask", 7)
    misuse()

@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_fails_and_leaves_a_mess(dla, mode):
    dla.configure(outputs="echo", hold="all")
    dla.fail("cudlaCreateDevice", 17, 1)
    left.extend(dlashim.Device(0, mode) for _ in range(16))
    net = left[-1].load(LOADABLE)
    task = net.task()
    for tensor in net.inputs + net.outputs:
        task.bind(tensor, left[-1].allocate(tensor.size))
    if mode == "standalone":
        task.add_wait(left[-1].sync("cpu").next_fence())
    left.append(task.submit())
    raise RuntimeError("half way")

@pytest.mark.parametrize("mode", ["hybrid", "standalone"])
def test_passes_with_a_job_on_hold(dla, mode):
    dla.hold()
    with dlashim.Device(0, mode) as device, device.load(LOADABLE) as net:
        with pytest.raises(TimeoutError):
            net.run(INPUTS, timeout=0)

def test_passes_on_fresh_fakes(dla):
    assert (dla.live(), dla.tasks_submitted(), dla.messages) == (0, 0, [])
    for each in left[-1:]:
        with pytest.raises(dlashim.Error, match="closed by a reset"):
            each.poll()
    left.clear()
    assert [run_a_frame() for _ in range(20)] == [0] * 20

def test_passes_with_children(dla):
    dla.configure(outputs="echo")
    assert in_a_child("run_a_frame()") == "30.0\\n"
    for method in ["spawn", "fork"]:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(run_a_frame, ["hybrid", "standalone"]) == [30, 30]

def test_fails_by_a_childs_error(dla):
    in_a_child("misuse()")

def test_passes_when_a_childs_error_is_expected(dla):
    with dla.expect("bad-loadable"):
        in_a_child("misuse()")

def race():
    runtime, address = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
    runtime.cudaMallocHost(ctypes.byref(address), 64)
    runtime.cudaMemsetAsync(address, 1, 64, None)
    ctypes.string_at(address, 1)

def test_passes_with_a_race_in_each_block(dla):
    for _ in range(2):
        with dla.expect("race"):
            race()

def test_fails_by_the_same_race_after_the_block(dla):
    with dla.expect("race"):
        race()
    race()

def test_fails_with_no_environment(dla):
    with unittest.mock.patch.dict(os.environ, clear=True):
        race()

def test_fails_by_another_failed_task_after_a_fault(dla, tmp_path):
    test_passes_with_a_fault(dla, "standalone", "task", "DlaErrNoMem")
    frame = tmp_path / "frame0-output0.bin"
    frame.write_bytes(bytes(384))
    dla.configure(files=tmp_path)
    net = dlashim.Device(0, "standalone").load(LOADABLE)
    frame.unlink()
    with pytest.raises(dlashim.Error):
        net.run(INPUTS)

def test_passes_with_monkeypatch_first(monkeypatch, dla):
    dla.configure(outputs="echo")
    monkeypatch.setenv("DLASHIM_FAKE", "outputs=zeros")
    monkeypatch.delenv("DLASHIM_BACKEND")

def test_passes_without_a_fake_after_monkeypatch():
    has_no_fake()
    assert not os.environ.get("DLASHIM_FAKE")

class Memory:
    def __init__(self):
        self.runtime, self.address = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
        assert self.runtime.cudaMalloc(ctypes.byref(self.address), 64) == 0
        self.cycle = self

    def __del__(self):
        self.runtime.cudaFree(self.address)

@pytest.fixture
def memory(dla):
    return Memory()

def test_fails_and_leaves_garbage(memory):
    more = Memory()
    raise RuntimeError("half way")

def test_passes_when_the_collector_runs(dla):
    gc.collect()

@pytest.fixture
def misuse_at_teardown(dla):
    yield
    misuse()

def test_errs_at_teardown(misuse_at_teardown):
    pass

def misuse_under(limit, value):
    device, old = dlashim.Device(), resource.getrlimit(limit)
    resource.setrlimit(limit, (value, old[1]))
    try:
        with pytest.raises(dlashim.Error):
            device.load(b"junk")
    finally:
        resource.setrlimit(limit, old)

def test_fails_with_no_room(dla):
    misuse_under(resource.RLIMIT_FSIZE, 1)

def test_fails_by_a_child_with_no_descriptors(dla):
    in_a_child("misuse_under(test_suite.resource.RLIMIT_NOFILE, 3)")

@pytest.fixture
def buffer(dla):
    return dlashim.Device(0, "standalone").allocate(64)

def test_fails_by_an_overrun_of_a_fixtures_buffer(buffer):
    ctypes.memset(buffer.address, 1, 72)

def test_passes_with_an_overrun_in_a_block(dla, buffer):
    with dla.expect("out-of-bounds"):
        ctypes.memset(buffer.address, 1, 72)

def test_errs_by_a_failure_that_nobody_asked_about(dla):
    dla.fail("task", 1, "DlaErrNoMem")
    device = dlashim.Device(0, "standalone")
    task = device.load(LOADABLE).task()
    task.bind("in", device.allocate(384))
    task.bind("out", device.allocate(384))
    left.append(task.submit())
    dla.wait_ended()

def test_fails_by_more_messages_than_can_be_kept(dla, capfd):
    dla.allow("bad-argument")
    for _ in range(64000):
        dla._control.dlashim_fake_allow(b"x" * 200)
"""

REASONS = {
    "test_fails_by_a_swallowed_error": "dlashim: error [bad-loadable] cudlaModuleLoadFromMemory",
    "test_fails_by_a_message_that_never_comes": "the expected message [race] never came",
    "test_fails_by_other_words": "matching 'no such words' never came",
    "test_fails_outside_the_block": "[bad-loadable]",
    "test_fails_by_an_unknown_id": "rase",
    "test_fails_by_misuse_after_a_fault": "[bad-loadable]",
    "test_fails_and_leaves_a_mess[hybrid]": "half way",
    "test_fails_and_leaves_a_mess[standalone]": "half way",
    "test_fails_and_leaves_garbage": "half way",
    "test_fails_by_a_childs_error": "[bad-loadable]",
    "test_fails_by_the_same_race_after_the_block": "[race]",
    "test_fails_with_no_environment": "[race]",
    "test_fails_by_another_failed_task_after_a_fault": "[task-failed]",
    "test_errs_at_teardown": "[bad-loadable]",
    "test_fails_with_no_room": "[bad-loadable]",
    "test_fails_by_a_child_with_no_descriptors": "[bad-loadable]",
    "test_fails_by_an_overrun_of_a_fixtures_buffer": "[out-of-bounds]",
    "test_errs_by_a_failure_that_nobody_asked_about": "[ignored-error]",
    "test_fails_by_more_messages_than_can_be_kept": "more messages than can be kept",
}


@pytest.fixture
def suite(pytester, loadable, monkeypatch):
    monkeypatch.setenv("LOADABLE", str(loadable))
    pytester.makepyfile(test_suite=SUITE)
    return pytester


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=["alone", "xdist"])
def test_each_test_gets_its_own_verdict(suite, options):
    if options:
        pytest.importorskip("xdist")
    suite.runpytest_subprocess("--junitxml=report.xml", *options, timeout=120)
    cases = tree.parse("report.xml").findall(".//testcase")
    assert len(cases) == 38
    for case in cases:
        name = case.get("name")
        verdict = {"passes": [], "fails": ["failure"], "errs": ["error"]}[name.split("_")[1]]
        assert [each.tag for each in case] == verdict, (name, [each.text for each in case])
        assert not verdict or REASONS[name] in case[0].get("message")


def test_what_a_test_expects_does_not_fail_a_strict_run(suite, command, run):
    chosen = ["-k", "when_expected or is_expected or when_allowed or with_a_fault", os.getcwd()]
    output = run(*command, "run", "--strict", "--", sys.executable, "-m", "pytest", *chosen)
    assert "8 passed" in output


def test_a_run_around_pytest_counts_what_the_children_of_a_test_do(suite, command):
    options = ["--strict", "--expect-tasks", "1", "--", sys.executable, "-m", "pytest"]
    suite.makepyfile(
        test_outer="""
        from test_suite import in_a_child
        def test_it(dla):
            dla.allow("race")
            in_a_child("run_a_frame()")
            in_a_child("misuse()")
        """
    )
    result = suite.run(*command, "run", *options, "test_outer.py", timeout=120)
    result.stderr.fnmatch_lines(["dlashim run: failed by 1 message:", "*1 x error ?bad-loadable?*"])
    assert "--expect-tasks" not in result.stderr.str()


def test_checks_that_are_switched_off_draw_a_warning(suite, monkeypatch):
    monkeypatch.setenv("DLASHIM_CHECK", "off")
    result = suite.runpytest_subprocess("-k", "when_allowed", timeout=120)
    assert "DLASHIM_CHECK=off is set" in result.stdout.str()


def test_options_of_activate_last_over_tests(suite):
    suite.makeconftest("import dlashim; dlashim.activate(outputs='echo')")
    suite.makepyfile(
        test_lasting="""
        from test_suite import run_a_frame
        def test_first(dla):
            dla.configure(outputs="zeros")
            assert run_a_frame() == 0
        def test_second(dla):
            assert run_a_frame() == 30
        def test_without_the_fixture():
            assert run_a_frame() == 30
        """
    )
    suite.runpytest_subprocess("test_lasting.py", timeout=120).assert_outcomes(passed=3)


THREADS = """
import ctypes, threading, time
from ctypes import byref, c_size_t, c_void_p

def consume(waits):
    cuda, pinned = ctypes.CDLL("libcudart.so.13"), c_void_p()
    cuda.cudaMallocHost(byref(pinned), c_size_t(4096))
    cuda.cudaMemsetAsync(pinned, 1, c_size_t(4096), None)
    worker = threading.Thread(target=cuda.cudaDeviceSynchronize)
    worker.start()
    worker.join(None if waits else 0.05)
    ctypes.string_at(pinned, 1)
    worker.join()

def test_careless(dla):
    consume(waits=False)

def test_careless_and_late(dla):
    consume(waits=False)
    assert False

def test_careful(dla):
    consume(waits=True)

def test_watchdog(dla):
    start = time.monotonic()
    consume(waits=True)
    assert time.monotonic() - start < 0.05

def test_of_something_else():
    assert False
"""


def test_with_delays_only_findings_fail_a_test(pytester):
    pytester.makepyfile(THREADS)
    result = pytester.runpytest_subprocess("--dla-delays", "-v")
    result.assert_outcomes(passed=1, failed=3, xfailed=1)
    result.stdout.fnmatch_lines(["*_ test_careless_and_late _*", "dlashim: warning ?race?*"])
    result.stdout.fnmatch_lines(["*test_careful PASSED*", "*test_watchdog XFAIL*"])


ALLOWING = """
from test_suite import dlashim, in_a_child, misuse, pytest

def own_misuse():
    with pytest.raises(dlashim.Error):
        dlashim.Device().load(b"junk")

def test_known(dla):
    misuse()
    in_a_child("misuse()")

def test_new(dla):
    own_misuse()

def test_accepted_by_the_test(dla):
    own_misuse()
    dla.allow("bad-loadable:test_allowing.py")
    dla.allow("race:never.py")
"""


def test_one_finding_can_be_accepted(suite):
    suite.makepyfile(test_allowing=ALLOWING)
    suite.makefile(".txt", known="bad-loadable:test_suite.py  # theirs\r\nleak")
    for options in [["--dla-allow-from", "known.txt"], ["--dla-allow=bad-loadable:test_suite.py"]]:
        result = suite.runpytest_subprocess("test_allowing.py", *options, timeout=120)
        result.assert_outcomes(passed=2, failed=1)
        result.stdout.fnmatch_lines(
            [
                "*_ test_new _*",
                "    the call was made by",
                "        */test_allowing.py:5",
                '    to accept it: dla.allow("bad-loadable:test_allowing.py:5")',
            ]
        )
        unused = re.findall(r'entry "(.*)" matched no finding', result.stdout.str())
        assert unused == ["leak"] * ("known.txt" in options) + ["race:never.py"]
