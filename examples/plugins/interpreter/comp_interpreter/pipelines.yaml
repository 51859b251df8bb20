pipelines:
  interpreter:
    description: Prepared StableHLO is interpreted as it is.
    takes: [stablehlo]
    steps: []
