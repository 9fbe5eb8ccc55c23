"""Count the cases inside the suites of Meson's last test run, and name those that were skipped.

Usage: tally.py LOG_FOLDER
"""

import json
import re
import sys
from pathlib import Path


def count(pattern: str, text: str) -> int:
    return sum(int(number) for number in re.findall(pattern, text, re.MULTILINE))


def main() -> None:
    log = max(Path(sys.argv[1]).glob("testlog*.json"), key=lambda path: path.stat().st_mtime)
    passed = failed = skipped = 0
    for line in log.read_text(encoding="utf-8").splitlines():
        suite = json.loads(line)
        text = (suite["stdout"] + suite.get("stderr", "")).replace("\r", "")
        skips = sorted(set(re.findall(r"^\[  SKIPPED \] (\w+)$", text, re.MULTILINE)))
        skips += re.findall(r"^SKIPPED \[\d+\] (.*)$", text, re.MULTILINE)
        if suite["result"] == "SKIP":
            skips = [text.strip().splitlines()[-1] if text.strip() else "the whole suite"]
        if skips:
            print(f"skipped in {suite['name']}: {', '.join(skips)}")
        cases = count(r"^\[  PASSED  \] (\d+)", text) + count(r"\b(\d+) passed\b", text)
        passed += cases or suite["result"] == "OK"
        failed += suite["result"] not in ("OK", "SKIP")
        skipped += len(skips)
    print(f"{passed} passed, {failed} failed, {skipped} skipped")


if __name__ == "__main__":
    main()
