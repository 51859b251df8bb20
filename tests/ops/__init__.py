"""Every op in every element type, on both targets. `python -m tests.ops` writes the table in docs/reference/targets.md."""
