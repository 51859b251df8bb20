"""Dynamic shapes: extents become host scalars, which are checked and tied to their tensors."""
