"""The NvSci headers, libraries and page of the manual agree, and give way to NVIDIA's headers."""

import os
import re
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
SOURCE = Path(os.environ["DLASHIM_TEST_SOURCE"])
INCLUDE = SOURCE / "stubs/include"
HEADERS = ["nvscierror.h", "nvsciipc.h", "nvscibuf.h", "nvscisync.h"]


def output_of(*command, source=None):
    return subprocess.check_output(command, input=source, text=True)


@pytest.mark.parametrize("library", ["Buf", "Sync"])
def test_the_manual_lists_exactly_the_calls_that_are_declared_and_exported(library):
    name = rf"NvSci{library}\w+"
    header = (INCLUDE / f"nvsci{library.lower()}.h").read_text()
    symbols = output_of("nm", "-D", "--defined-only", BUILD / f"stubs/libnvsci{library.lower()}.so")
    calls = (SOURCE / "docs/fake.md").read_text().split("\n## NvSci's calls\n")[1].split("\n## ")[0]
    exported = set(re.findall(name, symbols))
    assert len(exported) > 20
    assert set(re.findall(rf"({name})\(", header)) == exported
    assert set(re.findall(rf"`({name})`", calls)) == exported


@pytest.mark.parametrize("header", HEADERS)
def test_an_installed_header_takes_the_place_of_ours(header, tmp_path):
    (tmp_path / header).write_text("#pragma once\nint the_installed_one;\n")
    command = ["cc", "-E", "-P", "-xc", f"-I{INCLUDE}", "-isystem", tmp_path, "-"]
    alone = output_of(*command, source=f"#include <{header}>")
    assert alone.split() == ["int", "the_installed_one;"]
    assert "the_installed_one" in output_of(*command, source='#include "nvscisync.h"')
    forced = output_of(*command, "-DDLASHIM_NVSCI_SUBSET", source=f"#include <{header}>")
    assert "NvSci" in forced and "the_installed_one" not in forced


def test_a_program_that_names_nvscicommon_links_and_starts(tmp_path):
    program = tmp_path / "program"
    link = ["cc", "-xc", "-", "-o", program, f"-L{BUILD}/stubs", "-Wl,--no-as-needed"]
    output_of(*link, "-lnvscicommon", source="int main(void) { return 0; }")
    assert "[libnvscicommon.so.1]" in output_of("readelf", "-d", program)
    output_of(BUILD / "tools/dlashim", "run", "--", program)
