// RUN: comp opt --passes vmla-wrap-executable
// CHECK: hal.executable
// CHECK: func.func private @main(
// CHECK: func.func @main_entry() {
// CHECK-NEXT: [[X:%\w+]] = hal.interface.load 0 : tensor<?xf32>
// CHECK-NEXT: [[N:%\w+]] = hal.interface.load 1 : i32
// CHECK-NEXT: [[Y:%\w+]] = {{(func.)?}}call @main([[X]], [[N]])
// CHECK-NEXT: hal.interface.store [[Y]], 0 : tensor<?xf32>
// CHECK: func.func @main({{.*}}iree.module.export
// CHECK-NEXT: hal.call @program, @main_entry(
func.func @main(%x: tensor<?xf32>, %n: i32) -> tensor<?xf32> attributes {iree.module.export} {
  %0 = stablehlo.negate %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}
// -----
// RUN: comp opt --passes vmla-wrap-executable,vmla-conversion,vmla-link
// The host asks the stored buffer for its dynamic extent, which only the entry point knew.
// CHECK-NOT: hal.
// CHECK: func.func @main({{%\w+}}: !vmla.buffer, {{%\w+}}: index) -> (!vmla.buffer, index)
// CHECK-NEXT: [[I:%\w+]] = vmla.interface_create
// CHECK-NEXT: call @program.main_entry([[I]])
// CHECK-NEXT: [[Y:%\w+]] = vmla.interface_result [[I]]
// CHECK: vmla.dim [[Y]],
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
