"""One dispatch on its way to kernels, and the executable that collects them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from comp import Context
from comp.hooks import resolve
from comp.ir import Location, Op, TensorType, Value, index
from comp_affine.index import Var
from comp_affine.machine import Machine
from comp_codegen.arithmetic import resized
from comp_codegen.elements import Elements
from comp_codegen.kernel import Function, Kernel, Launch, flat
from comp_codegen.memory import Buffer
from comp_codegen.observers import KernelObserverSpec
from comp_hal.host import executable_of
from comp_linalg.indexing import Index, Indexer
from comp_linalg.ops import Dispatch
from comp_shape.shapex import TieShape

_COLD_CYCLES = 20


class Library:
    """The functions of a module's executable."""

    def __init__(self, module: Op, context: Context) -> None:
        self.machine = Machine.of(module)
        self._block = executable_of(module).body.entry
        self._count = len(self._block.ops)
        self._context = context
        self._observers = [resolve(spec.observe) for spec in context.registry.specs(KernelObserverSpec).values()]
        self._subroutines: dict[Hashable, str] = {}
        self.tiles: set[Hashable] = set()  # the register tiles in use, which later plans prefer

    def name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}_{self._count}"

    def add(self, function: Op) -> None:
        self._block.insert(function)
        for observe in self._observers:
            observe(function, self._context)

    def subroutine(self, prefix: str, key: Hashable, loc: Location, build: Callable[[Function], None]) -> str:
        """The name of a function that kernels share. It is built when first asked for."""
        if key not in self._subroutines:
            f = Function(self.machine, loc)
            build(f)
            self._subroutines[key] = self.name(prefix)
            self.add(f.finish(self._subroutines[key], sym_visibility="private"))
        return self._subroutines[key]


@dataclass(eq=False)
class Step:
    """A kernel's launch. An input is an argument of the dispatch's body, or an earlier step with one result."""

    launch: Launch
    results: list[tuple[TensorType, Index]]
    tied: tuple[int, ...] = ()
    flops: int = 0


class Job:
    """The last of `steps` computes the dispatch's results; any before it prepare steady operands."""

    def __init__(self, dispatch: Dispatch, library: Library) -> None:
        self.dispatch, self.library = dispatch, library
        self.steps: list[Step] = []
        self.flops = 0
        self.body = self.dispatch.body.entry
        self.indexer = Indexer()
        self.shapes: dict[Value, Index] = {}
        for argument in self.body.args:
            if isinstance(argument.type, TensorType):
                tied = next((user.results[0] for user in argument.uses if type(user) is TieShape), argument)
                self.shapes[argument] = self.indexer.shape(tied)
                self.indexer.declare(argument, self.shapes[argument])
        for op in self.body.ops:
            self.indexer.learn(op)
        scalars = [argument for argument in self.body.args if argument not in self.shapes]
        self.scalars: dict[Var, Value] = {self.indexer.scalar(value, -1).atom: value for value in scalars}
        self.steady = {self.body.args[position] for position in self.dispatch.steady}

    def start(self) -> tuple[Kernel, Elements]:
        """A new kernel, which can read every argument."""
        kernel = Kernel(self.library.machine, self.dispatch.loc)
        elements = Elements(kernel, self.indexer)
        for var, argument in self.scalars.items():
            elements.given[argument] = kernel.input(argument, argument.type)
            kernel.values[var] = resized(kernel, elements.given[argument], index)
        for argument, shape in self.shapes.items():
            elements.buffers[argument] = Buffer.dense(kernel.input(argument, flat(argument.type.element)), shape)
        return kernel, elements

    def finish(self, kernel: Kernel, name: str, results: Any, cycles: float, tied: tuple[Value, ...] = ()) -> Step:
        """End a kernel. `results` are the tensors that it writes, or pairs of a type and a shape."""
        launch = kernel.launch(self.library.name(name), cold=cycles < _COLD_CYCLES and not self.scalars)
        self.library.add(launch.function)
        shapes = [(each.type, self.indexer.shape(each)) if isinstance(each, Value) else each for each in results]
        self.steps.append(Step(launch, shapes, tuple([launch.inputs.index(value) for value in tied])))
        return self.steps[-1]
