"""Kernels for the matrix dialect. `routines` has the algorithms, and `workspaces` the ways to run them."""
