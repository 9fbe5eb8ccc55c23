#!/usr/bin/env python3
"""Makes the folder that goes into the wheel: the Python files, and an installation among them.

The command, the fakes and the pkg-config and CMake files all find the rest of an installation from
their own place, so it works inside a package too. Only its symbolic links must go, since a wheel
cannot hold any. A copy in place of one would be loaded as a second library with its own state.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

# A line of `readelf --dyn-syms` for an exported function or variable.
SYMBOL = re.compile(r" (\w+) +(FUNC|OBJECT) +(?:GLOBAL|WEAK) +\w+ +\d+ (\w+)(?:@@(\S+))?$", re.M)


class Tools(NamedTuple):
    compiler: list[str]
    linker: list[str]


def read_elf(option: str, library: Path) -> str:
    return subprocess.check_output(["readelf", "--wide", option, library], text=True)


def soname_of(library: Path) -> str:
    names: list[str] = re.findall(r"\(SONAME\).*\[(.*)\]", read_elf("--dynamic", library))
    return names[0]


def write_filter(path: Path, library: Path, tools: Tools) -> None:
    """Writes an ELF filter, which stands for a library as a link to it would.

    To the linker it has the library's SONAME and symbols. If a program opens it, the system's
    loader takes every symbol from the library itself.
    """
    definitions = []
    versions: dict[str, list[str]] = {}
    for size, kind, name, version in SYMBOL.findall(read_elf("--dyn-syms", library)):
        definitions.append(f"void {name}(void) {{}}" if kind == "FUNC" else f"char {name}[{size}];")
        if version:
            versions.setdefault(version, []).append(name)
    target = os.path.relpath(library, path.parent)
    with tempfile.TemporaryDirectory() as folder:
        source, script = Path(folder, "filter.c"), Path(folder, "filter.map")
        source.write_text("\n".join(definitions))
        script.write_text(
            "".join(f"{version} {{ {'; '.join(names)}; }};" for version, names in versions.items())
        )
        flags = ["-shared", "-s", f"-soname={library.name}", f"--filter=$ORIGIN/{target}"]
        if versions:
            flags.append(f"--version-script={script}")
        # In two steps, since not every compiler passes --filter on.
        compiled = Path(folder, "filter.o")
        # Some of the names are the C library's, whose real types the compiler would insist on.
        options = ["-c", "-O1", "-fPIC", "-fno-builtin"]
        subprocess.run([*tools.compiler, *options, source, "-o", compiled], check=True)
        subprocess.run([*tools.linker, *flags, compiled, "-o", path], check=True)


def replace_links(root: Path, tools: Tools) -> None:
    targets = {path: path.resolve() for path in root.rglob("*") if path.is_symlink()}
    for link in targets:
        link.unlink()
    for link, target in list(targets.items()):
        if ".so" not in target.suffixes:
            shutil.copy(targets.pop(link), link)
    # The loader asks for a library by its SONAME, so the real file takes that name.
    renamed = {old: old.with_name(soname_of(old)) for old in set(targets.values())}
    for old, new in renamed.items():
        old.rename(new)
    for link, target in targets.items():
        if link != renamed[target]:
            write_filter(link, renamed[target], tools)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["--build", "--prefix", "--libdir", "--output"]:
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--inputs", type=Path, nargs="+", required=True)
    parser.add_argument("--linker", nargs="+", required=True)
    parser.add_argument("compiler", nargs="+")
    arguments = parser.parse_args()
    output = arguments.output.resolve()

    # In a build of the wheel, this folder is among what Meson installs, so it must exist.
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    with tempfile.TemporaryDirectory(dir=output.parent) as stage:
        install = ["meson", "install", "--no-rebuild", "--quiet", "--destdir", stage]
        subprocess.run(install, cwd=arguments.build, check=True)
        root = Path(stage, *arguments.prefix.parts[1:])
        # ONNX Runtime comes from its own package.
        for path in root.rglob("libonnxruntime.so*"):
            path.unlink()
        shutil.rmtree(root / "share/doc/dlashim/onnxruntime", ignore_errors=True)
        for path in (root / "lib").glob("python3*"):
            shutil.rmtree(path)
        replace_links(root, Tools(arguments.compiler, arguments.linker))
        root.replace(output)

    for path in arguments.inputs:
        shutil.copy(path, output)
    facts = f"LIBDIR = {str(arguments.libdir)!r}\nVERSION = {arguments.version!r}\n"
    (output / "_build.py").write_text(facts)


if __name__ == "__main__":
    main()
