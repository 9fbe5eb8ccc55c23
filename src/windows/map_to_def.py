#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Write a Windows .def file from the version script, so that there is one list of exports.

Usage: map_to_def.py MAP DEF
"""

import re
import sys
from pathlib import Path


def main() -> None:
    source, target = Path(sys.argv[1]), Path(sys.argv[2])
    names = re.findall(r"^ +(\w+);$", source.read_text(encoding="utf-8"), re.MULTILINE)
    lines = [f"LIBRARY {target.stem}.dll", "EXPORTS", *(f"    {name}" for name in names)]
    target.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
