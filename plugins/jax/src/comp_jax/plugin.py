"""The front door for JAX uses the compiler, and adds nothing to it."""

HOOK_VERSION = 1
REQUIRES = ("stablehlo", "sdy")
