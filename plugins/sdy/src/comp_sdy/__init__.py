"""Shardy, the dialect in which JAX says how arrays lie on a mesh of devices."""
