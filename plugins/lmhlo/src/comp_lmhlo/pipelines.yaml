pipelines:
  lmhlo-input:
    description: LMHLO ops on buffers to affine loop nests, which run in place.
    reads: [lmhlo]
    gives: kernels
    steps:
      - lmhlo-legalize-to-affine
      - inline
      - lmhlo-export-functions
      - lmhlo-verify-legalized
