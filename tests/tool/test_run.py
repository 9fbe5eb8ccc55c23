import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

WAITING = [[], ["--strict"]]  # without --strict, the program takes the command's place

# Says whose libraries it got: those in the run path answer 99.
PROGRAM = """
#include <stdio.h>
int cudlaDeviceGetCount(unsigned long *), cudaGetDeviceCount(int *), cuInit(unsigned);
int NvSciBufModuleOpen(void **);
void NvSciBufModuleClose(void *);
int main(void) {
    unsigned long engines; int gpus; void *module;
    printf("%d %d ", cudlaDeviceGetCount(&engines), NvSciBufModuleOpen(&module));
    printf("%d %d", cuInit(0), cudaGetDeviceCount(&gpus));
    NvSciBufModuleClose(module);
}
"""
VENDOR = {
    "libcudla.so.1": "int cudlaDeviceGetCount(void) { return 99; }",
    "libnvscibuf.so.1": "int NvSciBufModuleOpen(void) { return 99; } void NvSciBufModuleClose() {}",
    "libcuda.so.1": "int cuInit(void) { return 99; }",
    "libcudart.so.12": "int cudaGetDeviceCount(void) { return 99; }",
}


def compile_c(text, output, *flags):
    command = ["cc", "-o", output, "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=text, text=True, check=True)


def program_with_rpath(*flags):
    for name, text in VENDOR.items():
        compile_c(text, name, "-shared", "-fPIC", f"-Wl,-soname,{name}")
    compile_c(PROGRAM, "program", *VENDOR, f"-Wl,--disable-new-dtags,-rpath,{Path.cwd()}", *flags)
    return "./program"


def environment(tool, *options, env=None):
    text = tool("run", *options, "--", "env", "-0", env=env).stdout
    return dict(entry.split("=", 1) for entry in text.split("\0") if entry)


def infer(tool):
    return ["--", tool.path, "infer", tool.synth("a:fp16:chw16:1x1x1x1", "b:fp16:chw16:1x1x1x1")]


def test_it_wins_over_a_run_path_but_leaves_real_cuda_alone(tool):
    program = program_with_rpath()
    assert subprocess.check_output(program, text=True) == "99 99 99 99"
    assert tool("run", program).stdout == "0 0 0 0"
    for options, env in [(["--cuda=real"], {}), ([], {"DLASHIM_FAKE": "cuda=real"})]:
        assert tool("run", *options, program, env=env).stdout.endswith(" 0 99 99")
        assert "stubs/cuda" not in environment(tool, *options, env=env)["LD_LIBRARY_PATH"]


def test_a_program_with_address_sanitizer(tool):
    try:
        compile_c("int main(void) {}", "probe", "-fsanitize=address")
        subprocess.run("./probe", check=True)
    except subprocess.CalledProcessError:
        pytest.skip("cc cannot make a program with AddressSanitizer that runs here")
    assert tool("run", program_with_rpath("-fsanitize=address")).stdout == "0 0 0 0"


def test_a_moved_prefix_with_a_space(tool):
    install = ["meson", "install", "--no-rebuild", "-C", tool.build, "--destdir", Path.cwd() / "a"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    command = next(path for path in Path("a").rglob("dlashim") if path.is_file())
    command.parent.parent.rename("my préfix")
    Path("link").symlink_to(Path("my préfix", command.parent.name, "dlashim"))
    tool.path = Path("link").absolute()
    assert tool("run", program_with_rpath()).stdout == "0 0 0 0"
    report = json.loads(tool("run", tool.path, "doctor", "--json").stdout)
    assert all("my préfix" in report[key]["path"] for key in ["cudla", "cuda", "nvscisync"])
    tool("run", "--strict", *infer(tool))
    assert list(Path("my préfix").rglob("man1/dlashim.1"))
    shutil.rmtree(next(Path("my préfix").rglob("libnvcudla.so")).parent)
    assert "the fakes are not installed" in tool("run", "true", status=125).stderr


def test_variables_stay_and_options_add(tool):
    before = {
        "DLASHIM_BACKEND": "none",
        "DLASHIM_CHECK": "abort",
        "DLASHIM_FAKE": "outputs=echo",
        "DLASHIM_LOG": "off",
        "LD_LIBRARY_PATH": "/theirs",
        "LD_PRELOAD": "libm.so.6",
    }
    after = environment(tool, "--log=error", "--trace=t.json", "--latency", "5ms", env=before)
    assert (after["DLASHIM_BACKEND"], after["DLASHIM_CHECK"]) == ("none", "abort")
    assert (after["DLASHIM_LOG"], after["DLASHIM_FAKE"]) == ("error", "outputs=echo,latency=5ms")
    assert after["DLASHIM_TRACE"] == str(Path.cwd() / "t.json")
    assert after["LD_LIBRARY_PATH"].endswith(":/theirs")
    assert after["LD_PRELOAD"].startswith("libm.so.6:")
    assert all(environment(tool, env={"LD_LIBRARY_PATH": ""})["LD_LIBRARY_PATH"].split(":"))


def test_a_value_reaches_the_fake_whatever_it_holds(tool):
    name = "a, \"b\" 'c',hold=all $x\\ "
    tool("run", "--summary", name, *infer(tool))
    assert json.loads(Path(name).read_text())


def test_every_key_of_the_fake_is_an_option(tool):
    refusal = tool("run", "true", env={"DLASHIM_FAKE": "colour=red"}, status=125).stderr
    keys = re.split(", | or ", refusal.split("; use ")[1].strip())
    assert len(keys) > 10
    assert [key for key in keys if f"  --{key} " not in tool("run", "--help").stdout] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--profile=thor", "orin-nx"),
        ("--latency=5", "with its unit"),
        ("--fail=cudlaNothing@1:1", "cudlaNothing"),
        ("--cuda=real --complete=lazy", "cuda=real"),
        ("--check=on", "strict or abort"),
        ("--log=loud", "info or debug"),
        ("--fail-on=leaks", "leak,"),
        ("--colour=red", "no option --colour"),
    ],
)
def test_bad_options_start_nothing(tool, words, cause):
    assert cause in tool("run", *words.split(), "--", "touch", "ran", status=125).stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize("options", WAITING)
def test_statuses_are_a_shells(tool, options):
    Path("plain").touch()
    tool("run", *options, "sh", "-c", "exit 42", status=42)
    tool("run", *options, "sh", "-c", "kill -KILL $$", status=-signal.SIGKILL)
    tool("run", *options, "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert "No such file" in tool("run", *options, "./absent", status=127).stderr
    assert "Permission" in tool("run", *options, "./plain", status=126).stderr
    assert tool("run", *options, "printf", "%s|", "--help", "", "--").stdout == "--help||--|"
    assert tool("run", *options, "cat", input="piped").stdout == "piped"


@pytest.mark.parametrize("options", WAITING)
def test_signals_reach_the_program(tool, options):
    script = "trap 'exit 7' TERM; echo ready; for i in $(seq 300); do sleep 0.1; done"
    command = [tool.path, "run", *options, "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 7


def test_strict_sees_what_the_program_hides(tool):
    Path("tmp").mkdir()
    env = {"TMPDIR": "tmp", "DLASHIM_LOG": "off", "DLASHIM_MESSAGE_FILE": "theirs"}
    tool("run", "--strict", *infer(tool))
    hidden = ["sh", "-c", 'cd /; "$0" infer /dev/null 2>/dev/null; exit $1', tool.path]
    tool("run", *hidden, 0)
    assert "[bad-loadable]" in tool("run", "--strict", *hidden, 0, env=env, status=1).stderr
    tool("run", "--strict", *hidden, 9, status=9)
    assert "[bad-loadable]" in Path("theirs").read_text()
    assert os.listdir("tmp") == []


def test_fail_on_takes_notes_too(tool):
    tool("run", "--fail-on=leak", *infer(tool))
    tool("run", "--fail-on=leak", "--fail-on=fake", *infer(tool), status=1)


def test_the_static_runtime_is_recognised_across_blocks(tool):
    """The file is read in blocks of about 64 KiB, and a mark may straddle two."""
    compile_c("int main(void) {}", "small")
    start = Path("small").read_bytes().ljust(65490, b"\0")
    for tail, found in [
        (b"cudaErrorInsufficientDriver\0cuGetExportTable", True),
        (b"cuGetExportTable", False),
    ]:
        Path("small").write_bytes(start + tail)
        assert ("-cudart shared" in tool("run", "./small").stderr) == found
    assert tool("run", tool.path, "--version").stderr == ""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_nvidias_static_runtime_and_no_other(tool):
    compile_c("int cudaFree(void *); int main(int n) { return n > 1 && cudaFree(0); }", "a.o", "-c")
    for name, flags in {
        "static": [],
        "shared": ["-cudart", "shared"],
        "ours": ["-L", tool.build / "stubs/cuda"],
    }.items():
        subprocess.run(["nvcc", "a.o", "-Xlinker", "-s", "-o", name, *flags], check=True)
        message = tool("run", name, env={"PATH": str(Path.cwd())}).stderr
        assert ("[static-runtime]" in message and "-cudart shared" in message) == (name == "static")
    assert tool("run", "--cuda=real", "./static").stderr == ""
