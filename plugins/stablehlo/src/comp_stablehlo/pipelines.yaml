pipelines:
  stablehlo-prepare:
    description: StableHLO in the few forms that every target accepts, with extents as host scalars.
    reads: [stablehlo, chlo, vhlo, mhlo]
    gives: stablehlo
    steps:
      - refuse-mixed-vhlo
      - vhlo-to-stablehlo
      - mhlo-to-stablehlo
      - point: before-prepare
      - stablehlo-expand-extensions
      - stablehlo-lower-collectives
      - stablehlo-export-functions
      - canonicalize
      - cse
      - stablehlo-legalize-custom-calls
      - stablehlo-control-flow-to-scf
      - stablehlo-flatten-tuples
      - stablehlo-to-storage-types
      - lift-cf-to-scf
      - stablehlo-preprocess
      - convert-shape-to-std
      - inline
      - canonicalize
      - cse
      - point: after-inlining
      - stablehlo-shapes-to-scalars
      - stablehlo-steering-to-host
      - stablehlo-outline-custom-calls
      - point: after-prepare

  stablehlo-input:
    description: StableHLO, as JAX and PyTorch export it, to linalg.
    reads: [stablehlo, chlo, vhlo, mhlo]
    gives: linalg
    steps:
      - pipeline: stablehlo-prepare
      - pipeline: stablehlo-to-linalg

  stablehlo-xla-input:
    description: The same, after flattening the tuples of function signatures, as XLA's modules have them.
    gives: linalg
    steps:
      - refuse-mixed-vhlo
      - vhlo-to-stablehlo
      - mhlo-to-stablehlo
      - stablehlo-flatten-tuples
      - pipeline: stablehlo-input
