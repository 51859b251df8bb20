// RUN: comp opt --passes hal-outline-buffers
// The third temporary takes the place of the first.
// CHECK: hal.executable @kernels
// CHECK: func.func @main.kernel
// CHECK: arith.constant 0 : index
// CHECK-NEXT: memref.view
// CHECK: arith.constant 64 : index
// CHECK-NEXT: memref.view
// CHECK-NEXT: memref.copy
// CHECK-NEXT: arith.constant 0 : index
// CHECK: func.func @main(
// CHECK: arith.constant 128 : index
// CHECK: hal.dispatch.buffers @main.kernel
func.func @main(%x: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  memref.dealloc %a : memref<4xf32>
  %c = memref.alloc() : memref<4xf32>
  memref.copy %c, %x : memref<4xf32> to memref<4xf32>
  return
}
// -----
// expected-error @+1 {{needs static shapes and no results}}
func.func @dynamic(%x: memref<?xf32>) {
  return
}
