"""StableHLO to linalg, linalg_ext, arith and math: one general lowering for each op."""
