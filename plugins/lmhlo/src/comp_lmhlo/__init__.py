"""LMHLO: an input dialect whose ops read and write buffers."""
