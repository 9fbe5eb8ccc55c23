# Tests of races.
