"""The custom calls that JAX exports for a CPU: LAPACK, through SciPy, and a few others."""
