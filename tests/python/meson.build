# Tests of python.
