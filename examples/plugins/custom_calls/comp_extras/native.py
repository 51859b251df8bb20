import ctypes
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

# pip builds collatz.c into a shared library beside this file.
collatz = ctypes.CDLL(str(Path(__file__).with_name("collatz" + EXTENSION_SUFFIXES[0]))).collatz
