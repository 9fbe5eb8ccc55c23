"""The C++ header and its examples, built against an installed copy of this build."""

import os

import pytest
from routes import CONSUMERS, MODES, SOURCE, Prefix, need, run

WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return Prefix.install(os.environ["DLASHIM_TEST_BUILD"], tmp_path_factory.mktemp("cpp") / "top")


def build(prefix, folder, source, *packages, standard="c++11"):
    program = folder / source.stem
    flags = prefix.pkg_config("--cflags", "--libs", "dlashim", *packages)
    run(need("c++"), f"-std={standard}", "-g", *WARNINGS, source, "-o", program, *flags)
    return program


def test_handles(prefix, tmp_path):
    program = build(prefix, tmp_path, CONSUMERS / "handles.cpp", "dlashim-fake")
    run(prefix.command, "run", "--strict", "--", program, prefix.loadable(tmp_path))


def test_two_engines(prefix, tmp_path):
    program = build(prefix, tmp_path, SOURCE / "examples/two_engines.cpp")
    tensors = ["--input", "in:int8:chw32:1x32x2x2", "--output", "out:int8:chw32:1x32x1x1"]
    run(prefix.command, "synth", "-o", tmp_path / "second.dla", *tensors)
    loadables = [prefix.loadable(tmp_path), tmp_path / "second.dla"]
    options = ["--strict", "--fail-on=leak", "--expect-tasks=6", "--outputs=echo"]
    for mode in MODES:
        for complete in ["--complete=eager", "--complete=lazy"]:
            done = run(prefix.command, "run", *options, complete, "--", program, mode, *loadables)
            assert done.stdout.splitlines() == [
                f"frame {n}: 32 bytes, from 0{n + 1} to 0{n + 1}" for n in range(3)
            ]


def test_googletest_suite(prefix, tmp_path):
    if run("pkg-config", "gtest_main", check=False).returncode != 0:
        pytest.skip("there is no GoogleTest; scripts/setup installs it")
    source = SOURCE / "examples/gtest_suite.cpp"
    program = build(prefix, tmp_path, source, "dlashim-fake", "gtest_main", standard="c++17")
    prefix.loadable(tmp_path)
    done = run(prefix.command, "run", "--strict", "--", program, cwd=tmp_path)
    assert "[  PASSED  ] 4 tests." in done.stdout
    assert "gtest_suite.cpp:" in done.stderr
