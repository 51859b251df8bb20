"""The body of one dispatch: the extents of its tensors, and where those that are in memory keep their elements."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from comp.ir import Block, TensorType, Value, attributes_key
from comp_affine.index import Expr, Var, linearize
from comp_affine.space import product
from comp_linalg.costs import CostModel
from comp_linalg.indexing import Index, Indexer, indices, is_gathered, is_loaded
from comp_linalg.ops import Dispatch, View
from comp_shape.shapex import TieShape


class Layout(NamedTuple):
    address: Callable[[Index], Expr]
    size: Expr

    @staticmethod
    def dense(shape: Index) -> Layout:
        return Layout(lambda at: linearize(at, shape), product(shape))


class Body:
    """`layouts` starts with the arguments and the results. `scalars` gives the argument for each variable."""

    def __init__(self, dispatch: Dispatch, costs: CostModel) -> None:
        self.dispatch, self.costs, self.block = dispatch, costs, dispatch.body.entry
        self.results = self.block.terminator.operands
        indexer = self.indexer = Indexer()
        self.tensors = [argument for argument in self.block.args if isinstance(argument.type, TensorType)]
        for argument in self.tensors:
            tied = next((user.results[0] for user in argument.uses if type(user) is TieShape), argument)
            indexer.declare(argument, indexer.shape(tied))
        for op in self.block.ops:
            indexer.learn(op)
        self.layouts = {value: Layout.dense(indexer.shape(value)) for value in (*self.tensors, *self.results)}
        scalars = [argument for argument in self.block.args if argument not in self.layouts]
        self.scalars: dict[Var, Value] = {indexer.scalar(value, -1).atom: value for value in scalars}
        self.steady = {self.block.args[position] for position in dispatch.steady}

    def stored(
        self, value: Value, at: Index, follow: Callable[[Any, Index], Index] | None = None
    ) -> tuple[Value, Expr] | None:
        """The tensor in memory, and the address in it, that a chain of views with no guards leads to.

        `follow` may take the index through each view, in place of the indexer, whose symbols are opaque.
        """
        while True:
            value, at = self._under_plain_views(value, at)
            if value in self.layouts:
                return value, self.layouts[value].address(at)
            op: Any = value.owner
            if type(op) is View and not op.map.guards:
                below = self.indexer.apply(op, at).results
                if is_gathered(below):
                    return None
                at = follow(op, at) if follow else below
            elif type(op) is not TieShape:
                return None
            value = op.operands[0]

    def _under_plain_views(self, value: Value, at: Index) -> tuple[Value, Index]:
        """They are composed at their exact extents. By its bounds, an index in a short last tile may lie past them."""
        axes = self.indexer.axes(value, "own")
        source, below = self.indexer.origin(value, indices(axes), lambda below: not is_loaded(below))
        here = {axis.var: each for axis, each in zip(axes, at, strict=True)}
        return source, tuple([each.substitute(here) for each in below])


def structure(dispatch: Dispatch) -> Hashable:
    """Equal for dispatches that can share their schedule and their kernels."""
    return attributes_key(dispatch.attrs), block_structure(dispatch.body.entry, {})


def block_structure(block: Block, numbers: dict[Value, int]) -> Hashable:
    parts: list[Any] = [tuple([argument.type for argument in block.args])]
    for argument in block.args:
        numbers[argument] = len(numbers)
    for op in block.ops:
        parts += type(op), tuple([numbers[operand] for operand in op.operands]), attributes_key(op.attrs)
        for region in op.regions:
            parts += [block_structure(inner, numbers) for inner in region.blocks]
        for result in op.results:
            numbers[result] = len(numbers)
            parts.append(result.type)
    return tuple(parts)
