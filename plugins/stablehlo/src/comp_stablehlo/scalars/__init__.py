"""What StableHLO's elementwise ops do to one element, in arith and math: for kernels, the host and shapes alike."""
