"""Every op in every element type, on both targets. `python -m tests.ops` writes docs/reference/targets.md."""
