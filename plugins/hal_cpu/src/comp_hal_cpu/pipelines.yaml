pipelines:
  cpu:
    description: Fuse, generate and compile kernels, plan their memory, and drive them from the VM.
    takes: [linalg, kernels]
    steps:
      - select-cpu
      - hal-outline-buffers
      - pipeline: codegen
      - cpu-compile-kernels
      - hal-hoist-invariants
      - hal-hoist-constants
      - hal-order-updates
      - hal-flatten-shapes
      - hal-plan-memory
      - convert-hal-to-vm
      - convert-std-to-vm
