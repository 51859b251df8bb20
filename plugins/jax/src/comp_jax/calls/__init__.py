"""The calls that a program makes back into JAX's process: Python callbacks, and other libraries' handlers."""
