"""The `dlashim` command, which is a native program inside this package."""

import os
import signal
import sys
from typing import NoReturn

from ._fakes import add_to_variable, find_onnxruntime
from ._native import PREFIX


def main() -> NoReturn:
    onnxruntime = find_onnxruntime()
    if onnxruntime:
        add_to_variable("LD_LIBRARY_PATH", [onnxruntime.parent], in_front=False)
    # Python ignores these, and so would every program that the command starts.
    for number in [signal.SIGPIPE, signal.SIGXFSZ]:
        signal.signal(number, signal.SIG_DFL)
    command = str(PREFIX / "bin/dlashim")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
