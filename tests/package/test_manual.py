"""The commands of the README and the tutorial, as they are printed.

They run on an installed copy of this build. scripts/test-wheel tests installing with pip.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from routes import SOURCE, Prefix, need, run

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
MARK = "=== next command ==="


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if not (SOURCE / ".cache/onnxruntime").exists():
        pytest.skip("there is no ONNX Runtime; scripts/setup gets it")
    return Prefix.install(BUILD, tmp_path_factory.mktemp("manual") / "prefix")


@pytest.fixture
def shell(prefix, tmp_path):
    """Runs a script in what looks like a clone, and gives all that it printed."""
    for folder in ["examples", "include", "src"]:
        shutil.copytree(SOURCE / folder, tmp_path / folder)
    env = {"HOME": str(tmp_path), "PATH": f"{prefix.command.parent}:{os.environ['PATH']}"}
    return lambda script: run("bash", "-c", f"exec 2>&1\n{script}", env=env, cwd=tmp_path).stdout


def test_the_tutorial(shell):
    need("nvcc")
    session = "".join(blocks("docs/tutorial.md", "console"))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
    # The mark must leave the last command's status for the next one to show.
    script = f"mark() {{ echo '{MARK}'; return $1; }}\n"
    script += "".join(f"{command}\nmark $?\n" for command, _ in steps)
    outputs = shell(script).split(MARK + "\n")
    assert len(outputs) == len(steps) + 1 > 10
    for (command, shown), printed in zip(steps, outputs, strict=False):
        pattern = re.escape(shown).replace(re.escape("...\n"), ".*")
        assert re.fullmatch(pattern, printed, re.DOTALL), f"{command}\n{printed}"


def test_the_readmes_routes(shell, tmp_path):
    gate, _, ship_one_binary = blocks("README.md", "sh")
    (synth,) = re.findall(r"`(dlashim synth .*?)`", (SOURCE / "README.md").read_text())
    shutil.copy(SOURCE / "examples/tutorial/lights.onnx", tmp_path / "model.onnx")
    (tmp_path / "Makefile").write_text("app:\n\t$(CC) examples/hybrid.c -o $@ -lcudla -lcudart\n")
    assert "frame 0: 192 bytes" in shell(f"set -e\n{synth}\n{gate}")
    assert "frame 5: 192 bytes" in shell(f"{ship_one_binary}dlashim run ./a.out model.dla")

    (program,) = blocks("README.md", "python")
    env = {"PYTHONPATH": str(BUILD / "python")}
    printed = run(sys.executable, "-c", program, env=env, cwd=tmp_path).stdout
    assert printed.count("0.333") == 3
