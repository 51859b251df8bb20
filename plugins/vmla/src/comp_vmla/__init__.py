"""The reference target: StableHLO as calls of NumPy kernels from the VM."""
