// RUN: comp opt
func.func @too_few_indices(%x: tensor<4x4xf32>) {
  // expected-error @+1 {{needs a map from 1 indices and 0 symbols to 2 indices}}
  %0 = linalg.view %x (i in 0:4) -> (i) : tensor<4x4xf32> -> tensor<4xf32>
  return
}
// -----
func.func @guard_without_fallback(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a fallback exactly if its map has guards}}
  %0 = linalg.view %x (i in 0:5) -> (i) if (3 - i) : tensor<4xf32> -> tensor<5xf32>
  return
}
// -----
func.func @unknown_variable(%x: tensor<4xf32>) {
  // expected-error @+1 {{expected an index map}}
  %0 = linalg.view %x (i in 0:4) -> (j) : tensor<4xf32> -> tensor<4xf32>
  return
}
// -----
func.func @missing_extent() {
  // expected-error @+1 {{needs one extent for each ?}}
  %0 = linalg.iota (i in 0:) -> (i // 2) : tensor<?xi32>
  return
}
// -----
func.func @wrong_combiner(%x: tensor<4xf32>, %init: tensor<f32>) {
  // expected-error @+1 {{needs a body with the arguments (f32, f32)}}
  %0 = linalg.reduce %x inits(%init) last 1 : tensor<4xf32> -> tensor<f32> {
  ^bb0(%a: f32):
    linalg.yield %a : f32
  }
  return
}
// -----
func.func @sort_without_an_order(%x: tensor<4xi32>) {
  // expected-error @+1 {{either keys or a body}}
  %0 = linalg_ext.sort %x : tensor<4xi32> {}
  return
}
