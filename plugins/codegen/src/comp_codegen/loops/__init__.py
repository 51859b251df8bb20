"""Loops and branches of small work, as whole kernels."""
