"""The run-time half of the cpu target. Nothing here imports a compiler pass or LLVM."""
