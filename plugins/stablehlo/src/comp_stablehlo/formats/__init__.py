"""The files that StableHLO travels in: VHLO as bytecode or text, and JAX's serialised exports."""
