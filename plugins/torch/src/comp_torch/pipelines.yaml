pipelines:
  torch-prepare:
    description: PyTorch's operators, to the StableHLO that every target accepts.
    reads: [aten, stablehlo, chlo]
    gives: stablehlo
    steps:
      - aten-to-stablehlo
      - pipeline: stablehlo-prepare

  torch-input:
    description: PyTorch's operators, to linalg.
    reads: [aten, stablehlo, chlo]
    gives: linalg
    steps:
      - aten-to-stablehlo
      - pipeline: stablehlo-input
