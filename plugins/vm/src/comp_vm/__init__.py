"""The virtual machine that runs the host side of every program: its dialect, bytecode, interpreter and saved files."""
