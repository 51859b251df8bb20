"""The hardware abstraction layer: executables, dispatches, and the memory between them."""
