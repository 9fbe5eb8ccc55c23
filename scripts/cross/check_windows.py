"""Check the files of an installed Windows tree without running them.

Usage: check_windows.py PREFIX x86_64|aarch64
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import pefile  # type: ignore[import-not-found, import-untyped, unused-ignore]

MACHINES = {"x86_64": 0x8664, "aarch64": 0xAA64}
# What every Windows has. MinGW's libgcc and libwinpthread are not among them.
SYSTEM = re.compile(r"(advapi32|kernel32|msvcrt|ntdll|shell32|api-ms-win-[\w-]+)\.dll")
SHIMS = {"cudla": ("lib/dlashim", "lib/dlashim"), "dlashim": ("bin", "lib")}
FAKES = ["cudart64_12", "cudart64_13", "dlashim-fake", "nvcuda", "nvcudla", "nvscibuf", "nvscisync"]


def imports(path: Path) -> set[str]:
    return {entry.dll.decode().lower() for entry in pefile.PE(path).DIRECTORY_ENTRY_IMPORT}


def exports(path: Path) -> set[str]:
    return {symbol.name.decode() for symbol in pefile.PE(path).DIRECTORY_ENTRY_EXPORT.symbols}


def problems(prefix: Path, machine: str) -> Iterator[str]:
    script = (Path(__file__).parents[2] / "src/exports.map").read_text(encoding="utf-8")
    public = set(re.findall(r"^ +(\w+);$", script, re.MULTILINE))
    files = {path.name: path for path in [*prefix.rglob("*.dll"), *prefix.rglob("*.exe")]}

    if absent := {"dlashim.exe", *(f"{name}.dll" for name in [*SHIMS, *FAKES])} - set(files):
        yield f"not installed: {sorted(absent)}"
        return
    for name, path in files.items():
        if pefile.PE(path, fast_load=True).FILE_HEADER.Machine != MACHINES[machine]:
            yield f"{name} is not for {machine}"
        allowed = set() if name.removesuffix(".dll") in SHIMS else set(files)
        for needed in sorted(imports(path) - allowed):
            if not SYSTEM.fullmatch(needed):
                yield f"{name} needs {needed}"

    for name, (dll_folder, link_folder) in SHIMS.items():
        if differ := exports(prefix / dll_folder / f"{name}.dll") ^ public:
            yield f"{name}.dll and exports.map differ in {sorted(differ)}"
        words = (prefix / link_folder / f"{name}.def").read_text(encoding="utf-8").split()
        if words[:3] != ["LIBRARY", f"{name}.dll", "EXPORTS"] or set(words[3:]) != public:
            yield f"{name}.def does not describe {name}.dll"
        if not any((prefix / link_folder).glob(f"*{name}.dll.a")):
            yield f"{name}.dll has no import library"

    driver = {name.replace("cudla", "cudlaDrv") for name in public if name.startswith("cudla")}
    if differ := exports(files["nvcudla.dll"]) ^ driver ^ {"dlashim_fake_shim_hook"}:
        yield f"nvcudla.dll and the driver's interface differ in {sorted(differ)}"


def main() -> None:
    if found := list(problems(Path(sys.argv[1]), sys.argv[2])):
        sys.exit("\n".join(found))
    print(f"All files are for {sys.argv[2]}, export what they should, and need only Windows.")


if __name__ == "__main__":
    main()
