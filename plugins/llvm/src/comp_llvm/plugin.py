"""The LLVM back end. Targets call it as a library, so it answers no hook."""

HOOK_VERSION = 1
REQUIRES = ("affine",)
