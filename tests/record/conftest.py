"""Records and replays tests/record/drive.c over the fakes."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from mcap.reader import make_reader

BUILD = Path(os.environ["DLASHIM_TEST_BUILD"])
TOOL = BUILD / "tools/dlashim"
DRIVE = BUILD / "tests/record/drive"


class Bench:
    tool, program = TOOL, DRIVE

    def __init__(self):
        self.synth("int8:dla_linear:1x2x4x64")

    def __call__(self, *words, status=0, **options):
        done = subprocess.run([TOOL, *map(str, words)], capture_output=True, timeout=100, **options)
        done.said = done.stderr.decode()
        assert done.returncode == status, done.said
        return done

    def synth(self, spec, output=None, name="net.dla"):
        self("synth", "-o", name, "--input", f"x:{spec}", "--output", f"y:{output or spec}")
        self.size = json.loads(self("inspect", "--json", name).stdout)["inputs"][0]["size"]

    def frames(self, count):
        """Each is far from every other."""
        return [np.random.default_rng(i).bytes(self.size) for i in range(count)]

    def drive(self, frames, ways):
        Path("frames").write_bytes(b"".join(frames))
        mode, *ways = ways.split()
        return [DRIVE, mode, "net.dla", "frames", *ways]

    def record(self, frames, ways="hybrid", run="--strict", record="", **options):
        recorder = [TOOL, "record", "-o", "a.mcap", *record.split(), "--"]
        return self(
            "run",
            "--outputs",
            "echo",
            *run.split(),
            "--",
            *recorder,
            *self.drive(frames, ways),
            **options,
        )

    def replay(self, frames, ways="hybrid", run="--strict", **options):
        return self(
            "run", "--replay", "a.mcap", *run.split(), "--", *self.drive(frames, ways), **options
        )

    def read(self, path="a.mcap"):
        """By the `mcap` package, which owes nothing to our reader."""
        with open(path, "rb") as file:
            reader = make_reader(file, validate_crcs=True)
            messages = [(c.topic, m) for _, c, m in reader.iter_messages(log_time_order=False)]
            file.seek(0)
            attachments = [each.data for each in make_reader(file).iter_attachments()]
            file.seek(0)
            metadata = {each.name: each.metadata for each in make_reader(file).iter_metadata()}
        messages.sort(key=lambda pair: pair[1].sequence)
        return SimpleNamespace(
            loadables=attachments,
            metadata=metadata,
            dropped=int(metadata["dlashim.end"]["dropped"]),
            tasks=[json.loads(m.data) for topic, m in messages if topic == "/tasks"],
            inputs=[m.data for topic, m in messages if "input" in topic],
            outputs=[m.data for topic, m in messages if "output" in topic],
        )


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench()
