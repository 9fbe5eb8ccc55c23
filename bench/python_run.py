"""`Module.run` on the fake, against the onnxruntime package with its default options.

Usage: python_run.py LOADABLE MODEL. It prints a figure for each mode, as bench/run.py reads them.
"""

import statistics
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]

import dlashim

# On a shared machine one turn's ratio is often 0.1 out, so the median needs many to settle.
TURNS, CALLS, LIMIT = 200, 8, 1.15
# ONNX Runtime's threads go on spinning for a while after a run.
REST = 0.1


def take_turn(side: Callable[[], object]) -> float:
    """The median of one turn's calls, in microseconds."""
    time.sleep(REST)
    side()  # to warm up
    return statistics.median(timeit.repeat(side, number=1, repeat=CALLS)) * 1e6


def compare(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, float]:
    """The two times, by the method of hold_contest() in figure.h."""
    turns = []
    for turn in range(TURNS):
        times = {side: take_turn(side) for side in ([ours, theirs] if turn % 2 else [theirs, ours])}
        turns.append((times[ours] / times[theirs], times[theirs]))
    ratio, baseline = map(statistics.median, zip(*turns, strict=True))
    return ratio * baseline, baseline


def main(loadable: Path, model: Path) -> None:
    dlashim.activate(onnx=model)
    session = onnxruntime.InferenceSession(model)
    for device in [dlashim.Device(0, "hybrid"), dlashim.Device(0, "standalone")]:
        net = device.load(loadable)
        random = np.random.default_rng(0).random
        inputs = {tensor.name: random(tensor.shape, np.float32) for tensor in net.inputs}
        ours, theirs = compare(partial(net.run, inputs), partial(session.run, None, inputs))
        name = f"{device.mode} run of {model.stem} in Python, against onnxruntime"
        print(f"{name}\t{ours:.1f}\t{theirs:.1f}\tus\t{LIMIT}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
