func.func @main(%cells: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %moved = grid.roll %cells by 1, -1 : tensor<3x4xf32>
  %sums = grid.neighbours %moved : tensor<3x4xf32>
  return %sums : tensor<3x4xf32>
}
