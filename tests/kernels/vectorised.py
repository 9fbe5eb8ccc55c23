"""Check that the compiler turned the interpreter's row operations into vector code.

Usage: vectorised.py OBJDUMP SET LIBRARY, where SET is avx2, sse2 or neon.
"""

import re
import subprocess
import sys

# An instruction that computes on a whole vector. Moves do not count: scalar code has them too.
VECTOR = {
    "avx2": re.compile(r"\tv(?!mov|zero)\w+ .*%ymm|\tvcvtpd2ps"),
    # Scalar code often clears a register by an exclusive or with itself.
    "sse2": re.compile(r"\t(?!mov|\w*xor\w* +(\S+),\1\n)(p\w+|\w+p[sd]|cvt\w*dq) .*%xmm"),
    "neon": re.compile(r"\t(?!mov|dup)\w+\s.*\bv\d+\.(16b|8h|4s|2d)"),
}
# These have no loop over lanes, or only copy.
NOT_ARITHMETIC = r"\w+_PRED|MOVE_\d+|\w+_HALF"
# What the instruction set has no instructions for, or the compiler finds slower in vectors.
SCALAR = {
    "avx2": r"",
    "sse2": r"SH[LR]_\w+|\w+_[US]?64|\w+_F64|MUL_WIDE_\w+|(RINT|TRUNC|FLOOR|CEIL|FMA\w*)_F32",
    "neon": r"MUL_64",
}


def main() -> int:
    objdump, name, library = sys.argv[1:]
    command = [objdump, "--disassemble", "--no-show-raw-insn", library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    functions: dict[str, str] = dict(re.findall(r"<row_(\w+)>:\n(.*?)\n\n", listing + "\n", re.S))
    excused = re.compile(f"{NOT_ARITHMETIC}|{SCALAR[name]}")
    vectorised = [row for row, code in functions.items() if VECTOR[name].search(code)]
    missed = [row for row in functions if row not in vectorised and not excused.fullmatch(row)]
    print(f"{len(vectorised)} of {len(functions)} row operations compute with {name}")
    if missed:
        print("These should, and do not:", *missed)
    return 1 if missed or len(functions) < 90 else 0


if __name__ == "__main__":
    sys.exit(main())
