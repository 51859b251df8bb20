pipelines:
  vmla:
    description: Prepared StableHLO to VM bytecode that calls NumPy kernels.
    takes: [stablehlo]
    steps:
      - vmla-wrap-executable
      - vmla-conversion
      - vmla-link
      - convert-std-to-vm
