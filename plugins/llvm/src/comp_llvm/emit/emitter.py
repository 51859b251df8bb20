"""The state of writing one function, and the table of rules that write its ops."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from comp.ir import Block, Op, Value, VectorType
from comp_affine.machine import Machine
from comp_llvm.code import Code
from comp_llvm.emit.types import LLVM
from comp_llvm.numerics.numbers import Numbers

Rule = Callable[["Emitter", Any], str | None]
"""Writes one op. It returns the LLVM value of a lone result, and binds any others itself."""
AnyRule = TypeVar("AnyRule", bound=Rule)

RULES: dict[type[Op], Rule] = {}


def rule(*classes: type[Op]) -> Callable[[AnyRule], AnyRule]:
    def register(function: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(classes, function))
        return function

    return register


class Scope(NamedTuple):
    """A region being written. Its `lines` stop where the region inside it begins, so hoisting is appending."""

    lines: list[str]
    shared: dict[str, str]  # the hoisted instructions that landed here, and their results
    multiples: dict[int, str]  # in a counted loop: the values that the loop is to keep at a multiple of its counter
    pointers: dict[Hashable, tuple[str, int]]  # the addresses that its accesses have worked out


class Written(NamedTuple):
    """A finished region: its code, the label of its last block, and what its terminator passes on."""

    text: str
    last_label: str
    values: list[str]


class Emitter(Code):
    """`refs` has the LLVM value of each value. A depth is a position in `scopes`."""

    def __init__(self, machine: Machine, symbols: dict[str, Op]) -> None:
        super().__init__(machine)
        self.symbols = symbols
        self.refs: dict[Value, str] = {}
        self.scopes = [Scope(self.lines, {}, {}, {})]
        self.stack_slots: list[str] = []
        self.calls_subroutines = False
        self.polls = False
        self.loops = 0  # how many have been begun
        self._block_depths: dict[Block, int] = {}
        self._hoisted_depths: dict[str, int] = {}

    def typed(self, value: Value) -> str:
        return f"{LLVM[value.type]} {self.refs[value]}"

    def numbers(self, value: Value) -> Numbers:
        type = value.type
        if isinstance(type, VectorType):
            return Numbers(self, self.refs[value], LLVM[type.element], type.shape[0])
        return Numbers(self, self.refs[value], LLVM[type], 0)

    def bind(self, values: Sequence[Value], refs: Sequence[str]) -> None:
        self.refs.update(zip(values, refs, strict=True))

    def depth(self, value: Value) -> int:
        """The outermost scope that can see a value."""
        ref = self.refs[value]
        depth = self._hoisted_depths.get(ref) if ref[0] == "%" else 0
        return self._block_depths[value.block] if depth is None else depth

    def hoist(self, instruction: str, depth: int) -> str:
        """The result of an instruction that cannot trap, written once, in the scope at `depth`."""
        scope = self.scopes[depth]
        ref = scope.shared.get(instruction)
        if ref is None:
            ref = scope.shared[instruction] = self.name()
            self._hoisted_depths[ref] = depth
            scope.lines.append(f"{ref} = {instruction}")
        return ref

    def multiply(self, ref: str, factor: int, depth: int) -> str:
        multiples = self.scopes[depth].multiples
        if multiples.get(1) != ref:
            return self.hoist(f"mul i64 {ref}, {factor}", depth)
        if factor not in multiples:
            multiples[factor] = self.name()
            self._hoisted_depths[multiples[factor]] = depth
        return multiples[factor]

    def inline(self, block: Block, arguments: Sequence[str]) -> list[str]:
        """Write a block's ops in the current scope, and return what its terminator passes on."""
        self._block_depths[block] = len(self.scopes) - 1
        self.bind(block.args, arguments)
        refs, op = self.refs, block.first
        while op is not None and not op.terminator:
            write = RULES.get(type(op))
            if write is None:
                raise op.error("cannot be compiled into a kernel")
            if not op.pure or op.regions or op.results[0].uses:
                ref = write(self, op)
                if ref is not None:
                    refs[op.results[0]] = ref
            op = op.next
        return [refs[value] for value in op.operands] if op else []

    def nested(
        self, label: str, block: Block, arguments: Sequence[str] = (), multiples: dict[int, str] | None = None
    ) -> Written:
        """Write a block aside, in a scope of its own. The caller adds its label, phis and final branch."""
        outer, outer_label = self.lines, self.label
        self.lines, self.label = [], label
        self.scopes.append(Scope(self.lines, {}, multiples or {}, {}))
        values = self.inline(block, arguments)
        written = Written("\n".join(self.scopes.pop().lines), self.label, values)
        self.lines, self.label = outer, outer_label
        return written
