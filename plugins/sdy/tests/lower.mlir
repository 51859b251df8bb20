// RUN: comp opt
// CHECK: sdy.mesh @mesh = <["x"=2, "y"=4], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>
// CHECK: sdy.sharding_constraint %x <@mesh, [{"x", "y":(1)2, ?}p1, {?}], replicated={"y":(2)2}> : tensor<8x8xf32>
// CHECK: in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{}, {"x"}]>] manual_axes={"x"} (%s: tensor<4x8xf32>)
sdy.mesh @mesh = <["x"=2, "y"=4], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>
func.func @round_trip(%x: tensor<8x8xf32>) -> tensor<4x16xf32> {
  %0 = sdy.sharding_constraint %x <@mesh, [{"x", "y":(1)2, ?}p1, {?}], replicated={"y":(2)2}> : tensor<8x8xf32>
  %1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{}, {"x"}]>]
      manual_axes={"x"} (%s: tensor<4x8xf32>) {
    sdy.return %s : tensor<4x8xf32>
  } : (tensor<8x8xf32>) -> tensor<4x16xf32>
  return %1 : tensor<4x16xf32>
}

// -----
// RUN: comp opt --generic
// CHECK: mesh = #sdy.mesh<["x"=2]>
// CHECK: in_shardings = #sdy.sharding_per_value<[<@mesh, [{"x"}]>]>, manual_axes = #sdy<manual_axes{"x"}>
sdy.mesh @mesh = <["x"=2]>
func.func @generic(%x: tensor<8xf32>) {
  sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[] manual_axes={"x"} (%s: tensor<4xf32>) {
    sdy.return
  } : (tensor<8xf32>) -> ()
  return
}

// -----
// RUN: comp opt --passes stablehlo-lower-collectives
// CHECK-NOT: sdy.mesh
// CHECK: func.func @hints
// CHECK-NEXT: return %x
sdy.mesh @mesh = <["x"=2]>
func.func @hints(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.sharding_constraint %x <@mesh, [{"x"}]> : tensor<8xf32>
  %1 = sdy.reshard %0 <mesh<["a"=4]>, [{"a"}]> : tensor<8xf32>
  %2 = sdy.propagation_barrier %1 allowed_direction=BACKWARD : tensor<8xf32>
  sdy.sharding_group %2 group_id=3 : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----
// "y" is major here, though minor in the mesh.
// CHECK: stablehlo.custom_call @hal.launch(%x)
// CHECK-SAME: inputs = [{counts = [4], tiles = {{\[\[}}0, 2, 1, 3]]}]
// CHECK: func.func @device.{{.*}}: tensor<2xf32>) -> tensor<2xf32> attributes {func.interface = #func.interface<hidden = true>}
// CHECK-NEXT: stablehlo.negate
// CHECK: func.func @main.local({{.*}}: tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT: @hal.launch_local
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"y", "x"}]>] out_shardings=[<@mesh, [{"x", "y"}]>]
      manual_axes={"x", "y"} (%s: tensor<2xf32>) {
    %1 = stablehlo.negate %s : tensor<2xf32>
    sdy.return %1 : tensor<2xf32>
  } : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----
sdy.mesh @mesh = <["x"=3]>
func.func @uneven(%x: tensor<8xf32>) {
  // expected-error @+1 {{cannot split tensor<8xf32> into 3 equal shards}}
  sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[] manual_axes={"x"} (%s: tensor<2xf32>) {
    sdy.return
  } : (tensor<8xf32>) -> ()
  return
}

// -----
sdy.mesh @mesh = <["x"=2]>
func.func @unknown_axis(%x: tensor<8xf32>) {
  // expected-error @+1 {{names the axis "z", which its mesh lacks}}
  sdy.manual_computation(%x) in_shardings=[<@mesh, [{"z"}]>] out_shardings=[] manual_axes={"z"} (%s: tensor<4xf32>) {
    sdy.return
  } : (tensor<8xf32>) -> ()
  return
}

// -----
sdy.mesh @mesh = <["x"=2]>
func.func @axis_twice(%x: tensor<8xf32>) {
  // expected-error @+1 {{uses an axis twice}}
  sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x", "x"}]>] out_shardings=[] manual_axes={"x"} (%s: tensor<2xf32>) {
    sdy.return
  } : (tensor<8xf32>) -> ()
  return
}

// -----
sdy.mesh @mesh = <["x"=1000000000]>
func.func @huge() {
  // expected-error @+1 {{above the limit of 4096}}
  sdy.manual_computation() in_shardings=[] out_shardings=[] manual_axes={"x"} () {
    sdy.return
  } : () -> ()
  return
}
