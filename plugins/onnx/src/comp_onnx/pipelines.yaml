pipelines:
  onnx-prepare:
    description: ONNX to prepared StableHLO.
    reads: [onnx]
    gives: stablehlo
    steps:
      - onnx-verify-supported
      - onnx-bind-defaults
      - stablehlo-export-functions
      - onnx-to-stablehlo
      - pipeline: stablehlo-prepare

  onnx-input:
    description: ONNX to linalg.
    reads: [onnx]
    gives: linalg
    steps:
      - pipeline: onnx-prepare
      - pipeline: stablehlo-to-linalg
