pipelines:
  grid-input:
    description: Grid ops, and any StableHLO beside them, to linalg.
    reads: [grid, stablehlo, chlo]
    gives: linalg
    steps:
      - pipeline: stablehlo-input
        edits:
          - {after: stablehlo-prepare, insert: [grid-to-linalg]}
