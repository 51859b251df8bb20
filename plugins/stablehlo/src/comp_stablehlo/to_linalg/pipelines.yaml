pipelines:
  stablehlo-to-linalg:
    description: From prepared StableHLO to linalg, linalg_ext and arith.
    steps:
      - stablehlo-to-matrix
      - stablehlo-simplify
      - stablehlo-winograd
      - stablehlo-expand-algorithms
      - stablehlo-to-linalg-ext
      - stablehlo-share-formulas
      - chlo-to-stablehlo: {keep: [chlo.erf, chlo.erfc]}
      - stablehlo-expand-complex
      - stablehlo-to-linalg
      - reconcile-unrealized-casts
      - canonicalize
      - stablehlo-verify-lowered
