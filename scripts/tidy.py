"""Run clang-tidy once on each C file, whether a build compiles it several times or not at all.

Usage: tidy.py BUILD_FOLDER NODES FILE...

NODES is how many states the static analyser may explore in one function.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Entry = dict[str, str]

WINDOWS = [
    "--target=x86_64-w64-mingw32",
    "-D__USE_MINGW_ANSI_STDIO=1",
    "-D_WIN32_WINNT=0x0a00",
    "-I../src/windows",
    "-nostdlibinc",  # by itself, Clang finds MinGW's headers only if its GCC is installed
    "-idirafter/usr/x86_64-w64-mingw32/include",
    "-idirafter/usr/include",  # for CMocka
]


def improvise(source: Path, build: Path, includes: list[str]) -> Entry:
    """A command for a file of another platform, or one that a test or a script compiles."""
    flags = ["-D_GNU_SOURCE"]
    if source.parent.name == "windows":
        flags = WINDOWS
    elif source.stem in ("aarch64", "x86_64"):
        flags = [f"--target={source.stem}-linux-gnu", "-ffreestanding"]
    words = ["clang", "-std=c11", *flags, *includes, "-c", str(source)]
    return {"directory": str(build), "file": str(source), "command": shlex.join(words)}


def tidy(database: str, nodes: int, source: Path) -> bool:
    budget = ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={nodes}"]
    command = ["clang-tidy", "--quiet", "-p", database, str(source)]
    command += [f"--extra-arg={word}" for word in budget]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    nodes = int(sys.argv[2])
    sources = [Path(name).resolve() for name in sys.argv[3:]]
    entries: list[Entry] = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    by_source = {(build / entry["file"]).resolve(): entry for entry in reversed(entries)}
    words = (word for entry in entries for word in shlex.split(entry["command"]))
    includes = list(dict.fromkeys(word for word in words if word.startswith("-I")))
    chosen = [by_source.get(source) or improvise(source, build, includes) for source in sources]
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(chosen))
        results = list(pool.map(lambda source: tidy(database, nodes, source), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
