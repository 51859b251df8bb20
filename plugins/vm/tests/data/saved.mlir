// The source of version_1.comp. It has one of everything that a saved program can hold.
module attributes {comp.metadata = {author = "tests"}} {
  func.func @setup() attributes {vm.initializer} {
    %config = vm.invoke "test.config"() {config = {
      float = -0.0, nan = 0x7FF8000000000000 : f64, text = "ü", nothing = none, type = bf16, list = [1, [true]],
      splat = dense<7> : tensor<1000000x1000000xi16>, code = {"$bytes" = dense<[1, 2, 3]> : tensor<3xui8>}}} : () -> i32
    vm.global.store %config, "scale" : i32
    return
  }
  func.func private @double(!vm.ref) -> !vm.ref attributes {comp.custom_call = {
    name = "double", config = {}, signature = (tensor<3xi32>) -> tensor<3xi32>}}
  func.func private @quotient(%a: i32, %b: i32) -> i32 {
    %q = arith.divsi %a, %b : i32
    return %q : i32
  }
  func.func @main(%x: !vm.ref, %n: index, %divisor: i32) -> (!vm.ref, i32) attributes {
      iree.module.export,
      iree.reflection = {signature = (tensor<?xi32>, i32) -> (tensor<3xi32>, i32), names = ["x", "divisor"], note = "a"}} {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c12 = arith.constant 12 : index
    %zero = arith.constant 0 : i32
    %some = arith.cmpi ugt, %n, %c0 : index
    "cf.assert"(%some, %n) {msg = "x has {0} elements"} : (i1, index) -> ()
    %size = vm.checked_mul %n, %c4 : (index, index) -> index
    %sum = scf.for %at = %c0 to %size step %c4 iter_args(%total = %zero) -> (i32) {
      %item = vm.load %x, %at : (!vm.ref, index) -> i32
      %next = arith.addi %total, %item : i32
      scf.yield %next : i32
    }
    %table = vm.rodata {value = dense<[10, 20, 30]> : tensor<3xi32>} : !vm.ref
    %copy = vm.unique %table, %c12 : (!vm.ref, index) -> !vm.ref
    vm.store %sum, %copy, %c4 : (i32, !vm.ref, index) -> ()
    %doubled = call @double(%copy) : (!vm.ref) -> !vm.ref
    %scale = vm.global.load "scale" : i32
    %q = call @quotient(%scale, %divisor) : (i32, i32) -> i32
    %callable = vm.function_ref @quotient : !vm.ref
    return %doubled, %q : !vm.ref, i32
  }
}
