"""A project with planted faults, which is built and run with an installed copy of this build."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "package"))
import routes

HERE = Path(__file__).resolve().parent
TENSORS = ["--input", "in:fp16:dla_linear:1x1x64x64", "--output", "out:fp16:dla_linear:1x1x64x64"]


class Project:
    def __init__(self, prefix, folder):
        self.command = prefix.command
        self.folder = folder
        shutil.copytree(HERE / "project", folder)
        for name in ["example.h", "load.h"]:
            shutil.copy(routes.SOURCE / "examples" / name, folder)
        self.tool("synth", "-o", "net.dla", *TENSORS)

    def tool(self, *words, status=0, env=None):
        env = {"PATH": f"{self.command.parent}:{os.environ['PATH']}"} | (env or {})
        done = routes.run(self.command, *words, cwd=self.folder, env=env, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def build(self):
        """From a folder of its own, as Meson does, so that the sources' paths are relative."""
        script = "mkdir -p out && cd out && cc -g -DDLASHIM_CUDA_SUBSET ../app.c ../*/vendor.c"
        self.tool("build", "--", "sh", "-c", f"{script} -o ../app -lcudla -lcudart")
        return self

    def run(self, *options, faults="", status=0):
        return self.tool("run", *options, "--", "./app", *faults.split(), status=status)

    def findings(self, *options, faults="", status=0):
        self.run("--summary", "summary.json", *options, faults=faults, status=status)
        return self.read_json("summary.json")["findings"]

    def read_json(self, name):
        return json.loads((self.folder / name).read_text())

    def line(self, mark):
        """The file and the number of the line that has this mark."""
        for path in sorted([*self.folder.rglob("*.c"), *self.folder.glob("*.c[up]*")]):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if f"/* {mark} */" in line:
                    return path.name, number
        raise KeyError(mark)

    def place(self, mark):
        return "{}:{}".format(*self.line(mark))

    @staticmethod
    def entries(done):
        return re.findall(r"^ +to accept it: --allow (.*)", done.stderr, re.M)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    build = Path(os.environ["DLASHIM_TEST_BUILD"])
    return routes.Prefix.install(build, tmp_path_factory.mktemp("gate") / "prefix")


@pytest.fixture(scope="session")
def project(prefix, tmp_path_factory):
    return Project(prefix, tmp_path_factory.mktemp("shared") / "project").build()


@pytest.fixture
def unbuilt(prefix, tmp_path):
    """A copy that the test may change."""
    return Project(prefix, tmp_path / "project")
