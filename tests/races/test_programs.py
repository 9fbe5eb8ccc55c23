"""The race checks in a whole process: lines, other handlers, debuggers, fork and the timeline."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
CLIENT = SOURCE / "tests/races/linux/client.c"
LIBRARIES = [BUILD / folder for folder in ["src", "stubs", "stubs/cuda"]]
RACE = "open download peek wait"


def place_of(mark):
    lines = CLIENT.read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if f"/* {mark} */" in line]
    return f"client.c:{number}"


def needs(tool):
    return shutil.which(tool) or pytest.skip(f"there is no {tool}")


def build(folder, *flags, compiler="cc", shim=("-lcudla",), source=CLIENT, name="client"):
    includes = ["include", "stubs/include", "stubs/include/cuda"]
    subprocess.run(
        [needs(compiler), source, "-o", folder / name, *flags]
        + ["-D_GNU_SOURCE", "-DDLASHIM_CUDA_SUBSET"]
        + [f"-I{SOURCE / include}" for include in includes]
        + [f"-L{path}" for path in LIBRARIES]
        + [f"-Wl,-rpath,{path}" for path in LIBRARIES]
        + [*shim, "-lcudart"],
        check=True,
    )
    return folder / name


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return build(tmp_path_factory.mktemp("client"), "-g")


def run(command, steps="", **variables):
    env = {**os.environ, "DLASHIM_BACKEND": "fake", **variables}
    command = command if isinstance(command, list) else [command]
    return subprocess.run(
        command + steps.split(), env=env, capture_output=True, text=True, timeout=60
    )


def warnings(result):
    return re.findall(r"^dlashim: (?:warning|error) \[([a-z-]+)\]", result.stderr, re.MULTILINE)


def assert_race_with_lines(result):
    assert warnings(result) == ["race"], result.stderr
    assert f"the CPU at {place_of('PEEK')} reads byte 0" in result.stderr
    assert f" at {place_of('COPY')} writes it" in result.stderr


@pytest.mark.parametrize("complete", ["eager", "lazy"])
def test_a_race_is_named_on_every_run_and_its_mended_twin_on_none(client, complete):
    for _ in range(10):
        result = run(client, RACE, DLASHIM_FAKE=f"complete={complete}")
        assert (result.returncode, warnings(result)) == (0, ["race"])
        mended = run(client, "open download wait peek", DLASHIM_FAKE=f"complete={complete}")
        assert (mended.stdout, warnings(mended)) == ("byte 7\n", [])


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-g -O2 -D_FORTIFY_SOURCE=2"),
        ("gcc", "-gdwarf-4 -no-pie"),
        ("clang", "-g -O2"),
        ("gcc", "-g -fsanitize=address"),
        ("gcc", "-g -fsanitize=thread"),
    ],
)
def test_a_report_has_lines_and_stacks(tmp_path, compiler, flags):
    result = run(build(tmp_path, *flags.split(), compiler=compiler), RACE)
    assert result.returncode == 0, result.stderr
    assert_race_with_lines(result)
    stack = r"\n    the CPU was in\n        peek at /\S+client.c:\d+\n        main at "
    assert re.search(stack, result.stderr)


def test_a_static_shims_frames_are_left_out(tmp_path):
    program = build(
        tmp_path, "-g", shim=[BUILD / "src/libdlashim.a", *os.environ.get("LDFLAGS", "").split()]
    )
    result = run(program, "open misuse", DLASHIM_BACKEND=str(BUILD / "stubs/libnvcudla.so"))
    assert f"(called at {place_of('MISUSE')})" in result.stderr


@pytest.mark.parametrize(
    "file, name",
    [
        ("include/cuda_helpers/client.c", "client"),
        ("src/base/file.c.d/client.c", "client"),
        ("client.c", "cuda.test"),
        ("client.c", "cudla.out"),
    ],
)
def test_a_name_like_one_of_ours_loses_no_line(tmp_path, file, name):
    source = tmp_path / file
    source.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(CLIENT, source)
    assert_race_with_lines(run(build(tmp_path, "-g", source=source, name=name), RACE))


def test_a_library_that_was_opened_by_a_relative_path_keeps_its_lines(tmp_path, monkeypatch):
    build(tmp_path, "-g", "-shared", "-fPIC", name="plugin.so")
    monkeypatch.chdir(tmp_path)
    host = (
        "import ctypes, os, sys; words = [os.fsencode(word) for word in sys.argv];"
        "ctypes.CDLL('./plugin.so').main(len(words), (ctypes.c_char_p * len(words))(*words))"
    )
    assert_race_with_lines(run([sys.executable, "-c", host], f"chdir {RACE}"))


def test_with_cuda_real_a_message_says_what_is_not_watched(client):
    result = run(client, "standalone", DLASHIM_FAKE="cuda=real", DLASHIM_LOG="info")
    assert "[untracked] the CPU's own accesses are not watched with cuda=real" in result.stderr


def test_an_input_that_the_cpu_did_not_fill_is_named(client, tmp_path):
    tensors = [
        "--input",
        "in:int8:dla_linear:1x1x128x64",
        "--output",
        "out:int8:dla_linear:1x1x1x64",
    ]
    synth = [BUILD / "tools/dlashim", "synth", "-o", tmp_path / "net.dla", *tensors]
    subprocess.run(synth, check=True, capture_output=True)
    net = {"LOADABLE": str(tmp_path / "net.dla")}
    assert "but nothing has written to it" in run(client, "open task", **net).stderr
    assert "written the value at byte 1," in run(client, "open poke task", **net).stderr
    assert "unwritten-input" not in run(client, "open zero task", **net).stderr


def test_without_lines_a_report_has_the_module_and_offset(tmp_path):
    result = run(build(tmp_path, "-s"), RACE)
    assert re.search(r"the CPU at client\+0x[0-9a-f]+ reads", result.stderr)


def test_libdw_is_loaded_only_for_a_report(client):
    """Its leaks would be a report too, so the correct program is ended before its exit."""
    correct = run(client, "open download wait peek raise", LD_DEBUG="libs")
    assert "libdw" not in correct.stderr
    assert "libdw" in run(client, RACE, LD_DEBUG="libs").stderr


def test_check_modes(client):
    assert warnings(run(client, RACE, DLASHIM_CHECK="off")) == []
    aborted = run(client, RACE, DLASHIM_CHECK="abort")
    assert (aborted.returncode, aborted.stdout) == (-signal.SIGABRT, "")
    assert_race_with_lines(aborted)


def test_a_race_while_standard_error_is_locked_does_not_hang(client):
    result = run(client, "open download peek-locked wait overrun")
    assert result.returncode == 0
    assert result.stdout.startswith("byte")


@pytest.mark.parametrize(
    "steps, found",
    [
        ("overrun", ["out-of-bounds"]),
        ("upload-part poke", ["race"]),
        ("upload-part", []),
    ],
)
def test_what_leaves_only_a_trace_is_found_at_exit_at_the_latest(client, steps, found):
    assert warnings(run(client, f"open {steps}")) == found


@pytest.mark.parametrize("step", ["crash", "execute", "raise"])
def test_a_real_crash_is_the_programs_own(client, step):
    result = run(client, f"{RACE} {step}")
    assert (result.returncode, warnings(result)) == (-signal.SIGSEGV, ["race"])


@pytest.mark.parametrize("start", ["handler open", "open handler"])
def test_the_programs_handler_gets_its_crash_and_not_ours(client, start):
    result = run(client, f"{start} download peek wait crash")
    assert result.returncode == 77
    assert_race_with_lines(result)


def test_a_later_handler_may_pass_a_crash_back_to_ours(client):
    result = run(client, "handler open chain download peek wait crash")
    assert (result.returncode, warnings(result)) == (77, ["race"])
    assert result.stdout.count("passed on") == 1


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitizer_still_names_a_crash(tmp_path, sanitizer):
    result = run(build(tmp_path, "-g", f"-fsanitize={sanitizer}"), f"{RACE} crash")
    assert warnings(result) == ["race"]
    assert "Sanitizer: SEGV on unknown address" in result.stderr
    assert re.search(r"#0 .*crash ", result.stderr)


def test_gdb_stops_at_the_race_and_then_at_the_crash(client):
    commands = ["-ex", "run", "-ex", "continue"]
    gdb = [needs("gdb"), "-batch", "-nx", "-iex", "set debuginfod enabled off", *commands]
    result = run([*gdb, "--args", client], f"{RACE} crash")
    if "ptrace" in result.stderr:
        pytest.skip("gdb may not trace a process here")
    stops = re.findall(r" at \S+/(client.c:\d+)", result.stdout)
    assert stops == [place_of("PEEK"), place_of("CRASH")]
    assert warnings(result) == ["race"]


def test_under_valgrind_pages_stay_open_and_sums_still_find_writes(client):
    valgrind = [needs("valgrind"), "-q", "--error-exitcode=9", client]
    result = run(valgrind, f"{RACE} upload poke wait overrun", DLASHIM_LOG="info")
    assert (result.returncode, warnings(result)) == (0, ["race", "out-of-bounds"]), result.stderr
    assert "[untracked] the CPU's own accesses are not watched under Valgrind" in result.stderr


PYTHON = """
import ctypes, faulthandler, sys
cuda = ctypes.CDLL(sys.argv[1])
device = ctypes.c_void_p()
if sys.argv[2] == "first":
    faulthandler.enable()
cuda.cudaMalloc(ctypes.byref(device), ctypes.c_size_t(64))
faulthandler.enable()
cuda.cudaMemset(device, 7, ctypes.c_size_t(64))
cuda.cudaDeviceSynchronize()
print(ctypes.string_at(device, 1), flush=True)
ctypes.string_at(8, 1)
"""


@pytest.mark.parametrize("when", ["first", "later"])
def test_pythons_faulthandler_gets_the_crash_and_not_ours(when):
    result = run([sys.executable, "-c", PYTHON, BUILD / "stubs/cuda/libcudart.so.13", when])
    assert (result.returncode, result.stdout) == (-signal.SIGSEGV, "b'\\x07'\n")
    assert warnings(result) == ["device-memory"]
    assert result.stderr.count("Fatal Python error: Segmentation fault") == 1


def test_a_forked_child_has_memory_of_its_own_and_is_watched_too(client):
    result = run(client, "open download wait fork peek poke download peek wait poke")
    assert result.stdout.startswith("byte 7\n")
    assert result.stdout.endswith("parent's byte 7\n")
    assert_race_with_lines(result)


@pytest.mark.parametrize(
    "steps, found",
    [
        ("upload pause fork poke", []),
        ("upload-part pause fork poke wait", []),
        ("download pause fork peek", ["race", "race"]),
        ("download wait no-descriptors fork peek", ["forked"]),
        ("download wait no-descriptors fork", []),
    ],
)
def test_a_forked_child_hears_only_of_what_is_wrong_with_its_copy(client, steps, found):
    assert warnings(run(client, f"open {steps}")) == found


@pytest.mark.parametrize(
    "steps, reason", [("no-descriptors allocate", "would not map twice"), ("many", "16,000")]
)
def test_past_a_limit_memory_is_plain_and_the_fakes_say_so(client, steps, reason):
    result = run(client, f"open {steps} download wait peek")
    assert (result.returncode, result.stdout, warnings(result)) == (0, "byte 7\n", ["untracked"])
    assert re.search(rf"\[untracked\] .*{reason}", result.stderr)


def test_the_timeline_has_streams_arrows_and_marks(client, tmp_path):
    run(client, RACE, DLASHIM_TRACE=str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())
    tracks = {e["tid"]: e["args"]["name"] for e in events if e.get("name") == "thread_name"}
    slices = [e for e in events if e["ph"] == "X"]

    def slice_at(event):
        (name,) = {
            s["name"]
            for s in slices
            if s["tid"] == event["tid"] and s["ts"] <= event["ts"] <= s["ts"] + s["dur"] + 1e-3
        }
        return tracks.get(event["tid"], "thread"), name

    starts = {e["id"]: slice_at(e) for e in events if e["ph"] == "s"}
    arrows = [(starts[e["id"]], slice_at(e)) for e in events if e["ph"] == "f"]
    assert arrows == [
        (("the default stream", "a fill"), ("stream 2", "a wait")),
        (("stream 2", "a copy"), ("thread", "cudaStreamSynchronize")),
    ]
    marks = [(tracks[e["tid"]], e["args"]["with"]) for e in events if e.get("cat") == "race"]
    assert marks == [("stream 2", place_of("PEEK"))]
