// RUN: comp opt --passes stablehlo-export-functions
// CHECK: @main{{.*}}#func.interface<signature = (tensor<2xf32>) -> (), names = ["x"]>, iree.module.export
// CHECK: @helper() {
func.func @main(%x: tensor<2xf32> {jax.arg_info = "x"}) {
  return
}
func.func private @helper() {
  return
}
// -----
// RUN: comp opt --passes stablehlo-control-flow-to-scf
// CHECK: scf.index_switch
// CHECK-NEXT: case 0 {
// CHECK-NEXT: scf.yield %a
// CHECK: default {
// CHECK-NEXT: scf.yield %b
func.func @last_branch_is_the_default(%i: tensor<i32>, %a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.case"(%i) ({
    stablehlo.return %a : tensor<f32>
  }, {
    stablehlo.return %b : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %0 : tensor<f32>
}
// -----
// RUN: comp opt --passes stablehlo-flatten-tuples
// CHECK: @nested(%{{.*}}: tensor<f32>, %[[SECOND:.*]]: tensor<i32>) -> tensor<i32>
// CHECK-NEXT: return %[[SECOND]]
func.func @nested(%t: tuple<tensor<f32>, tuple<tensor<i32>>>) -> tuple<tensor<i32>> {
  %0 = stablehlo.get_tuple_element %t[1] : (tuple<tensor<f32>, tuple<tensor<i32>>>) -> tuple<tensor<i32>>
  return %0 : tuple<tensor<i32>>
}
// -----
// RUN: comp opt --passes stablehlo-flatten-tuples{branches=true}
// CHECK: cf.cond_br %c, ^bb1(%a, %b : tensor<f32>, tensor<i32>), ^bb2(%b : tensor<i32>)
func.func @branches(%c: i1, %a: tensor<f32>, %b: tensor<i32>) -> tensor<i32> {
  %t = stablehlo.tuple %a, %b : tuple<tensor<f32>, tensor<i32>>
  cf.cond_br %c, ^bb1(%t : tuple<tensor<f32>, tensor<i32>>), ^bb2(%b : tensor<i32>)
^bb1(%u: tuple<tensor<f32>, tensor<i32>>):
  %0 = stablehlo.get_tuple_element %u[1] : (tuple<tensor<f32>, tensor<i32>>) -> tensor<i32>
  return %0 : tensor<i32>
^bb2(%v: tensor<i32>):
  return %v : tensor<i32>
}
// -----
// RUN: comp opt --passes stablehlo-legalize-custom-calls
// CHECK: chlo.erf %x
func.func @hint_and_wrapped_chlo(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.custom_call @Sharding(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = stablehlo.custom_call @mhlo.erf(%0) : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
// -----
func.func @malformed_assertion(%x: tensor<2xf32>) {
  // expected-error @+1 {{@shape_assertion needs a tensor<i1> as its first operand}}
  stablehlo.custom_call @shape_assertion(%x) {has_side_effect = true} : (tensor<2xf32>) -> ()
  return
}
// -----
// RUN: comp opt --passes stablehlo-outline-custom-calls
func.func @unknown_call(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{calls @nobody, which no plugin provides}}
  %0 = stablehlo.custom_call @nobody(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
// -----
// RUN: comp opt --passes stablehlo-to-storage-types
// CHECK: @tokens(%t: tensor<0xi1>) -> tensor<0xi1>
func.func @tokens(%t: !stablehlo.token) -> !stablehlo.token {
  %0 = stablehlo.after_all %t : !stablehlo.token
  return %0 : !stablehlo.token
}
// -----
func.func @outfeed(%x: tensor<f32>, %t: !stablehlo.token) {
  // expected-error @+1 {{stablehlo.outfeed is not supported}}
  %0 = "stablehlo.outfeed"(%x, %t) : (tensor<f32>, !stablehlo.token) -> !stablehlo.token
  return
}
// -----
// RUN: comp opt --passes stablehlo-control-flow-to-scf,stablehlo-steering-to-host
// The second integer steers nothing, so it stays a tensor.
// CHECK: scf.while {{.*}} : (i32, tensor<i32>)
// CHECK: arith.cmpi slt
// CHECK: arith.addi
// CHECK: stablehlo.multiply
func.func @counter(%n: tensor<i32>) -> tensor<i32> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %0:2 = stablehlo.while(%i = %one, %product = %one) : tensor<i32>, tensor<i32>
  cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %grown = stablehlo.multiply %product, %next : tensor<i32>
    stablehlo.return %next, %grown : tensor<i32>, tensor<i32>
  }
  return %0#1 : tensor<i32>
}
// -----
// RUN: comp opt --passes stablehlo-shapes-to-scalars
// One check makes the extents one value, which every tie then shares.
// CHECK: cf.assert %{{.*}}, "stablehlo.add needs equal extents, got {0} and {1}"
// CHECK-NEXT: %[[SHAPE:.*]] = shapex.make_ranked_shape
// CHECK-NOT: cf.assert
// CHECK-NOT: make_ranked_shape
// CHECK: %[[PRODUCT:.*]] = stablehlo.multiply
// CHECK-NEXT: shapex.tie_shape %[[PRODUCT]], %[[SHAPE]]
func.func @equal_extents(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = stablehlo.add %x, %y : tensor<?xf32>
  %1 = stablehlo.multiply %y, %0 : tensor<?xf32>
  return %1 : tensor<?xf32>
}
// -----
// CHECK: stablehlo.iota dim = 0 : tensor<6xf32>
func.func @known_extents(%x: tensor<3xf32>) -> tensor<?xf32> {
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<3xf32>) -> tensor<i32>
  %twice = stablehlo.add %n, %n : tensor<i32>
  %shape = stablehlo.reshape %twice : (tensor<i32>) -> tensor<1xi32>
  %0 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
