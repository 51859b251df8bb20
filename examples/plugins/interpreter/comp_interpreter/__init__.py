"""A target for comp that walks the IR with NumPy."""
