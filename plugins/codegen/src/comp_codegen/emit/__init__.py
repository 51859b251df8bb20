"""Writes the kernels of a dispatch as its schedule says. Nothing here weighs one way against another."""
