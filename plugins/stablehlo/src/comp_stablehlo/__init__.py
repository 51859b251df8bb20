"""StableHLO and CHLO: their dialects and formats, and the pipelines that take them in."""
