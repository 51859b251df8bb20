"""The LAPACK custom calls that JAX exports, served by SciPy."""
