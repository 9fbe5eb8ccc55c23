"""`Module.run` on the fake, against the onnxruntime package with its default options.

Usage: python_run.py LOADABLE MODEL. It prints a figure for each mode, as bench/run.py reads them.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]

import dlashim

TURNS, CALLS, LIMIT = 20, 8, 1.15
# ONNX Runtime's threads go on spinning for a while after a run.
REST = 0.1


def medians(*sides: Callable[[], object]) -> list[float]:
    """The sides take turns, so that a change in the machine's load meets both. In microseconds."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(TURNS):
        for side, taken in zip(sides, times, strict=True):
            time.sleep(REST)
            side()  # to warm up
            for _ in range(CALLS):
                start = time.perf_counter()
                side()
                taken.append((time.perf_counter() - start) * 1e6)
    return [statistics.median(taken) for taken in times]


def main(loadable: Path, model: Path) -> None:
    dlashim.activate(onnx=model)
    session = onnxruntime.InferenceSession(model)
    for device in [dlashim.Device(0, "hybrid"), dlashim.Device(0, "standalone")]:
        net = device.load(loadable)
        random = np.random.default_rng(0).random
        inputs = {tensor.name: random(tensor.shape, np.float32) for tensor in net.inputs}
        ours, theirs = medians(partial(net.run, inputs), partial(session.run, None, inputs))
        name = f"{device.mode} run of {model.stem} in Python, against onnxruntime"
        print(f"{name}\t{ours:.1f}\t{theirs:.1f}\tus\t{LIMIT}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
