// RUN: comp opt --passes canonicalize
// CHECK: %[[FOUR:.*]] = arith.constant 4 : index
// CHECK-NEXT: return %[[FOUR]]
func.func @static_dim(%s: !shapex.ranked_shape<[?,4]>) -> index {
  %0 = shapex.ranked_dim %s[1] : !shapex.ranked_shape<[?,4]> -> index
  return %0 : index
}
// -----
// CHECK-NOT: shapex
// CHECK: return %b
func.func @dynamic_dim_counts_only_question_marks(%a: index, %b: index, %c: index) -> index {
  %s = shapex.make_ranked_shape %a, %b, %c : (index, index, index) -> !shapex.ranked_shape<[?,4,?,?]>
  %0 = shapex.ranked_dim %s[2] : !shapex.ranked_shape<[?,4,?,?]> -> index
  return %0 : index
}
// -----
// CHECK: %[[FOUR:.*]] = arith.constant 4 : index
// CHECK: return %a, %[[FOUR]]
func.func @all_dims(%a: index) -> (index, index) {
  %s = shapex.make_ranked_shape %a : (index) -> !shapex.ranked_shape<[?,4]>
  %0:2 = shapex.ranked_dims %s : !shapex.ranked_shape<[?,4]> -> index, index
  return %0#0, %0#1 : index, index
}
// -----
!shape = !shapex.ranked_shape<[?,4,?]>
// CHECK-NOT: make_ranked_shape
// CHECK: return %s
func.func @remade(%s: !shape) -> !shape {
  %a = shapex.ranked_dim %s[0] : !shape -> index
  %b = shapex.ranked_dim %s[2] : !shape -> index
  %0 = shapex.make_ranked_shape %a, %b : (index, index) -> !shape
  return %0 : !shape
}
// -----
!shape = !shapex.ranked_shape<[?,?]>
// CHECK: make_ranked_shape %b, %a
// CHECK: make_ranked_shape %a, %a
// CHECK: make_ranked_shape %a, %other
// CHECK: make_ranked_shape %a, %b
func.func @swapped_repeated_mixed_or_retyped(%s: !shape, %t: !shape) -> (!shape, !shape, !shape, !shapex.ranked_shape<[?,?,2]>) {
  %a = shapex.ranked_dim %s[0] : !shape -> index
  %b = shapex.ranked_dim %s[1] : !shape -> index
  %other = shapex.ranked_dim %t[1] : !shape -> index
  %0 = shapex.make_ranked_shape %b, %a : (index, index) -> !shape
  %1 = shapex.make_ranked_shape %a, %a : (index, index) -> !shape
  %2 = shapex.make_ranked_shape %a, %other : (index, index) -> !shape
  %3 = shapex.make_ranked_shape %a, %b : (index, index) -> !shapex.ranked_shape<[?,?,2]>
  return %0, %1, %2, %3 : !shape, !shape, !shape, !shapex.ranked_shape<[?,?,2]>
}
// -----
// CHECK: make_ranked_shape : () -> !shapex.ranked_shape<[2,3]>
// CHECK-NEXT: return
func.func @static_stays_and_unused_goes(%a: index) -> !shapex.ranked_shape<[2,3]> {
  %0 = shapex.make_ranked_shape : () -> !shapex.ranked_shape<[2,3]>
  %1 = shapex.make_ranked_shape %a : (index) -> !shapex.ranked_shape<[?]>
  return %0 : !shapex.ranked_shape<[2,3]>
}
// -----
!shape = !shapex.ranked_shape<[?]>
// CHECK: %inner = shapex.tie_shape %x, %s
// CHECK-NEXT: %other = shapex.tie_shape %inner, %t
// CHECK-NEXT: return %inner, %other
func.func @ties(%x: tensor<?xf32>, %s: !shape, %t: !shape) -> (tensor<?xf32>, tensor<?xf32>) {
  %inner = shapex.tie_shape %x, %s : tensor<?xf32>, !shape
  %same = shapex.tie_shape %inner, %s : tensor<?xf32>, !shape
  %other = shapex.tie_shape %inner, %t : tensor<?xf32>, !shape
  return %same, %other : tensor<?xf32>, tensor<?xf32>
}
// -----
!shape = !shapex.ranked_shape<[2,?]>
// CHECK: %[[DIM:.*]] = shapex.ranked_dim %s[1]
// CHECK-NEXT: return %[[DIM]], %s
func.func @asking_a_tie(%x: tensor<2x?xf32>, %s: !shape) -> (index, !shape) {
  %one = arith.constant 1 : index
  %tied = shapex.tie_shape %x, %s : tensor<2x?xf32>, !shape
  %0 = tensor.dim %tied, %one : tensor<2x?xf32>
  %1 = shapex.get_ranked_shape %tied : tensor<2x?xf32> -> !shape
  return %0, %1 : index, !shape
}
// -----
// CHECK: shapex.const_ranked_shape : !shapex.ranked_shape<[2]>
func.func @static_shape(%x: tensor<2xf32>) -> !shapex.ranked_shape<[2]> {
  %0 = shapex.get_ranked_shape %x : tensor<2xf32> -> !shapex.ranked_shape<[2]>
  return %0 : !shapex.ranked_shape<[2]>
}
// -----
!shape = !shapex.ranked_shape<[2,?]>
// CHECK: %[[MADE:.*]] = shapex.make_ranked_shape %b
// CHECK: return %s, %[[MADE]]
func.func @extent_tensors(%s: !shape, %a: index, %b: index) -> (!shape, !shape) {
  %extents = shapex.to_extent_tensor %s : !shape -> tensor<2xindex>
  %0 = shapex.from_extent_tensor %extents : tensor<2xindex> -> !shape
  %listed = tensor.from_elements %a, %b : tensor<2xindex>
  %1 = shapex.from_extent_tensor %listed : tensor<2xindex> -> !shape
  return %0, %1 : !shape, !shape
}
// -----
func.func @one_extent_per_question_mark(%a: index) {
  // expected-error @+1 {{needs one extent for each '?'}}
  %0 = shapex.make_ranked_shape %a : (index) -> !shapex.ranked_shape<[?,?]>
  return
}
