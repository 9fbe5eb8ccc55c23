# The PTX interpreter.
