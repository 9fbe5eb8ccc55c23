#!/usr/bin/env python3
"""Write the functions of the fake driver or runtime that follow from its list of names.

Usage: exports.py driver|runtime OUTPUT LIST HEADER...

A function that a header declares is written by hand, unless the list names one that it passes its
arguments to. Any other becomes a stub, which gives error 801 and its own name. Twins for per-thread
default streams are written here too, and so is the table of cuGetProcAddress.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

DECLARATION = re.compile(
    r"^#define (?P<name>cu\w+) (?P<symbol>cu\w+)$"
    r"|^#undef (?P<freed>\w+)$"
    r"|^(?P<result>[a-zA-Z][\w ]*?[\s*]+)(?P<function>(?:__)?cu\w+)\((?P<parameters>[^;{]*)\);",
    re.MULTILINE,
)


@dataclass
class Row:
    symbol: str
    since: int = 0
    twin: str = ""
    target: str = ""

    @property
    def name(self) -> str:
        return re.sub(r"_v\d$", "", self.symbol)


@dataclass
class Prototype:
    result: str
    types: list[str]

    def define(self, symbol: str, *statements: str) -> str:
        parameters = ", ".join(f"{kind} a{i}" for i, kind in enumerate(self.types)) or "void"
        heading = f"DLS_EXPORT {self.result} ({symbol})({parameters})"
        body = "".join(f"    {statement};\n" for statement in statements)
        return f"{heading};\n{heading}\n{{\n{body}}}\n"

    def call(self, symbol: str) -> str:
        return f"{symbol}({', '.join(f'a{i}' for i in range(len(self.types)))})"

    def call_with_casts(self, symbol: str) -> str:
        """The two APIs have types of their own for the same numbers, handles and structs."""
        arguments = (f"({kind})(uintptr_t)a{i}" for i, kind in enumerate(self.types))
        return f"{symbol}({', '.join(arguments)})"


def read_list(path: Path) -> list[Row]:
    rows = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        symbol, *words = line.split()
        row = Row(symbol)
        for word in words:
            if word.isdigit():
                row.since = int(word)
            elif word.startswith("="):
                row.target = word[1:]
            else:
                row.twin = f"{symbol}_{word}"
        rows.append(row)
    return rows


def read_headers(paths: list[str]) -> dict[str, Prototype]:
    """Gives the prototype of each symbol, which is a function's name after its macro."""
    text = "\n".join(Path(path).read_text(encoding="utf-8") for path in paths)
    text = re.sub(r"\s+DLASHIM_DEFAULT\(\w+\)", "", text)
    # The fakes are built for the newest release, so what is there for older ones does not count.
    text = re.sub(r"(?ms)^#if DLASHIM_CUDA_VERSION < .*?^#(else|endif)", "", text)
    renamed: dict[str, str] = {}
    prototypes = {}
    for found in DECLARATION.finditer(text):
        if found["name"]:
            renamed[found["name"]] = found["symbol"]
        elif found["freed"]:
            renamed.pop(found["freed"], None)
        else:
            parameters = [each for each in found["parameters"].split(",") if each != "void"]
            types = [re.sub(r"\w+$", "", each).strip() for each in parameters]
            symbol = renamed.get(found["function"], found["function"])
            prototypes[symbol] = Prototype(found["result"].strip(), types)
    return prototypes


def stub(symbol: str, successor: str | None, is_driver: bool) -> str:
    """It reads no argument, so one prototype serves for all."""
    if not is_driver:
        call = f'dlf_runtime_unsupported("{symbol}")'
    elif successor:
        call = f'dlf_cuda_lacks("{symbol}", "{successor}")'
    else:
        call = f'dlf_cuda_lacks("{symbol}", NULL)'
    return Prototype("int", []).define(symbol, f"return {call}")


def forward(row: Row, prototypes: dict[str, Prototype]) -> str:
    target = prototypes[row.target]
    if row.symbol not in prototypes:
        return target.define(row.symbol, f"return {target.call(row.target)}")
    if len(prototypes[row.symbol].types) != len(target.types):
        sys.exit(f"exports.py: {row.symbol} and {row.target} take different numbers of arguments")
    return prototypes[row.symbol].define(
        row.symbol,
        "DLF_SCOPE int status = runtime_begin(__func__)",
        f"return runtime_result(status ? status : (int){target.call_with_casts(row.target)})",
    )


def twin(row: Row, prototype: Prototype) -> str:
    return prototype.define(
        row.twin,
        "bool before = dlf_cuda_default_to_per_thread(true)",
        f"{prototype.result} status = {prototype.call(row.symbol)}",
        "dlf_cuda_default_to_per_thread(before)",
        "return status",
    )


def functions(rows: list[Row], prototypes: dict[str, Prototype], is_driver: bool) -> list[str]:
    successors = {row.name: row.symbol for row in rows if row.symbol in prototypes}
    parts = []
    for row in rows:
        prototype = prototypes.get(row.symbol) or prototypes.get(row.target)
        if not prototype:
            symbols = filter(None, (row.symbol, row.twin))
            parts += [stub(symbol, successors.get(row.name), is_driver) for symbol in symbols]
            continue
        if row.target:
            parts.append(forward(row, prototypes))
        if row.twin:
            parts.append(twin(row, prototype))
    return parts


def table(rows: list[Row]) -> str:
    lines = "".join(
        f'    {{"{row.name}", {row.since}, (dls_function){row.symbol},'
        f" (dls_function){row.twin or row.symbol}}},\n"
        for row in rows
    )
    return f"const struct entry_point entry_points[] = {{\n{lines}    {{0}},\n}};\n"


def main() -> None:
    library, output, listing, *headers = sys.argv[1:]
    is_driver = library == "driver"
    rows = read_list(Path(listing))
    parts = [f'#include "cuda/{"entry_points" if is_driver else "runtime"}.h"\n']
    parts.append("".join(f"#undef {row.symbol}\n" for row in rows))
    parts += functions(rows, read_headers(headers), is_driver)
    if is_driver:
        parts.append(table(rows))
    Path(output).write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
