func.func @main(%a: tensor<48x101xbf16>, %b: tensor<101x80xbf16>) -> tensor<48x80xf32> {
  %0 = stablehlo.dot %a, %b : (tensor<48x101xbf16>, tensor<101x80xbf16>) -> tensor<48x80xf32>
  return %0 : tensor<48x80xf32>
}
