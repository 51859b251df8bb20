"""The dialect `aten` and its conversion. Nothing here imports PyTorch."""
