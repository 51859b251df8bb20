# Variants of the standard pipelines. The command line reads this file when it runs in this folder;
# elsewhere, name it with --pipelines, or copy what you need. docs/extending/pipelines.md describes the format.
pipelines:
  find-nan:
    description: Stop at the first op that gives a NaN, and name its source line.
    steps:
      - pipeline: stablehlo-input
        edits: &watch
          - {after: vhlo-to-stablehlo, insert: [stablehlo-check-nan]}

  find-nan-vmla:
    description: The same, for the target vmla.
    steps:
      - pipeline: stablehlo-prepare
        edits: *watch

  cpu-unfused:
    description: A dispatch for each op that computes, so that a profile shows each op's own cost.
    steps:
      - pipeline: cpu
        edits:
          - {set: linalg-fuse, options: {recompute: false, max-stages: 1}}
