"""Run the benchmarks, and print each figure beside its baseline and its target.

Usage: run.py BUILD_FOLDER [GROUP...]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
BENCH = BUILD / "bench"
SOURCE = Path(__file__).resolve().parents[1]
CLEAN = {name: value for name, value in os.environ.items() if not name.startswith("DLASHIM_")}
ON_FAKE = {"DLASHIM_BACKEND": "fake", "DLASHIM_LOG": "error"}
CALLS = 1000


@dataclass
class Figure:
    name: str
    measured: float
    baseline: float
    unit: str
    limit: float
    by_difference: bool = False

    def outcome(self) -> float:
        return (
            self.measured - self.baseline if self.by_difference else self.measured / self.baseline
        )

    def met(self) -> bool:
        return round(self.outcome(), 4) <= self.limit

    def __str__(self) -> str:
        sign = "+" if self.by_difference else "x"
        return (
            f"{self.name:<68} {self.measured:>9.1f} {self.baseline:>9.1f} {self.unit:<6}"
            f" {sign}{round(self.outcome(), 3):<7g} {sign}{self.limit:<6g}"
            f" {'met' if self.met() else 'MISSED'}"
        )


@dataclass
class Profile:
    total: int = 0
    shim: int = 0  # in the shim, and in the C library on its behalf
    allocations: int = 0  # by the shim


def parse_callgrind(text: str) -> Profile:
    profile = Profile()
    caller = callee = function = ""
    calls = 0
    for line in text.splitlines():
        key, _, value = line.partition("=")
        if key == "ob":
            caller = value
        elif key == "cob":
            callee = value
        elif key == "cfn":
            function = value
        elif key == "calls":
            calls = int(value.split()[0])
        elif line[:1].isdigit():
            cost = int((line.split() + ["0"])[1])
            in_shim = "/libdlashim.so" in caller
            profile.total += 0 if calls else cost
            if in_shim and (not calls or "/libc.so" in callee):
                profile.shim += cost
            if in_shim and cost and function.endswith("alloc"):
                profile.allocations += calls
            callee, calls = "", 0
    return profile


def valgrind(tool: str, arguments: list[str], variables: dict[str, str]) -> str:
    with tempfile.NamedTemporaryFile("r") as out:
        command = ["valgrind", "-q", f"--tool={tool}", f"--{tool}-out-file={out.name}", *arguments]
        subprocess.run(command, env=CLEAN | variables, stdout=subprocess.DEVNULL, check=True)
        return out.read()


def count_instructions(
    command: list[str], variables: dict[str, str], inside: str = "measured_*"
) -> Profile:
    options = [f"--toggle-collect={inside}", "--compress-strings=no", "--compress-pos=no"]
    return parse_callgrind(valgrind("callgrind", options + command, variables))


def peak_heap(command: list[str], variables: dict[str, str]) -> int:
    sizes = re.findall(r"^mem_heap_B=(\d+)", valgrind("massif", command, variables), re.MULTILINE)
    return max(map(int, sizes))


def dispatch() -> Iterator[Figure]:
    def per_call(link: str) -> float:
        command = [str(BENCH / f"dispatch-{link}"), str(CALLS)]
        profile = count_instructions(command, {"DLASHIM_BACKEND": str(BENCH / "libtiny.so")})
        return profile.total // CALLS

    direct = per_call("direct")
    for link, limit in [("shared", 2), ("static", 1), ("one-file", 1)]:
        name = f"a call through the {link} shim, against a direct link"
        yield Figure(name, per_call(link), direct, "instr.", limit, by_difference=True)


def submit() -> Iterator[Figure]:
    for api in ["plain", "owned"]:
        for mode in ["standalone", "hybrid"]:
            few, many = (
                count_instructions([str(BENCH / "submit"), api, mode, count, str(CALLS)], ON_FAKE)
                for count in ["10", "10000"]
            )
            name = f"{api} {mode} submit with checks:"
            small, large = few.shim / CALLS, many.shim / CALLS
            allocations = few.allocations + many.allocations
            yield Figure(f"{name} the shim's own work", small, 0, "instr.", 800, True)
            yield Figure(f"{name} 10,000 registrations, against 10", large, small, "instr.", 1.1)
            yield Figure(f"{name} allocations", allocations, 0, "calls", 0, True)


def infer_command(folder: Path, batch: int, tensors: int, lines: int, weights: int) -> list[str]:
    """Writes a loadable, its dense input and its calibration cache."""
    tool = str(BUILD / "tools/dlashim")
    loadable, frame, cache = folder / "net.dla", folder / "frame.f32", folder / "cache"
    specs = ["--input", f"in:int8:dla_hwc4:{batch}x3x64x64", "--output"]
    specs += [f"out{i}:int8:chw32:{batch}x32x8x8" for i in range(tensors)]
    subprocess.run([tool, "synth", "-o", loadable, *specs], stdout=subprocess.DEVNULL, check=True)
    loadable.write_bytes(loadable.read_bytes() + bytes(weights))
    frame.write_bytes(bytes(batch * 3 * 64 * 64 * 4))
    names = ["in", *(f"out{i}" for i in range(tensors)), *(f"layer{i}" for i in range(lines))]
    cache.write_text("TRT-8600\n" + "".join(f"{name}: 3c000000\n" for name in names))
    return [tool, "infer", str(loadable), f"--input={frame}", f"--scales={cache}"]


def growth() -> Iterator[Figure]:
    """Each usual size is large enough to outweigh the fixed costs."""
    for what, key, usual in [
        ("tensor size", "batch", 100),
        ("tensor count", "tensors", 100),
        ("calibration cache", "lines", 10_000),
        ("loadable's size", "weights", 20_000_000),
    ]:
        work, heap = [], []
        for size in [10 * usual, usual]:
            with tempfile.TemporaryDirectory() as folder:
                sizes = {"batch": 1, "tensors": 1, "lines": 0, "weights": 0} | {key: size}
                command = infer_command(Path(folder), **sizes)
                work.append(count_instructions(command, ON_FAKE, "main").total / 1e6)
                heap.append(peak_heap(command, ON_FAKE) / 1e6)
        name = f"infer with ten times the {what}:"
        yield Figure(f"{name} instructions", work[0], work[1], "M", 11)
        yield Figure(f"{name} peak heap", heap[0], heap[1], "MB", 11)


def scaling() -> Iterator[Figure]:
    """Counts every thread's instructions, less those of the same program with a count of 0."""

    def millions(case: str, count: int, complete: str) -> float:
        variables = ON_FAKE | {"DLASHIM_FAKE": f"complete={complete},patience=off"}
        profile = valgrind("callgrind", [str(BENCH / "scaling"), case, str(count)], variables)
        return int(re.findall(r"^totals: (\d+)", profile, re.MULTILINE)[0]) / 1e6

    for case in subprocess.check_output([BENCH / "scaling"], text=True).splitlines():
        for complete in ["eager", "lazy"]:
            fixed, few, many = (millions(case, count, complete) for count in [0, 500, 5000])
            name = f"5,000 {case}, against 500, {complete}"
            yield Figure(name, many - fixed, few - fixed, "M", 12)


def timed(program: str, *arguments: str | Path, fake: bool = True) -> Iterator[Figure]:
    return figures_of([BENCH / program, *arguments], ON_FAKE if fake else {})


def figures_of(command: list[str | Path], variables: dict[str, str]) -> Iterator[Figure]:
    """Runs a program that prints figures, with tabs between their fields."""
    env = CLEAN | variables
    result = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode not in (0, 77):
        sys.exit(f"{command[0]} failed with status {result.returncode}")
    for line in result.stdout.splitlines():
        if line.count("\t") != 4:
            print(line)
            continue
        name, measured, baseline, unit, limit = line.split("\t")
        yield Figure(name, float(measured), float(baseline), unit, float(limit))


def eyeseg_models(group: str) -> list[Path]:
    folder = os.environ.get("DLASHIM_TEST_LOADABLES")
    models = sorted(Path(folder).glob("**/eyeseg-*.onnx")) if folder else []
    if not models:
        print(f"{group}: skipped, since DLASHIM_TEST_LOADABLES names no folder with eyeseg models")
    return models


def onnx() -> Iterator[Figure]:
    for model in eyeseg_models("onnx"):
        yield from timed("onnx", model.with_suffix(".engine"), model)


def python() -> Iterator[Figure]:
    script: list[str | Path] = [SOURCE / ".cache/venv/bin/python", SOURCE / "bench/python_run.py"]
    variables = {"PYTHONPATH": str(BUILD / "python"), "DLASHIM_LOG": "error"}
    for model in eyeseg_models("python"):
        yield from figures_of([*script, model.with_suffix(".engine"), model], variables)


def kernels() -> Iterator[Figure]:
    yield from timed("kernel-first-launch")
    if not shutil.which("nvcc"):
        print("kernels: their speed is skipped, since there is no nvcc on PATH")
        return
    program = BENCH / "kernel-speed"
    flags = ["-O2", "-arch=compute_87", f"-L{BUILD}/stubs/cuda"]
    subprocess.run(["nvcc", *flags, "-o", program, SOURCE / "bench/kernel_speed.cu"], check=True)
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    run: list[str | Path] = [*one_core, BUILD / "tools/dlashim", "run", "--strict"]
    # The best of many launches is one between those that are checked.
    yield from figures_of([*run, program], ON_FAKE)
    for figure in figures_of([*run, "--kernel-checks=all", program], ON_FAKE):
        yield replace(figure, name=f"{figure.name}, checked", limit=4 * figure.limit)


def instrument() -> Iterator[Figure]:
    """`dlashim build` needs an installed tree. The builds take turns, and each keeps its best."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def tool(*words: str | Path) -> str:
            command = [next(folder.rglob("bin/dlashim")), *words]
            return subprocess.check_output(command, env=CLEAN, stderr=subprocess.DEVNULL, text=True)

        install: list[str | Path] = ["meson", "install", "--no-rebuild", "--destdir", folder]
        subprocess.run(install, cwd=BUILD, stdout=subprocess.DEVNULL, check=True)
        tensor = "int8:dla_linear:1x4x640x704"
        tool("synth", "-o", folder / "net", f"--input=in:{tensor}", f"--output=out:{tensor}")
        builds = {
            "instrumented": ["--", "cc"],
            "plain": ["--no-instrument", "--", "cc"],
            "sanitised": ["--", "cc", "-fsanitize=thread"],
        }
        source = SOURCE / "bench/host_frame.c"
        for kind, words in builds.items():
            tool("build", *words, "-O2", source, "-o", folder / kind, "-lcudla", "-lcudart")
        least = dict.fromkeys(builds, float("inf"))
        for kind in 3 * list(builds):
            printed = tool("run", "--strict", "--outputs=echo", folder / kind, folder / "net")
            least[kind] = min(least[kind], float(printed))
    for baseline, against, limit in [
        ("plain", "a plain one", 3.5),
        ("sanitised", "ThreadSanitizer's", 0.2),
    ]:
        name = f"an instrumented frame, against {against}"
        yield Figure(name, least["instrumented"], least[baseline], "ms", limit)


def recording() -> Iterator[Figure]:
    """The tensors have the sizes of NVIDIA's YOLOv5, and the fake DLA takes 30 ms."""
    with tempfile.TemporaryDirectory() as folder:
        tool, net, file = BUILD / "tools/dlashim", Path(folder, "net"), Path(folder, "a.mcap")

        def medians(*words: str | Path) -> list[float]:
            text = subprocess.check_output(
                [tool, "run", "--strict", *words], env=CLEAN, stderr=subprocess.DEVNULL
            )
            return [float(word) for word in text.split()]

        tensors = ["--input=in:int8:dla_hwc4:1x3x672x672", "--output=out:fp16:chw16:1x256x84x110"]
        subprocess.run([tool, "synth", "-o", net, *tensors], stdout=subprocess.DEVNULL, check=True)
        for mode in ["hybrid", "standalone"]:
            program: list[str | Path] = ["--", BENCH / "recorded-frame", mode, net]
            plain, _ = medians("--latency=30ms", *program)
            recorded, _ = medians("--latency=30ms", "--", tool, "record", "-o", file, *program)
            yield Figure(
                f"a recorded {mode} frame, against a plain one", recorded, plain, "us", 1.1
            )
            replayed, copy = medians("--replay", file, *program)
            yield Figure(
                f"a replayed {mode} frame, against a copy of its tensors", replayed, copy, "us", 5
            )


GROUPS: dict[str, Callable[[], Iterator[Figure]]] = {
    "dispatch": dispatch,
    "submit": submit,
    "growth": growth,
    "scaling": scaling,
    "first-call": lambda: timed("first-call", BENCH / "libtiny.so", fake=False),
    "frames": lambda: timed("frames"),
    "instrument": instrument,
    "layout": lambda: timed("layout"),
    "onnx": onnx,
    "python": python,
    "recording": recording,
    "kernels": kernels,
    "gpu": lambda: timed("gpu"),
}


def main() -> int:
    names = sys.argv[2:] or list(GROUPS)
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"there is no group {min(unknown)}; use {', '.join(GROUPS)}")
    print(f"{'':<68} {'measured':>9} {'baseline':>9} {'':<6} {'result':<8} target")
    missed = 0
    for name in names:
        for figure in GROUPS[name]():
            print(figure, flush=True)
            missed += not figure.met()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
