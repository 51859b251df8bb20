"""The limits on input. Each is far above real use, and past it comes a quick refusal."""

MAX_NESTING = 100  # regions within regions
MAX_INLINED_OPS = 5_000_000
MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 40  # also of pipelines that include pipelines
MAX_YAML_NODES = 100_000  # with aliases expanded
MAX_PIPELINE_STEPS = 10_000
MAX_RANK = 64  # NumPy's own
