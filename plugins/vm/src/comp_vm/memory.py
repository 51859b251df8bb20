"""The pool of already-mapped memory that buffers and results come from, for runtime modules and profiles."""

from comp_vm._interpreter import empty, memory_in_use, reset_peak

__all__ = ["empty", "memory_in_use", "reset_peak"]
