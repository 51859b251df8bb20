"""A plugin that needs no flag to take part: a micro-kernel, a pass at a point, and a compile option."""
