"""Two custom calls for comp: one in Python, and one in C."""
