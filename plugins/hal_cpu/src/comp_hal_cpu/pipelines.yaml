pipelines:
  cpu:
    description: Fuse, generate and compile kernels, plan their memory, and drive them from the VM.
    takes: [linalg, kernels]
    steps:
      - select-cpu
      - hal-outline-buffers
      - pipeline: codegen
      - hal-hoist-invariants
      - hal-hoist-constants
      - hal-order-updates
      - codegen-join
      - hal-flatten-shapes
      - hal-plan-memory
      - cpu-compile-kernels
      - convert-hal-to-vm
      - convert-std-to-vm

  cpu-guarded:
    description: For testing kernels. Like cpu, but an access outside any buffer ends the process.
    takes: [linalg, kernels]
    steps:
      - pipeline: cpu
        edits:
          - {set: cpu-compile-kernels, options: {device: cpu_guarded}}
          - {drop: codegen-join}
          - {drop: hal-plan-memory}
