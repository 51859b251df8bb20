"""What a program may ask for. Past these, a reader refuses at once."""

MAX_DEPTH = 100
"""Regions, types and attributes inside one another."""

MAX_RANK = 64
"""As in NumPy."""

MAX_ELEMENTS = 1 << 56
"""Of one tensor, so that its size in bytes fits 64 bits."""

MAX_ALIAS_GROWTH = 1 << 22
"""The characters that an alias may gain when the aliases inside it are written out."""
