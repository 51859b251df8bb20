"""The pass `vmla-conversion`, with a file of patterns for each dialect that it converts."""
