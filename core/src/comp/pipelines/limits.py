"""The limits on pipelines and passes, each far above real use. `comp.text.limits` has those on a program's text."""

MAX_INLINED_OPS = 5_000_000
MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 40  # also of pipelines that include pipelines
MAX_YAML_NODES = 100_000  # with aliases expanded
MAX_PIPELINE_STEPS = 10_000
