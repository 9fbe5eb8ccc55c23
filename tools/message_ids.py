#!/usr/bin/env python3
"""Lists the message IDs of some headers as C strings, so that `run --fail-on` can refuse a typo."""

import re
import sys
from pathlib import Path


def main(output: str, *headers: str) -> None:
    text = "".join(Path(header).read_text(encoding="utf-8") for header in headers)
    ids = sorted(set(re.findall(r'^#define MSG_\w+ ("[^"]+")', text, re.MULTILINE)))
    Path(output).write_text("".join(f"{name},\n" for name in ids), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
