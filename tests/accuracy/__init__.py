"""Measures transcendental functions against mpmath. `python -m tests.accuracy` prints the table in the docs."""
