#!/usr/bin/env python3
"""Turn our public headers into X-macro lists, so that each name is written once.

Usage: header_tables.py OUTPUT HEADER...
"""

import re
import sys
from pathlib import Path

STATUS = r"^ +({})(\w+) = (\w+),? *(?:/\* (.*) \*/)?$"
FUNCTION = r"^(?:{})\s([a-zA-Z0-9]+)\("


def macro(name: str, rows: list[str]) -> str:
    if not rows:
        sys.exit(f"header_tables.py: nothing found for {name}")
    return f"#define {name}(X)" + "".join(f" \\\n    X({row})" for row in rows) + "\n"


def statuses(text: str, prefixes: str) -> list[str]:
    found = re.findall(STATUS.format(prefixes), text, re.MULTILINE)
    return [f'{start}{rest}, {value}, "{words}"' for start, rest, value, words in found]


def functions(text: str, results: str) -> list[str]:
    return re.findall(FUNCTION.format(results), text, re.MULTILINE)


def main() -> None:
    text = "\n".join(Path(header).read_text(encoding="utf-8") for header in sys.argv[2:])
    tables = {
        "DLF_NVSCI_STATUSES": statuses(text, "NvSciError_"),
        "DLF_DRIVER_STATUSES": statuses(text, "CUDA_SUCCES|CUDA_ERROR_"),
        "DLF_RUNTIME_STATUSES": statuses(text, "cudaSucces|cudaError"),
        "DLF_FALLIBLE_FUNCTIONS": functions(text, "cudlaStatus|NvSciError|CUresult|cudaError_t"),
    }
    body = "\n".join(macro(name, rows) for name, rows in tables.items())
    Path(sys.argv[1]).write_text("#pragma once\n\n" + body, encoding="utf-8")


if __name__ == "__main__":
    main()
