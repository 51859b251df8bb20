"""The kernels of one dispatch, and their launches from the host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from comp.ir import DYNAMIC, Builder, TensorType, Value, index
from comp_codegen.analysis.body import Body
from comp_codegen.arithmetic import on_host, resized
from comp_codegen.attributes import SCHEDULE
from comp_codegen.emit.folds import FoldingElements
from comp_codegen.executable import Library
from comp_codegen.kernel import Kernel, Launch, flat
from comp_codegen.memory import Buffer
from comp_codegen.micro_kernels.specs import MicroKernelSpec
from comp_hal import ops as hal
from comp_linalg.indexing import Index, item_bytes
from comp_linalg.ops import Dispatch


@dataclass(eq=False)
class Finished:
    """A kernel. An input of its launch is an argument of the dispatch's body, or an earlier kernel with one result."""

    launch: Launch
    results: list[tuple[TensorType, Index]]
    tied: tuple[int, ...] = ()
    flops: int = 0


class Kernels:
    """The last one computes the dispatch's results; any before it prepare steady operands.

    The operands at the `spare` positions may be overwritten.
    """

    def __init__(
        self, body: Body, library: Library, micro_kernels: Mapping[str, MicroKernelSpec], spare: Sequence[int] = ()
    ) -> None:
        self.body, self.library, self.micro_kernels, self.spare = body, library, micro_kernels, spare
        self._finished: list[Finished] = []

    def start(self) -> tuple[Kernel, FoldingElements]:
        """A new kernel, which can read every argument."""
        body, kernel = self.body, Kernel(self.library.machine, self.body.dispatch.loc)
        elements = FoldingElements(kernel, body.indexer)
        for var, argument in body.scalars.items():
            elements.given[argument] = kernel.input(argument, argument.type)
            kernel.values[var] = resized(kernel, elements.given[argument], index)
        for argument in body.tensors:
            elements.buffers[argument] = Buffer(
                kernel.input(argument, flat(argument.type.element)), *body.layouts[argument]
            )
        return kernel, elements

    def finish_early(self, kernel: Kernel, name: str, type: TensorType, shape: Index) -> Finished:
        """End a kernel whose one result a later kernel takes as an input."""
        launch = kernel.launch(self.library.name(name))
        launch.function = self.library.share(launch.function)
        self._finished.append(Finished(launch, [(type, shape)]))
        return self._finished[-1]

    def finish(self, kernel: Kernel, name: str, tied: Sequence[Value | None] = ()) -> None:
        """End the last kernel, whose results start out as the `tied` arguments."""
        body, schedule = self.body, self.body.dispatch.attrs[SCHEDULE]
        launch = kernel.launch(self.library.name(name), schedule.cold)
        launch.function = self.library.share(launch.function)
        results = [(value.type, body.indexer.shape(value)) for value in body.results]
        positions = tuple([launch.inputs.index(value) if value in launch.inputs else hal.UNTIED for value in tied])
        self._finished.append(Finished(launch, results, positions, schedule.flops))

    def replace(self, dispatch: Dispatch) -> None:
        """Launch them in place of this dispatch, or of an equal one."""
        b = Builder.before(dispatch)
        values: dict[Any, Value] = dict(zip(self.body.block.args, dispatch.operands, strict=True))
        scalars = {var: values[argument] for var, argument in self.body.scalars.items()}
        for kernel in self._finished:
            launch = kernel.launch
            arguments = [values[key] for key in launch.inputs]
            extents = [
                on_host(b, extent, scalars)
                for type, shape in kernel.results
                for static, extent in zip(type.shape, shape, strict=True)
                if static == DYNAMIC
            ]
            op = b.create(
                hal.Dispatch,
                *(on_host(b, launch.tasks, scalars), on_host(b, launch.scratch, scalars), arguments, extents),
                types=[type for type, _ in kernel.results],
                kernel=launch.function.sym_name,
                tied=kernel.tied or None,
                flops=kernel.flops,
            )
            tensors = [value for value in (*arguments, *op.results) if isinstance(value.type, TensorType)]
            op.bytes = sum(value.type.size * item_bytes(value) for value in tensors if value.type.is_static)
            values[kernel] = op.results[0]
        dispatch.replace_with(op.results)
