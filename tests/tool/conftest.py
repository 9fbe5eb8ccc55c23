"""What the tests of the command share. The layouts here are written from docs/layouts.md alone."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])


class Tool:
    build = BUILD
    path = BUILD / "tools/dlashim"

    def __call__(self, *arguments, status=0, env=None, **more):
        result = subprocess.run(
            [self.path, *map(str, arguments)],
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
            **more,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def synth(self, inputs, outputs, name="net.dla"):
        self("synth", "-o", name, "--input", *inputs.split(), "--output", *outputs.split())
        return name

    def inspect(self, path):
        return json.loads(self("inspect", "--json", path).stdout)

    def infer(self, *arguments, fake="outputs=echo", status=0):
        env = {"DLASHIM_BACKEND": "fake", "DLASHIM_FAKE": fake}
        return self("infer", *arguments, status=status, env=env)


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Tool()


@pytest.fixture
def loadables():
    if not os.environ.get("DLASHIM_TEST_LOADABLES"):
        pytest.skip("DLASHIM_TEST_LOADABLES is not set, so no real loadable is read")
    return Path(os.environ["DLASHIM_TEST_LOADABLES"])


@pytest.fixture
def onnxruntime():
    if not (BUILD / "stubs/formats/onnx/libonnxruntime.so.1").exists():
        pytest.skip("the build has no ONNX Runtime; scripts/get-onnxruntime fetches it")


def pad(array, axis, multiple):
    widths = [(0, 0)] * array.ndim
    widths[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, widths)


@pytest.fixture
def layout():
    """Gives the buffer for dense values, and the values that reading it gives back."""

    def pack(dense, kind, form, scale=1.0):
        n, c, h, w = dense.shape
        with np.errstate(over="ignore"):
            if kind == "fp16":
                stored, scale = dense.astype(np.float16), 1.0
            else:
                steps = np.nan_to_num(dense / np.float32(scale))
                stored = np.clip(np.rint(steps), -128, 127).astype(np.int8)
        if form == "dla_linear":
            packed = pad(stored, 3, 64 // stored.itemsize)
        elif form == "dla_hwc4":
            pixels = pad(stored, 1, 1 if c == 1 else 4).transpose(0, 2, 3, 1)
            packed = pad(pixels.reshape(n, h, -1), 2, 64 // stored.itemsize)
        else:
            lanes = int(form.removeprefix("chw"))
            packed = pad(stored, 1, lanes).reshape(n, -1, lanes, h, w).transpose(0, 1, 3, 4, 2)
        return packed.tobytes(), stored.astype(np.float32) * np.float32(scale)

    return pack
