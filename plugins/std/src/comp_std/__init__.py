"""MLIR's common dialects: func, arith, math, scf, cf, tensor and memref."""
