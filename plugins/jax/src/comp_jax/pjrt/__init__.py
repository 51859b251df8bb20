"""The PJRT plugin, by which JAX runs on comp. `comp_jax._native` has the parts that run on every call."""
