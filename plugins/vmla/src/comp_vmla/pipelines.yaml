pipelines:
  vmla:
    description: Prepared StableHLO to VM bytecode that calls NumPy kernels.
    takes: [stablehlo]
    steps:
      - stablehlo-expand-algorithms: {keep: [stablehlo.cholesky, stablehlo.triangular_solve]}
      - chlo-to-stablehlo
      - stablehlo-expand-complex:
          keep: [stablehlo.multiply, stablehlo.compare, stablehlo.maximum, stablehlo.minimum, stablehlo.clamp]
      - vmla-wrap-executable
      - vmla-conversion
      - vmla-link
      - convert-std-to-vm
