"""Under Meson these tests use the package in the build tree, and otherwise the installed one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

if "DLASHIM_TEST_BUILD" in os.environ:
    folders = [
        os.environ["DLASHIM_TEST_BUILD"] + "/python",
        os.environ["DLASHIM_TEST_SOURCE"] + "/.cache/vendor/python",
    ]
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = ":".join(folders)
    os.environ["PYTEST_PLUGINS"] = "dlashim.pytest_plugin"
    pytest_plugins.append("dlashim.pytest_plugin")

SCRIPT = Path(sys.executable).with_name("dlashim")


@pytest.fixture(scope="session")
def command():
    return [sys.executable, "-m", "dlashim"] if "DLASHIM_TEST_BUILD" in os.environ else [SCRIPT]


@pytest.fixture(scope="session")
def synth(tmp_path_factory):
    from dlashim import PREFIX

    def make(*arguments):
        path = tmp_path_factory.mktemp("loadable") / "net.dla"
        subprocess.check_output([PREFIX / "bin/dlashim", "synth", "-o", path, *arguments])
        return path

    return make


@pytest.fixture(scope="session")
def loadable(synth):
    """Its rows are padded, from 10 bytes to 64."""
    return synth("--input=in':fp16:dla_linear:1x2x3x5", "--output=out':fp16:dla_linear:1x2x3x5")


@pytest.fixture(params=["hybrid", "standalone"])
def mode(request):
    return request.param


@pytest.fixture
def run(tmp_path):
    """Runs a program that must succeed, and returns all that it printed."""

    def run(*words, **variables):
        result = subprocess.run(
            words,
            cwd=tmp_path,
            env={**os.environ, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

    return run
