pipelines:
  codegen:
    description: Fuse linalg ops into dispatches, and generate a kernel for each.
    steps:
      - codegen-unroll
      - linalg-simplify
      - cse
      - codegen-batches
      - linalg-sink-views
      - codegen-small-loops
      - linalg-shape-reductions
      - linalg-fuse
      - codegen-kernels
      - codegen-ext
