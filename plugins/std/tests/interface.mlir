// RUN: comp opt
// CHECK: #func.interface<signature = (tensor<2xf32>) -> i1, names = ["x"], donated = [0], written = [], hidden = true, notes = {by = "me"}>
func.func @every_field() attributes {func.interface = #func.interface<
    notes = {by = "me"}, hidden = true, written = [], donated = [0], names = ["x"], signature = (tensor<2xf32>) -> i1>} {
  return
}
// -----
// expected-error @+1 {{'donated' must be a list of positions}}
func.func @typed() attributes {func.interface = #func.interface<donated = ["x"]>} {
  return
}
// -----
// expected-error @+1 {{has a faulty 'iree.reflection': 'signature' must be a function type}}
func.func @untyped() attributes {iree.reflection = {signature = 3}} {
  return
}
// -----
// expected-error @+1 {{needs a dictionary in 'iree.reflection'}}
func.func @no_dictionary() attributes {iree.reflection = 3} {
  return
}
