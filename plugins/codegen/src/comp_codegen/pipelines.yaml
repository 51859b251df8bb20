pipelines:
  codegen:
    description: Fuse linalg ops into dispatches, and generate a kernel for each.
    steps:
      - point: before-fusion
      - codegen-permutations
      - codegen-unroll
      - linalg-simplify
      - cse
      - codegen-pack-weights
      - codegen-batches
      - linalg-sink-views
      - codegen-small-loops
      - codegen-small-ops
      - linalg-shape-reductions
      - codegen-group-narrow
      - linalg-fuse
      - point: after-fusion
      - codegen-schedule
      - point: after-scheduling
      - codegen-kernels
      - codegen-ext
      - point: kernels
