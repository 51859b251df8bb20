// LMHLO works on buffers in place: %out += %a x %b, then %out += %bias. This leaves [[20, 23], [44, 51]] in %out:
//
//     comp run examples/lmhlo_dot_add.mlir --input "2x2xf32=1 2 3 4" --input "2x2xf32=5 6 7 8" \
//         --input "2x2xf32=1 1 1 1" --input "2x2xf32=0 0 0 0"

func.func @main(%a: memref<2x2xf32>, %b: memref<2x2xf32>, %bias: memref<2x2xf32>, %out: memref<2x2xf32>) {
  "lmhlo.dot"(%a, %b, %out) : (memref<2x2xf32>, memref<2x2xf32>, memref<2x2xf32>) -> ()
  "lmhlo.add"(%out, %bias, %out) : (memref<2x2xf32>, memref<2x2xf32>, memref<2x2xf32>) -> ()
  return
}
