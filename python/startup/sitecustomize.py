"""Python imports this at start-up, since `dlashim run` puts its folder on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys

import _dlashim_cudart


def run_hidden_module() -> None:
    """Runs the sitecustomize that Python would have found without this one."""
    here = os.path.dirname(os.path.abspath(__file__))
    folders = [os.path.abspath(folder) for folder in sys.path]
    spec = importlib.machinery.PathFinder.find_spec(__name__, folders[folders.index(here) + 1 :])
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_dlashim_cudart.install()
run_hidden_module()
