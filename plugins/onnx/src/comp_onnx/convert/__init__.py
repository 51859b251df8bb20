"""The passes that lead from the dialect to StableHLO, and the machinery under `comp_onnx.operators`."""
