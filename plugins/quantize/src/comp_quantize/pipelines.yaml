points:
  after-inlining: [quantize-weights]
