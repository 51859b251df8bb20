"""Programs as a running JAX hands them over: reading and compiling one, and how callers see it."""
