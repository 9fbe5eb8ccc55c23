"""Run clang-tidy once on each C file of a build, though some are compiled several times.

Usage: tidy.py BUILD_FOLDER [FILE...]
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(database: str, source: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    by_source = {(build / entry["file"]).resolve(): entry for entry in reversed(entries)}
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    sources = sources or sorted(path for path in by_source if build not in path.parents)
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(by_source.values())))
        results = list(pool.map(lambda source: tidy(database, source), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
