"""meson-python, with one change: the wheel has no extension module, so it serves every Python."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from typing import Any

import mesonpy  # type: ignore[import-not-found, unused-ignore]

build_editable = mesonpy.build_editable
build_sdist = mesonpy.build_sdist
get_requires_for_build_editable = mesonpy.get_requires_for_build_editable
get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist
get_requires_for_build_wheel = mesonpy.get_requires_for_build_wheel


def build_wheel(wheel_directory: str, *arguments: Any, **keywords: Any) -> str:
    wheel = Path(wheel_directory, mesonpy.build_wheel(wheel_directory, *arguments, **keywords))
    retag = ["-m", "wheel", "tags", "--remove", "--python-tag=py3", "--abi-tag=none", str(wheel)]
    return subprocess.check_output([sys.executable, *retag], text=True).strip()
