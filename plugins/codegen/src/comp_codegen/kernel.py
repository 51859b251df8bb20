"""Builds the function of a kernel or subroutine, and says how the host launches it.

A pure op goes into the outermost scope that has its operands, and is built once. So the code arrives at LLVM with
its invariants hoisted and its common subexpressions shared, and needs no optimising there.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from comp.ir import (
    DTYPES,
    DYNAMIC,
    UNIT,
    Block,
    Builder,
    FloatType,
    FunctionType,
    Location,
    MemRefType,
    Op,
    Region,
    Type,
    Value,
    VectorType,
    i8,
    index,
)
from comp.rewrite import is_dead
from comp_affine import ops as affine
from comp_affine import vector
from comp_affine.index import ONE, UNBOUNDED, ZERO, Expr, Var, ceil_div, counter, expr, variable
from comp_affine.index_map import IndexMap
from comp_affine.machine import CACHE_LINE, Machine
from comp_affine.space import Axis
from comp_std import arith, func, memref, scf
from comp_std.integers import wrap

Values = Sequence[Value]


def flat(element: Type) -> MemRefType:
    return MemRefType((DYNAMIC,), element)


@dataclass
class _Scope:
    block: Block
    floor: int  # A load may leave for scopes down to this depth: further out, it might not be meant to happen.
    keys: list[Hashable] = field(default_factory=list)


class Function:
    """A function under construction. `values` holds the integer that each index variable stands for."""

    def __init__(self, machine: Machine, loc: Location) -> None:
        self.machine, self.loc = machine, loc
        self.entry = Block()
        self.values: dict[Var, Value] = {}
        self.varying: set[Var] = set()  # variables that differ from lane to lane
        self._scopes = [_Scope(self.entry, 0)]
        self._depths: dict[Value, int] = {}
        self._built: dict[Hashable, Value] = {}
        self._bound: dict[Value, Var] = {}
        self._serial = self._least_depth = 0

    @property
    def depth(self) -> int:
        return len(self._scopes) - 1

    def lanes(self, element: Type) -> int:
        return self.machine.vector_bytes // DTYPES[element].itemsize

    def name(self, prefix: str) -> str:
        self._serial += 1
        return f"{prefix}{self._serial}"

    def finish(self, name: str, results: Values = (), **attrs: Any) -> func.Func:
        Builder(self.entry, loc=self.loc).create(func.Return, results)
        type = FunctionType([arg.type for arg in self.entry.args], [result.type for result in results])
        attrs = {"sym_name": name, "function_type": type, **attrs}
        return func.Func(attrs=attrs, regions=[Region([self.entry])], loc=self.loc)

    # Ops

    def pure(self, cls: Any, *operands: Value, type: Type | None = None, floor: int = 0, **attrs: Any) -> Value:
        """An op whose result depends on its operands alone, placed no further out than `floor`."""
        key = (cls, operands, type, *attrs.values())
        found = self._built.get(key)
        if found is None:
            found = self._place(key, cls, operands, type, attrs, floor)
        return found

    def _place(self, key: Hashable, cls: Any, operands: Values, type: Any, attrs: dict[str, Any], depth: int) -> Value:
        depths = self._depths
        if operands and depth < self._least_depth:
            depth = self._least_depth
        for operand in operands:
            if depths.get(operand, 0) > depth:
                depth = depths[operand]
        scope = self._scopes[depth]
        op = cls(operands, (type,) if type else cls.result_types(operands, attrs), attrs, (), (), self.loc)
        scope.block.insert(op)
        scope.keys.append(key)
        for result in op.results:
            depths[result] = depth
        first = self._built[key] = op.results[0]
        return first  # type: ignore[no-any-return]

    def read(self, cls: Any, *operands: Value, type: Type, written: int | None, **attrs: Any) -> Value:
        """A load from memory that was last written in the scope at depth `written`, or keeps changing if None."""
        if written is None:
            return self.effect(cls, *operands, types=(type,), **attrs).results[0]
        return self.pure(cls, *operands, type=type, floor=max(written, self._scopes[-1].floor), **attrs)

    def effect(self, cls: Any, *operands: Value, types: Sequence[Type] = (), regions: Any = (), **attrs: Any) -> Op:
        """An op that stays where it is."""
        op: Op = cls(operands, types, attrs, regions, (), self.loc)
        self._scopes[-1].block.insert(op)
        for result in op.results:
            self._depths[result] = self.depth
        return op

    def constant(self, value: Any, type: Any = index) -> Value:
        if isinstance(type, VectorType):
            return self.broadcast(self.constant(value, type.element), type.size)
        value = float(value) if isinstance(type, FloatType) else wrap(int(value), type.width)
        key = (type, struct.pack("d", value) if isinstance(value, float) else value)  # 0.0 equals -0.0
        return self._built.get(key) or self._place(key, arith.Constant, (), type, {"value": value}, 0)

    def broadcast(self, value: Value, width: int) -> Value:
        if width == 1 or type(value.type) is VectorType:
            return value
        return self.pure(vector.Broadcast, value, type=VectorType((width,), value.type))

    def shuffle(self, first: Value, picks: Any, second: Value | None = None) -> Value:
        return self.pure(vector.Shuffle, first, second or first, picks=tuple(picks))

    # Indices

    def bind(self, value: Value, low: int, high: int) -> Expr:
        """A variable for a signed integer, or a vector of them, that is known to lie in a range."""
        known = arith.integer_of(value)
        if known is not None:
            return expr(known)
        if value not in self._bound:
            var = self._bound[value] = variable(self.name("v"), low, high)
            if type(value.type) is VectorType:
                self.varying.add(var)
            elif value.type is not index:
                value = self.pure(arith.IndexCast, value, type=index)
            self.values[var] = value
            return var.expr
        return self._bound[value].expr

    def parameter(self, low: int = -UNBOUNDED) -> Expr:
        """A new index argument of a subroutine."""
        return self.bind(self.entry.add_argument(index), low, UNBOUNDED)

    def mapped(self, at: Expr) -> tuple[list[Value], IndexMap]:
        """The operands and the map with which an op names an index."""
        map = IndexMap.over_used((at,))
        return [self.values[var] for var in map.variables], map

    def index(self, value: Expr | int) -> Value:
        value = expr(value)
        if not value.terms:
            return self.constant(value.offset)
        if type(value.atom) is Var:
            return self.values[value.atom]
        operands, map = self.mapped(value)
        return self.pure(affine.Apply, *operands, map=map)

    def settle(self, value: Expr) -> Expr:
        """One variable for an expression, which keeps the expressions that are built from it small."""
        if len(value.terms) < 2 and not any(atom.parts for atom, _ in value.terms):
            return value
        return self.bind(self.index(value), value.low, value.high)

    def advance(self, buffer: Value, at: Expr) -> Value:
        if at is ZERO:
            return buffer
        operands, map = self.mapped(at)
        return self.pure(affine.Advance, buffer, *operands, map=map)

    def holds(self, guards: Sequence[Expr]) -> Value:
        """Whether none of the guards is negative."""
        tests = [self.pure(arith.CmpI, self.index(guard), self.constant(0), predicate="sge") for guard in guards]
        return self.all(tests)

    def all(self, conditions: Values) -> Value:
        result = conditions[0]
        for condition in conditions[1:]:
            result = self.pure(arith.AndI, result, condition)
        return result

    # Control flow. An op joins its block only once its body is built, so whatever left the body comes before it.

    def inside(self, block: Block, is_certain: bool, body: Callable[[], Values | None]) -> Values:
        self._scopes.append(_Scope(block, self._scopes[-1].floor if is_certain else len(self._scopes)))
        self._depths.update(dict.fromkeys(block.args, self.depth))
        results = body() or ()
        for key in self._scopes.pop().keys:
            del self._built[key]
        return results

    @contextmanager
    def staying(self) -> Iterator[None]:
        """Meanwhile pure ops stay in the present scope, since it is there to skip them."""
        outer, self._least_depth = self._least_depth, self.depth
        yield
        self._least_depth = outer

    def loop(self, count: Expr | int, body: Callable[..., Values | None], carried: Values = ()) -> Values:
        """Run `body(i, *carried)` for i below `count`; it returns the next carried values."""
        count = expr(count)
        if count is ONE:
            return body(ZERO, *carried) or ()
        if count.high <= 0:
            return carried
        return self._loop(
            self.constant(0), self.index(count), counter(self.name("i"), count), count.low > 0, body, carried
        )

    def _loop(self, first: Value, end: Value, var: Var, is_certain: bool, body: Any, carried: Values) -> Values:
        types = [value.type for value in carried]
        block = Block([index, *types])
        self.values[var] = block.args[0]
        block.insert(scf.Yield(self.inside(block, is_certain, lambda: body(var.expr, *block.args[1:])), loc=self.loc))
        loop = self.effect(scf.For, first, end, self.constant(1), *carried, types=types, regions=[Region([block])])
        if is_certain:
            loop.attrs["llvm.nonempty"] = UNIT
        return loop.results

    def branch(
        self, condition: Value, then: Callable[[], Values | None], otherwise: Callable[[], Values | None] | None = None
    ) -> Values:
        """Run one of two bodies. Where one gives a vector and the other a scalar, that is broadcast."""
        blocks = [Block(), Block()]
        sides = [
            list(self.inside(block, False, body or tuple))
            for block, body in zip(blocks, (then, otherwise), strict=True)
        ]
        types = [a.type if type(a.type) is VectorType else b.type for a, b in zip(*sides, strict=True)]
        for block, values in zip(blocks, sides, strict=True):
            b = Builder(block, loc=self.loc)
            pairs = zip(values, types, strict=True)
            b.create(scf.Yield, [v if v.type is t else b.emit(vector.Broadcast, v, type=t) for v, t in pairs])
        return self.effect(scf.If, condition, types=types, regions=[Region([block]) for block in blocks]).results

    def when(
        self, guards: Sequence[Expr], then: Callable[[], Any], otherwise: Callable[[], Any] | None = None
    ) -> Values:
        """Like `branch`, on whether no guard is negative; what is known already costs nothing."""
        open_guards = [guard for guard in guards if guard.low < 0]
        if any(guard.high < 0 for guard in open_guards):
            return (otherwise() or ()) if otherwise else ()
        return self.branch(self.holds(open_guards), then, otherwise) if open_guards else then() or ()


@dataclass
class Launch:
    """What the host needs to run a kernel. Its expressions are over the variables of scalar inputs."""

    function: func.Func
    inputs: list[Any]  # the keys that were given to `Kernel.input`
    tasks: Expr
    scratch: Expr


class Kernel(Function):
    """A function that the device calls with a range of tasks and a thread's scratch memory."""

    def __init__(self, machine: Machine, loc: Location) -> None:
        super().__init__(machine, loc)
        self._begin, self._end, self._scratch = (self.entry.add_argument(type) for type in (index, index, flat(i8)))
        self._inputs: dict[Any, Value] = {}
        self._outputs: list[Value] = []
        self._kept: set[Any] = set()
        self._tasks = ONE
        self._scratch_bytes = ZERO
        self._tags = 0

    def input(self, key: Any, type: Type, keep: bool = False) -> Value:
        """An argument. It is dropped if nothing uses it, unless `keep` is set."""
        if key not in self._inputs:
            self._inputs[key] = Value(type, self.entry, 0)
        if keep:
            self._kept.add(key)
        return self._inputs[key]

    def output(self, element: Type) -> Value:
        self._outputs.append(Value(flat(element), self.entry, 0))
        return self._outputs[-1]

    def scratch(self, element: Type, count: Expr | int) -> Value:
        """A buffer of the thread's own. `count` may depend on scalar inputs only."""
        start = self._scratch_bytes if self._scratch_bytes is not ZERO else expr(CACHE_LINE)
        self._scratch_bytes = start + ceil_div(expr(count) * DTYPES[element].itemsize, CACHE_LINE) * CACHE_LINE
        return self.pure(memref.View, self._scratch, self.index(start), self.index(count), type=flat(element))

    def once_per(self, key: Expr, body: Callable[[], Any]) -> None:
        """Run `body`, unless this thread last ran it for the same key: the scratch that it fills is still good."""
        if self._tags == CACHE_LINE // 8:
            body()
            return
        # The device clears the first line of the scratch for each dispatch.
        tags = self.pure(memref.View, self._scratch, self.constant(0), self.constant(8), type=flat(index))
        slot = IndexMap((), (expr(self._tags),))
        self._tags += 1
        wanted, last = self.index(key + 1), self.read(affine.Load, tags, type=index, written=None, map=slot)

        def renew() -> None:
            self.effect(affine.Store, wanted, tags, map=slot)
            body()

        self.branch(self.pure(arith.CmpI, last, wanted, predicate="ne"), renew)

    def tasks(self, counts: Sequence[Expr | int], body: Callable[..., Any], threaded: bool = True) -> None:
        """Run `body(*coordinates)` over a grid, whose points are shared out among threads."""
        counts = [expr(count) for count in counts]
        total = ONE
        for count in counts:
            total *= count

        def task(number: Expr) -> None:
            coordinates = []
            for count in reversed(counts[1:]):
                coordinates.append(self.settle(number % count))
                number //= count
            body(*([self.settle(number), *reversed(coordinates)] if counts else ()))

        if total is ONE or not threaded:
            self.loop(total, task)
        else:
            self._tasks = total
            self._loop(self._begin, self._end, counter(self.name("task"), total), False, task, ())

    def tasks_over(self, axes: Sequence[Axis], body: Callable[[], Any]) -> None:
        """Like `tasks`, where the body's expressions use the axes' own variables."""

        def task(*coordinates: Expr) -> None:
            self.values.update({axis.var: self.index(at) for axis, at in zip(axes, coordinates, strict=True)})
            body()

        self.tasks([axis.extent for axis in axes], task)

    def launch(self, name: str, cold: bool = False) -> Launch:
        for op in reversed(self.entry.ops):
            if op.pure and not op.regions and is_dead(op):
                op.erase()
        inputs = {key: value for key, value in self._inputs.items() if value.uses or key in self._kept}
        for value in (*inputs.values(), *self._outputs):
            value.index = len(self.entry.args)
            self.entry.args.append(value)
        attrs = dict.fromkeys(("llvm.kernel", "llvm.cold") if cold else ("llvm.kernel",), UNIT)
        return Launch(self.finish(name, (), **attrs), list(inputs), self._tasks, self._scratch_bytes)
