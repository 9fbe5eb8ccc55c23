"""Under `dlashim build`, SCons runs this before a project's own files.

SCons gives the commands that it runs an environment of its own, and a project may replace even
that. So dlashim's variables are added at the last moment, as each command is started.
"""

from __future__ import annotations

import os
import subprocess
from typing import Any

from SCons.Script import Main  # type: ignore[import-not-found, import-untyped, unused-ignore]

# What `dlashim build` may set, and what stands between two entries of each.
_SEPARATORS = {
    "CCC_OVERRIDE_OPTIONS": " ",
    "CMAKE_INCLUDE_PATH": ":",
    "CMAKE_LIBRARY_PATH": ":",
    "COMPILER_PATH": ":",
    "CPATH": ":",
    "CUDA_HOME": None,
    "CUDA_PATH": None,
    "LD_LIBRARY_PATH": ":",
    "LIBRARY_PATH": ":",
    "NVCC_APPEND_FLAGS": " ",
    "PKG_CONFIG_PATH": ":",
    "dlashim_DIR": None,
}


def _with_our_variables(environment: dict[str, str]) -> dict[str, str]:
    merged = dict(environment)
    for name, separator in _SEPARATORS.items():
        ours, theirs = os.environ.get(name), merged.get(name)
        if ours and not theirs:
            merged[name] = ours
        elif ours and theirs and separator and ours not in theirs:
            merged[name] = ours + separator + theirs
    return merged


def _pass_variables_on() -> None:
    start = subprocess.Popen.__init__

    def start_with_variables(self: Any, *arguments: Any, **options: Any) -> None:
        if options.get("env") is not None:
            options["env"] = _with_our_variables(options["env"])
        start(self, *arguments, **options)

    subprocess.Popen.__init__ = start_with_variables  # type: ignore[method-assign]


_pass_variables_on()
# To name this folder has switched off the usual ones, among them the project's site_scons.
Main._load_all_site_scons_dirs(os.getcwd())
