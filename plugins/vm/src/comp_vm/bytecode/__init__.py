"""Bytecode: its instructions, and how an image is encoded, verified and shown."""
