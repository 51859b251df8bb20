"""The stablehlo and chlo dialects, and quantized types.

    from comp_stablehlo.dialects import chlo, stablehlo as hlo

An op's class is its name in CamelCase. Enumerations are strings such as "EQ", dimension numbers are the structures
of `attributes`, and absent attributes read as their defaults. A builder infers result types wherever the operands
and attributes decide them, by the same `infer` method that the verifier calls.
"""
