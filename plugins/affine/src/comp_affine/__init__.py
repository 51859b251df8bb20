"""Loop nests, vectors and index expressions: the level between tensors and machine code."""
