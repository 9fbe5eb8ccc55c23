"""Kernel launches as nvcc really compiles them, linked in its default way."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

STUBS = Path(os.environ["DLASHIM_TEST_BUILD"]) / "stubs"
NVCC = shutil.which("nvcc")
pytestmark = pytest.mark.skipif(not NVCC, reason="there is no nvcc on PATH")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("nvcc") / "kernel"
    source = Path(__file__).with_name("kernel.cu")
    subprocess.run([NVCC, source, "-o", path, "-L", STUBS / "cuda"], check=True)
    return path


def run(program, options):
    variables = {"LD_LIBRARY_PATH": str(STUBS / "cuda"), "DLASHIM_FAKE": options}
    return subprocess.run([program], env=variables, capture_output=True, text=True, check=True)


def test_every_launch_fails_with_the_kernels_name(program):
    result = run(program, "")
    assert result.stdout == "cudaErrorNotSupported 0\n"
    lines = result.stderr.splitlines()
    assert ["error [kernel]" in line and "fill_boxes" in line for line in lines] == [True, True]


def test_a_skipped_kernel_is_noted_once(program):
    result = run(program, "kernels=skip")
    assert result.stdout == "cudaSuccess 0\n"
    lines = result.stderr.splitlines()
    assert ["note [kernel]" in line and "fill_boxes" in line for line in lines] == [True]
