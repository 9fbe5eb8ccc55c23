"""scripts/conformance as a board's owner runs it, with our libraries standing in for theirs."""

import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SCRIPT = Path(os.environ["DLASHIM_TEST_SOURCE"]) / "scripts/conformance"


@pytest.fixture
def loadable(tmp_path):
    path = tmp_path / "my net.dla"
    tensors = ["--input", "x:int8:dla_linear:1x1x4x64", "--output", "y:fp16:chw16:1x3x4x4"]
    subprocess.run([BUILD / "tools/dlashim", "synth", "-o", path, *tensors], check=True)
    return path


def conformance(loadable, fake, *options, folders=("src", "stubs", "stubs/cuda")):
    libraries = [word for folder in folders for word in ("-L", BUILD / folder)]
    return subprocess.run(
        [SCRIPT, *libraries, "-o", loadable.parent / "work folder", *options, loadable],
        env=os.environ | {"DLASHIM_BACKEND": "fake", "DLASHIM_FAKE": fake, "LD_LIBRARY_PATH": ""},
        capture_output=True,
        text=True,
        check=False,
    )


def rows(result, verdict):
    return [line for line in result.stdout.splitlines() if f"| {verdict}" in line]


def test_every_row_agrees_and_the_table_names_the_fake(loadable):
    result = conformance(loadable, "outputs=echo")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "FAKE DLA" in result.stdout
    agreeing = rows(result, "agrees")
    assert f"\n{len(agreeing)} agree, 0 differ, 3 skipped" in result.stdout
    assert all("the fakes give a message" in row for row in rows(result, "skipped"))
    assert {row.split("|")[3].strip() for row in agreeing} == {"documented", "observed", "assumed"}


def test_differences_and_skips_are_explained_and_spare_the_other_rows(loadable):
    result = conformance(loadable, "outputs=echo,profile=orin-nx,fail=cudlaSetTaskTimeoutInMs@2:5")
    assert result.returncode == 1
    differing = rows(result, "DIFFERS")
    assert len(differing) == 2
    assert all("cudlaSetTaskTimeoutInMs gave 5, not 0" in row for row in differing)
    assert sum(row.endswith("there is one engine |") for row in rows(result, "skipped")) == 2


def test_a_case_that_hangs_is_ended_and_the_rest_go_on(loadable):
    # Only the cases of two engines use engine 1, where tasks now stay for their 30 s.
    result = conformance(loadable, "outputs=echo,hold=1,patience=off", "-t", "3")
    hung = [row for row in rows(result, "DIFFERS") if "The second engine" in row]
    assert [row.endswith("no answer in 3 s |") for row in hung] == [True] * 2
    assert "agrees" in result.stdout.splitlines()[-3]


def test_a_file_that_is_no_loadable_gets_one_error_and_no_table(loadable):
    loadable.write_bytes(b"ftrt" + bytes(100))
    result = conformance(loadable, "")
    assert (result.returncode, result.stdout) == (2, "")
    assert "--buildDLAStandalone" in result.stderr


def test_a_missing_library_is_named(loadable):
    result = conformance(loadable, "", folders=["src", "stubs"])
    assert result.returncode == 2
    assert "libcudart is not in" in result.stderr
