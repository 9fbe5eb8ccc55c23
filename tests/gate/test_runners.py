"""Build systems and test runners, with the lines that the manual gives for them."""

import os
import re
import shutil
import struct
import sys
import xml.etree.ElementTree as tree
from pathlib import Path

import pytest
from routes import SOURCE, need, run

VENV = Path(sys.executable).parent
CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.16)
project(app C)
enable_testing()
add_executable(app app.c vendor/vendor.c)
target_link_libraries(app cudla cudart)
foreach(fault none known)
  add_test(NAME ${fault} COMMAND app ${fault} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
endforeach()
"""
MESON_BUILD = """
project('app', 'c')
app = executable('app', 'app.c', 'vendor/vendor.c', link_args: ['-lcudla', '-lcudart'])
foreach fault : ['none', 'known']
  test(fault, app, args: fault, workdir: meson.current_source_dir())
endforeach
"""


def line_in_manual(word):
    lines = (SOURCE / "docs/ci.md").read_text().splitlines()
    (line,) = [line for line in lines if word in line and line.startswith(("cmake", "meson"))]
    return line


def failed_tests(report):
    tests = tree.parse(report).findall(".//testcase")
    assert len(tests) == 2
    failed = [test for test in tests if test.find("failure") is not None]
    return [test.get("name").split(":")[-1] for test in failed]


@pytest.mark.parametrize("variable", ["CMAKE_TEST_LAUNCHER", "CMAKE_CROSSCOMPILING_EMULATOR"])
def test_ctest_gives_each_test_its_verdict(unbuilt, variable):
    folder = VENV if variable == "CMAKE_TEST_LAUNCHER" else need("cmake").parent
    env = {"PATH": f"{unbuilt.command.parent}:{folder}:{os.environ['PATH']}"}
    (unbuilt.folder / "CMakeLists.txt").write_text(CMAKE_LISTS)
    script = f"{line_in_manual(variable)}\ncmake --build build"
    unbuilt.tool("build", "--", "sh", "-ec", script, env=env)
    ctest = [folder / "ctest", "--test-dir", "build", "--output-junit", "tests.xml"]
    run(*ctest, cwd=unbuilt.folder, env=env, check=False)
    assert failed_tests(unbuilt.folder / "build/tests.xml") == ["known"]

    # A run round them all gathers their findings, and lends them its entries.
    unbuilt.tool("run", "--sarif", "all.sarif", "--", *ctest, env=env, status=8)
    assert len(unbuilt.read_json("all.sarif")["runs"][0]["results"]) == 1
    unbuilt.tool("run", "--strict", "--allow", "race:vendor_read", "--", *ctest, env=env)


def test_meson_gives_each_test_its_verdict(unbuilt):
    (unbuilt.folder / "meson.build").write_text(MESON_BUILD)
    script = f"meson setup build\nninja -C build\n{line_in_manual('--wrapper')}"
    unbuilt.tool("build", "--", "sh", "-ec", script, status=1)
    (report,) = unbuilt.folder.glob("build/meson-logs/*.junit.xml")
    assert failed_tests(report) == ["known"]


@pytest.mark.parametrize("environment", ["", "ENV={'PATH': '/usr/bin:/bin', 'CPATH': 'own'}"])
def test_scons(unbuilt, environment):
    (unbuilt.folder / "site_scons").mkdir()
    (unbuilt.folder / "site_scons/site_init.py").write_text("LIBRARIES = ['cudla', 'cudart']")
    (unbuilt.folder / "SConstruct").write_text(
        f"env = Environment({environment})\n"
        "env.ParseConfig('pkg-config --cflags dlashim')\n"
        "assert Configure(env).CheckHeader('cudla.h')\n"
        "env.Program('app', ['app.c', 'vendor/vendor.c'], LIBS=LIBRARIES, CFLAGS='-g')\n"
    )
    unbuilt.tool("build", "--", VENV / "scons", "-Q")
    assert "seen to the byte" in unbuilt.run("--strict", faults="new", status=1).stderr


def test_scons_is_given_every_variable(project):
    printed = project.tool("build", "--print", env={"CUDA_PATH": "", "CUDA_HOME": ""}).stdout
    passed = re.findall(r'^    "(\w+)":', (SOURCE / "tools/toolkit/site_init.py").read_text(), re.M)
    assert set(re.findall(r"^export (\w+)", printed, re.M)) - set(passed) == {"SCONSFLAGS"}


@pytest.mark.parametrize("command", [["run"], ["run", "--strict"], ["build"]])
def test_a_binary_that_cannot_start_is_not_taken_for_a_script(project, tmp_path, command):
    program = Path(shutil.copy(project.folder / "app", tmp_path))
    whole = program.read_bytes()
    risc_v = struct.pack("<H", 243)
    for content, words in [
        (whole[:18] + risc_v + whole[20:], "under qemu-user"),
        (whole[:40], "not a whole program"),
        (b"MZ\x90\0\3\0", "not a whole program"),
    ]:
        program.write_bytes(content)
        assert words in project.tool(*command, "--", program, status=126).stderr
    program.write_text("exit 7\n")
    project.tool(*command, "--", program, status=7)
