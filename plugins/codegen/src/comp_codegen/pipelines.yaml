pipelines:
  codegen:
    description: Fuse linalg ops into dispatches, and generate a kernel for each.
    steps:
      - linalg-simplify
      - cse
      - linalg-shape-reductions
      - linalg-fuse
      - codegen-kernels
      - cse
