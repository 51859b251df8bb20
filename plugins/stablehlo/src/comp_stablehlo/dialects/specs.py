"""What this package gives to the plugin."""

from comp.hooks import DialectSpec

DIALECTS = [
    DialectSpec("stablehlo", load="comp_stablehlo.dialects.stablehlo:stablehlo"),
    DialectSpec("chlo", load="comp_stablehlo.dialects.chlo:chlo"),
    DialectSpec("mhlo", load="comp_stablehlo.dialects.mhlo:mhlo"),
    DialectSpec("quant", load="comp_stablehlo.dialects.types:quant"),
]
