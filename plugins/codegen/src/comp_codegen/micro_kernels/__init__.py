"""The step of a contraction's register tile, as a hook: `specs` declares it, and `steps` has the project's own."""
