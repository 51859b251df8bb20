points:
  after-prepare: [shortcuts-divide]
