"""From the FX graphs of PyTorch to the dialect `aten`."""
