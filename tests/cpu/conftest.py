"""An installed copy of this build, and programs that are built and run with its command."""

import os
import re
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "package"))
from routes import Prefix, need, run

HERE = Path(__file__).resolve().parent


class Tool:
    def __init__(self, folder):
        self.folder = folder
        self.prefix = Prefix.install(Path(os.environ["DLASHIM_TEST_BUILD"]), folder / "prefix")
        self.command = self.prefix.command

    def build(self, *words, options=(), **more):
        return run(self.command, "build", *options, "--", *words, **more)

    def compile(self, source, name, *flags, compiler="cc", options=()):
        need(compiler)
        flags = ["-g", "-D_GNU_SOURCE", "-DDLASHIM_CUDA_SUBSET", *flags, "-lcudart", "-lcuda"]
        program = self.folder / name
        self.build(compiler, HERE / source, "-o", program, *flags, "-pthread", options=options)
        return program

    def run(self, options, program, *arguments):
        """Gives the result, with the IDs of its warnings and errors in `found`."""
        done = run(self.command, "run", *options.split(), "--", program, *arguments, check=False)
        done.found = re.findall(r"^dlashim: (?:warning|error) \[([a-z-]+)\]", done.stderr, re.M)
        return done

    @staticmethod
    def place_of(source, mark):
        lines = (HERE / source).read_text().splitlines()
        (number,) = [n for n, line in enumerate(lines, 1) if f"/* {mark} */" in line]
        return f"{source}:{number}"


@pytest.fixture(scope="session")
def tool(tmp_path_factory):
    return Tool(tmp_path_factory.mktemp("cpu"))
