"""What the package must know of its build. python/stage.py writes this file anew."""

LIBDIR = "lib"
VERSION = ""
