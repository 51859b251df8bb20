"""Converts the nodes of a graph in turn, keeping what each of its values stands for."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from comp.errors import Error
from comp.ir import DTYPES, Block, Op, Region, Value, attributes_key, constant_of
from comp_onnx import schemas
from comp_onnx.convert import bodies
from comp_onnx.convert.folding import fold
from comp_onnx.convert.known import Known
from comp_onnx.convert.late import axes_from_declared_type, inputs_behind
from comp_onnx.convert.table import Held, NotConstant, Rule
from comp_onnx.dialect import Absent, Node
from comp_onnx.errors import ValuesNeeded
from comp_onnx.operators import lowering
from comp_stablehlo import tensors as t
from comp_stablehlo.tensors import Tensor
from comp_stablehlo.tensors.scope import current
from comp_std import tensor
from comp_std.func import WEIGHT_NAME

# What a formula raises when a file gives it shapes or attributes that its operator does not allow.
_MISFITS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class _NodeError(Error):
    """It already names its node."""


class Converter:
    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.held: dict[Value, Held] = {}

    def run(self, block: Block, *inputs: Held) -> list[Held]:
        """The outputs of a graph. It may be run again, on other inputs."""
        if len(inputs) != len(block.args):
            raise Error(f"has a subgraph of {len(block.args)} inputs, and needs one of {len(inputs)}")
        self.held.update(zip(block.args, inputs, strict=True))
        outer = t.builder().loc
        for op in block.ops[:-1]:
            t.builder().loc = op.loc
            given = [self.held[operand] for operand in op.operands]
            made = self._node(op, given) if isinstance(op, Node) else [_other(op, given)]
            if WEIGHT_NAME in op.attrs and isinstance(made[0], Known):
                made[0].name = op.attrs[WEIGHT_NAME]
            self.held.update(zip(op.results, made, strict=False))
        t.builder().loc = outer
        return [self.held[value] for value in block.terminator.operands]

    def _node(self, op: Node, inputs: list[Held]) -> list[Held]:
        try:
            outputs = self._merged(op, inputs)
            if any(result.uses for result in op.results[len(outputs) :]):
                raise Error(f"supports only its first {len(outputs)} outputs")
            return outputs
        except (_NodeError, ValuesNeeded):
            raise
        except NotConstant as error:
            sources = [operand for operand, given in zip(op.operands, inputs) if given is error.value is not None]
            raise ValuesNeeded(f"{op.op_name} {error.message}", op.loc, inputs_behind(sources)) from None
        except Error as error:
            raise _NodeError(f"{op.op_name}: {error.message}", op.loc, hint=error.hint) from None
        except _MISFITS as cause:
            described = ", ".join(map(_describe, inputs))
            raise _NodeError(f"{op.op_name} cannot take ({described}) with these attributes", op.loc) from cause

    def _merged(self, op: Node, inputs: list[Held]) -> list[Held]:
        """Exporters repeat themselves. A repeated node gets the same tensors, and so the same extents."""
        rule = lowering.find(op.operator, self.opset)
        if op.regions or not (rule and rule.pure) or any(isinstance(given, list) for given in inputs):
            return self._convert(op, rule, inputs)
        made: ChainMap[Hashable, Any] = current().emitted
        values = [given.key if isinstance(given, Known) else given for given in inputs]
        key: Any = (rule, type(op), len(op.results), attributes_key(op.attrs), *values)
        if (found := made.get(key)) is None:
            found = made[key] = self._convert(op, rule, inputs)
        return found

    def _convert(self, op: Node, rule: Rule | None, inputs: list[Held]) -> list[Held]:
        if schema := schemas.find(op.operator, self.opset):
            schema.check_types([DTYPES[x.element] if isinstance(x, Tensor) else x for x in inputs])
        if rule is None:
            assert schema is not None
            body, opset = bodies.expand(op, schema, self.opset, inputs)
            return Converter(opset).run(body, *[*inputs, *[None] * len(body.args)][: len(body.args)])
        if not any(op.attrs.values()) and (folded := fold(op.operator, inputs)) is not None:
            return [folded]
        attributes = {k: partial(self.run, v.entry) if isinstance(v, Region) else v for k, v in op.attributes.items()}

        def apply(given: Sequence[Held]) -> list[Held]:
            made = rule.apply(given, attributes, outputs=len(op.results), opset=self.opset)
            return list(made) if isinstance(made, tuple) else [made]

        try:
            return apply(inputs)
        except NotConstant as error:
            if (
                error.decides_rank
                and error.value is not None
                and (told := axes_from_declared_type(op, inputs, error.value, apply))
            ):
                return told
            raise


def _other(op: Op, inputs: list[Held]) -> Held:
    """`params` and `shapes` leave constants and casts among the nodes."""
    if isinstance(op, Absent):
        return None
    if isinstance(op, tensor.Cast):
        return inputs[0]
    if op.constant and hasattr(found := constant_of(op.results[0]), "array"):
        return Known(found.array)
    raise op.error("cannot stand among ONNX operators")


def _describe(value: Held) -> str:
    if isinstance(value, Tensor):
        return f"{DTYPES[value.element]}{list(value.shape)}"
    return "nothing" if value is None else f"a sequence of {len(value)}"
