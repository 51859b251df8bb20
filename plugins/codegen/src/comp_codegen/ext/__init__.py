"""Kernels that are not loop nests over a fused expression: sorts, top-k, FFTs, and whole small loops."""
