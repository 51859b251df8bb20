"""The pass `convert-std-to-vm`."""
