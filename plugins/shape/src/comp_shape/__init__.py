"""Shapes as values: the shapex dialect and its folds, and MLIR's shape dialect."""
