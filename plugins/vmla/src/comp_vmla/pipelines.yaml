pipelines:
  vmla:
    description: Prepared StableHLO to VM bytecode that calls NumPy kernels.
    takes: [stablehlo]
    steps:
      - stablehlo-expand-algorithms
      - chlo-to-stablehlo
      - stablehlo-expand-complex
      - vmla-wrap-executable
      - vmla-conversion
      - vmla-link
      - convert-std-to-vm
