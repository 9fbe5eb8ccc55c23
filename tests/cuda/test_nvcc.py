"""Whole programs as nvcc really compiles them, linked in its default way."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
PROGRAMS = SOURCE / "tests/kernels/programs"
KERNEL = Path(__file__).with_name("kernel.cu")
PTX = "-arch=compute_87"  # With no machine code to make, nvcc is much quicker.
NVCC = shutil.which("nvcc")
pytestmark = pytest.mark.skipif(not NVCC, reason="there is no nvcc on PATH")


def build(folder, *arguments):
    path = folder / "program"
    subprocess.run([NVCC, "-o", path, "-L", BUILD / "stubs/cuda", *arguments], check=True)
    return path


def dlashim(*arguments, status=0):
    done = subprocess.run([BUILD / "tools/dlashim", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def assert_clean(program):
    (line,) = dlashim("run", "--strict", "--kernel-checks=all", program).stderr.splitlines()
    assert line.startswith("dlashim run: checked")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("nvcc"), KERNEL, PTX, "-lineinfo")


def test_kernels_run_and_their_text_comes_at_the_next_wait(program):
    done = dlashim("run", "--strict", program)
    assert done.stdout == "cudaSuccess\nkernel\nkernel\n10 26 102\n"
    assert done.stderr.startswith("dlashim run: checked 0 tasks, 2 kernels and 2 copies or fills;")


def messages(done):
    """Their first lines, without the stacks."""
    return [line for line in done.stderr.splitlines() if not line.startswith(" ")]


def test_a_fault_is_named_once_with_its_line(program):
    done = dlashim("run", program, "overrun")
    assert done.stdout.endswith("cudaErrorIllegalAddress\n")
    (line,) = messages(done)
    assert "error [out-of-bounds] kernel fill_boxes(int) failed at " in line
    assert "kernel.cu:12 " in line
    assert "(launched at " in line and "called at" not in line


def test_with_kernels_fail_every_launch_fails_by_name(program):
    done = dlashim("run", "--kernels=fail", program)
    assert done.stdout == "cudaErrorNotSupported\n10 20 100\n"
    lines = messages(done)
    assert ["error [kernel]" in line and "fill_boxes(int)" in line for line in lines] == [True] * 2


def test_a_skipped_kernel_is_noted_once(program):
    done = dlashim("run", "--kernels=skip", program)
    assert done.stdout == "cudaSuccess\n10 20 100\n"
    (line,) = done.stderr.splitlines()
    assert "note [kernel] kernel fill_boxes(int) is skipped" in line


def test_without_ptx_the_flag_is_given_and_variables_still_work(tmp_path):
    done = dlashim("run", build(tmp_path, KERNEL, "-gencode", "arch=compute_87,code=sm_87"))
    assert done.stdout == "cudaErrorNotSupported\n0 0 0\n"
    assert "kernel fill_boxes(int) cannot run" in done.stderr
    assert "-gencode arch=compute_87,code=compute_87" in done.stderr
    assert "variable boxes starts as zeros" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        f"algorithms.cu {PTX}",
        f"language.cu {PTX} -G",
        "linked.cu linked_part.cu -arch=sm_87 -rdc=true",
        f"mathematics.cu {PTX} --use_fast_math",
        f"warps.cu {PTX} --default-stream=per-thread",
        f"warps.cu {PTX} -G",
    ],
)
def test_a_program_that_checks_itself(arguments, tmp_path):
    words = [PROGRAMS / word if word.endswith(".cu") else word for word in arguments.split()]
    assert_clean(build(tmp_path, *words))


def test_nvrtc_is_not_taken_for_nvidias_runtime(tmp_path):
    libraries = Path(NVCC).resolve().parents[1] / "lib64"
    if not (libraries / "libnvrtc.so").exists():
        pytest.skip("this toolkit has no NVRTC")
    flags = ["-lnvrtc", "-lcuda", f"-Xlinker=-rpath,{libraries}"]
    program = build(tmp_path, PROGRAMS / "compiled_at_run_time.cu", PTX, *flags)
    assert_clean(program)


def test_grid_wide_synchronisation_is_refused_or_traps_as_on_a_gpu(tmp_path):
    program = build(tmp_path, PROGRAMS / "grid.cu", PTX)
    done = dlashim("run", program)
    assert done.stdout == "cudaErrorNotSupported, cudaSuccess\n"
    assert "kernel meet() cannot run: it uses grid-wide synchronisation" in done.stderr
    done = dlashim("run", program, "ordinary")
    assert done.stdout.endswith(", cudaErrorLaunchFailure\n")
    assert "in a launch that is not cooperative" in done.stderr


def test_printf_and_assert(tmp_path):
    done = dlashim("run", build(tmp_path, PROGRAMS / "printing.cu", PTX))
    assert done.stdout == (PROGRAMS / "printing.txt").read_text()
    assert "error [kernel]" in done.stderr


def rows_of(text):
    lines = (line.split(":") for line in text.splitlines())
    return {name: [float(word) for word in words.split()] for name, words in lines}


def test_textures_and_surfaces_give_a_gpus_answers(tmp_path):
    program = build(tmp_path, PROGRAMS / "textures.cu", PTX, "-std=c++17")
    done = dlashim("run", "--kernel-checks=all", program)
    assert "warning" not in done.stderr
    rows, recorded = rows_of(done.stdout), rows_of((PROGRAMS / "textures.txt").read_text())
    assert rows.keys() == recorded.keys()
    # These are the differences that the manual states. Way 3 has a border colour.
    filtered = {"half": 2**-8, "s8": 2**-8} | dict.fromkeys(["u8", "pitched", "u16", "s16"], 2**-15)
    bordered = dict.fromkeys(["u8", "pitched", "s8"], 2**-8) | {"u16": 2**-16, "s16": 2**-16}
    for name, wanted in recorded.items():
        slacks = filtered if "linear" in name else bordered if name.endswith(" 3") else {}
        assert rows[name] == pytest.approx(wanted, rel=0, abs=slacks.get(name.split()[0], 0)), name


def test_the_example_prints_what_it_does_on_a_gpu(tmp_path):
    """tests/gpu/run holds a GPU to the same lines."""
    libraries = ["-I", SOURCE / "include", "-L", BUILD / "src", "-lcudla"]
    example = build(tmp_path, SOURCE / "examples/gpu.cu", PTX, *libraries)
    plane = "fp16:dla_linear:1x1x60x150"
    dlashim("synth", "-o", tmp_path / "net", "--input", f"in:{plane}", "--output", f"out:{plane}")
    for mode in ["eager", "lazy"]:
        options = ["--strict", "--outputs=echo", f"--complete={mode}"]
        assert dlashim("run", *options, example, tmp_path / "net").stdout.splitlines() == [
            f"frame {frame}: 81 pixels around ({13 + 9 * frame}, 22)" for frame in range(3)
        ]


@pytest.mark.parametrize("flags", [[], ["-Xfatbin", "-compress-all"], ["-rdc=true"]])
def test_registers_come_from_the_machine_code(tmp_path, flags):
    source = KERNEL.with_name("registers.cu")
    done = dlashim("run", build(tmp_path, source, "-arch=sm_87", *flags))
    registers, fitting, full = map(int, done.stdout.split())
    assert (registers > 96, fitting, full) == (True, 0, 701)
    assert f"needs {registers} registers" in done.stderr


def test_code_for_a_later_gpu_loads_only_under_its_profile(tmp_path):
    later = build(tmp_path, KERNEL, "-arch=compute_89")
    done = dlashim("run", later, status=1)
    assert "built for sm_89, and the GPU is sm_87" in done.stderr
    dlashim("run", "--strict", "--profile=rtx-spark", later)
