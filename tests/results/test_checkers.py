"""Users run their programs under other checkers too, which must find nothing in the fakes."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
EXAMPLES = ["hybrid", "standalone", "pipeline_plain", "pipeline_owned"]
X, Y = "x':fp16:dla_linear:1x8x64x64", "y':fp16:chw16:1x8x64x64"


def assert_clean(*words):
    command = [BUILD / "tools/dlashim", "run", "--strict", "--fail-on=leak", *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "frame 0" in done.stdout
    (closing,) = [line for line in done.stderr.splitlines() if "note [fake]" not in line]
    assert closing.startswith("dlashim run: checked")


@pytest.mark.parametrize("example", EXAMPLES)
def test_thread_sanitizer_with_a_model(example, loadable, model, tmp_path):
    includes = ["include", "stubs/include", "stubs/include/cuda"]
    shim = "-ldlashim" if example == "pipeline_owned" else "-lcudla"
    subprocess.run(
        ["cc", "-fsanitize=thread", SOURCE / f"examples/{example}.c", "-o", tmp_path / example]
        + [f"-I{SOURCE / folder}" for folder in includes]
        + [f"-L{BUILD / folder}" for folder in ["src", "stubs", "stubs/cuda"]]
        + [shim, "-lnvscibuf", "-lnvscisync", "-lcudart"],
        check=True,
    )
    # Large enough that ONNX Runtime would share the work among its threads.
    path = model(
        """(float[1,8,64,64] x) => (float[1,8,64,64] y) {
            a = Conv<pads=[1,1,1,1]>(x, w)
            b = Sigmoid(a)
            y = Conv<pads=[1,1,1,1]>(b, w)
        }""",
        weights={"w": np.ones((8, 8, 3, 3), np.float32)},
    )
    assert_clean("--onnx", path, "--threads=4", "--", tmp_path / example, loadable([X], [Y]).path)


@pytest.mark.skipif(not shutil.which("valgrind"), reason="there is no valgrind")
@pytest.mark.parametrize("example", EXAMPLES)
def test_valgrind(example, loadable):
    valgrind = ["valgrind", "--quiet", "--leak-check=full", "--error-exitcode=9"]
    assert_clean("--", *valgrind, BUILD / "examples" / example, loadable([X], [Y]).path)
