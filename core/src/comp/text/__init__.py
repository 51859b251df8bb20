"""MLIR text: `parse_module` reads it and `print_op` writes it, in the custom or the generic form.

An op's custom form is its `syntax` string, which serves both ways. It describes what follows the op's name:

    $field           an operand, operands with commas between, a region, a block, or an attribute. Integer arrays are
                     spelt `[1, 2]` and numbers without their type.
    $type            one type for all operands and results, or `$signature` where they differ
    $signature       `(operand types) -> result types`
    type($field)     the types of a field's values; `type($a $b)` is one type that several fields share
    keyword($field)  a string attribute as a bare word; `symbol($field)` spells it `@name`
    $attrs           `{name = value}` for the attributes not spelt elsewhere, if there are any. When left out, it stands
                     before the last colon, or at the end. `$attributes` is `attributes {name = value}`.
    {{ ... }}        an optional group, printed when a field in it is set, and read when its leading text is found. A
                     `FLAG` attribute in a group is true when the group is there.

All else is literal text. Operands need no type; results without one get it from `result_types`. A class attribute
`spellings = {"field": Spelling(parse, print)}` gives an attribute a spelling of its own. An op with the trait
`function` is spelt like `func.func`, and inside it ops of its dialect need no prefix.

What a string cannot say takes two methods. The `Parser` stands after the op's name:

    @classmethod
    def parse(cls, p: Parser) -> Op:
        operands = p.operands()
        attrs = p.attrs(cls)
        p.expect(":")
        return cls(operands, p.signature(operands), attrs)

    def print(self, p: Printer) -> str | None:  # None asks for the generic form
        return f" {p.values(self.operands)}{p.attrs(self)} : {p.signature(self)}"

The generic form spells each attribute by its codec. One whose spelling needs the op's types is in `op.typed_attrs`.

A dialect's type or attribute class has `parse(cls, p)`, which starts after the name in both `#dialect.name<...>` and
`#dialect<name ...>`, and reads the angle brackets only in the first. Other attributes are kept as `OpaqueAttr`.
"""

from comp.text.formatting import format_attribute, format_string, format_symbol
from comp.text.parser import Parser, parse_attribute, parse_module, parse_type
from comp.text.printer import Printer, print_op
from comp.text.syntax import Spelling

__all__ = [
    "Parser",
    "Printer",
    "Spelling",
    "format_attribute",
    "format_string",
    "format_symbol",
    "parse_attribute",
    "parse_module",
    "parse_type",
    "print_op",
]
