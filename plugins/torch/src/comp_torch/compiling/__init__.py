"""Running the graphs of `torch.compile`: what comp can convert as programs, and the rest in PyTorch."""
