"""Stores the weights of any model in fewer bits: `comp.compile(source, quantize="int4")`."""
