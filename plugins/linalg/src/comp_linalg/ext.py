"""The linalg_ext dialect: ops in which an element of the result is not a function of its own index alone.

Bodies take scalars, and last of all the elements of the op's rank-0 `captured` tensors.
"""

from __future__ import annotations

from typing import Any

from comp.ir import (
    Attr,
    Body,
    Dialect,
    IntegerType,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    Results,
    TensorType,
    attr,
    f32,
    f64,
    i1,
    i32,
)
from comp_affine.index_map import BARE_MAP, INDEX_MAP, IndexMap
from comp_linalg.ops import check_combiner, check_indexing, elements

linalg_ext = Dialect("linalg_ext", "Scatter, scan, concatenation, sort, top-k and FFT.")


def _check_results_like(op: Op, sources: Any) -> None:
    if not sources or [value.type for value in op.results] != [value.type for value in sources]:
        raise op.error("needs a result of the type of each tensor that it works on")
    if len({value.type.shape for value in sources}) != 1:
        raise op.error("needs tensors of one shape")


@linalg_ext.op("scatter", pure=True, isolated=True)
class Scatter(Op):
    """The dual of `linalg.view`: `targets[map(i, symbols[i])]` meets `updates[i]` wherever no guard is negative.

    The body takes the old elements, then the updates; an empty body overwrites. Updates apply in row-major order,
    unless `unique` promises that no two meet the same element.
    """

    targets: Operands[TensorType]
    updates: Operands[TensorType]
    symbols: Operands[Any]
    captured: Operands[TensorType]
    map: Attr[IndexMap] = attr(codec=INDEX_MAP)
    unique: Attr[bool] = attr(default=False)
    outputs: Results[TensorType]
    body: Body
    syntax = "$updates into $targets $map {{symbols($symbols)}} {{captured($captured)}} $attrs : type($outputs) $body"
    spellings = BARE_MAP

    def verify(self) -> None:
        _check_results_like(self, self.targets)
        kinds = elements(self.targets)
        if elements(self.updates) != kinds:
            raise self.error("needs an update of the element type of each target")
        check_indexing(self, self.updates[0].type, self.targets[0].type.rank)
        if self.body.blocks:
            check_combiner(self, self.body, [*kinds, *kinds, *elements(self.captured)], kinds)


@linalg_ext.op("scan", pure=True, isolated=True)
class Scan(Op):
    """Each element folds the init and the inputs along `dimension` up to and including itself.

    With `reverse` it starts from the end. The body is associative and takes the accumulators, then the elements.
    An init has rank 0, or the inputs' shape, and then each line takes the element at its own index 0.
    """

    inputs: Operands[TensorType]
    inits: Operands[TensorType]
    captured: Operands[TensorType]
    dimension: Attr[int]
    reverse: Attr[bool] = attr(default=False)
    outputs: Results[TensorType]
    body: Body
    syntax = "$inputs inits($inits) {{captured($captured)}} along $dimension $attrs : type($outputs) $body"

    def verify(self) -> None:
        _check_results_like(self, self.inputs)
        kinds = elements(self.inputs)
        if elements(self.inits) != kinds or not 0 <= self.dimension < self.inputs[0].type.rank:
            raise self.error("needs an init for each input, and a dimension that the inputs have")
        if any(init.type.shape not in ((), self.inputs[0].type.shape) for init in self.inits):
            raise self.error("needs inits of rank 0, or of the inputs' shape")
        check_combiner(self, self.body, [*kinds, *kinds, *elements(self.captured)], kinds)


@linalg_ext.op("concatenate", pure=True)
class Concatenate(Op):
    """Static tensors that lie in memory, copied side by side. Pieces that are worth fusing are views or scatters."""

    pieces: Operands[TensorType]
    dimension: Attr[int]
    result: Result[TensorType]
    syntax = "$pieces along $dimension $attrs : type($pieces) -> type($result)"

    def verify(self) -> None:
        whole, dim, types = self.result.type, self.dimension, [piece.type for piece in self.pieces]
        if not 0 <= dim < whole.rank or not all(t.is_static and t.size and t.rank == whole.rank for t in types):
            raise self.error(f"needs static pieces that have elements, and a dimension {dim}")
        length = sum(type.shape[dim] for type in types)
        if {type.with_shape((*type.shape[:dim], length, *type.shape[dim + 1 :])) for type in types} != {whole}:
            raise self.error(f"needs pieces that make up {whole}")


@linalg_ext.op("sort", pure=True, isolated=True)
class Sort(Op):
    """Sorts the inputs together, stably, along their last dimension.

    The body takes a pair of elements of each input, and says whether the first goes before the second. With an
    empty body, the first `keys` inputs are i32 or i64, and sort in ascending, unsigned, lexicographic order.
    """

    inputs: Operands[TensorType]
    captured: Operands[TensorType]
    keys: Attr[int] = attr(default=0)
    outputs: Results[TensorType]
    body: Body
    syntax = "$inputs {{captured($captured)}} {{keys $keys}} $attrs : type($outputs) $body"

    def verify(self) -> None:
        _check_results_like(self, self.inputs)
        if bool(self.body.blocks) == bool(self.keys) or not self.inputs[0].type.rank:
            raise self.error("needs a dimension to sort, and either keys or a body")
        if self.body.blocks:
            pairs = [kind for kind in elements(self.inputs) for _ in range(2)]
            check_combiner(self, self.body, [*pairs, *elements(self.captured)], [i1])


@linalg_ext.op("topk", pure=True)
class TopK(Op):
    """The positions of the largest unsigned i32 or i64 keys along the last dimension: largest first, ties by position.

    The result's last extent says how many; `extents` holds it if it is dynamic.
    """

    keys: Operand[TensorType]
    extents: Operands[Any]
    positions: Result[TensorType]
    syntax = "$keys {{extents($extents)}} $attrs : type($keys) -> type($positions)"

    def verify(self) -> None:
        keys = self.keys.type
        if not isinstance(keys.element, IntegerType) or not keys.rank:
            raise self.error(f"needs rows of integer keys, got {keys}")
        self.expect_result(TensorType(keys.shape[:-1] + self.positions.type.shape[-1:], i32))


@linalg_ext.op("fft", pure=True)
class Fft(Op):
    """The discrete Fourier transform along the last `rank` dimensions, of f32 or f64 parts.

    A real signal is one operand, or one result of an inverse. Its last extent is 2n, and that of its spectrum n + 1.
    With `scaled`, the results are divided by the number of their elements in those dimensions.
    """

    real: Operand[TensorType]
    imaginary: OptionalOperand[TensorType]
    inverse: Attr[bool] = attr(default=False)
    rank: Attr[int] = attr(default=1)
    scaled: Attr[bool] = attr(default=False)
    outputs: Results[TensorType]
    syntax = "$real{{, $imaginary}} $attrs : type($outputs)"

    def verify(self) -> None:
        signal, spectrum = (self.results, self.operands) if self.inverse else (self.operands, self.results)
        if len(signal) not in (1, 2) or len(spectrum) != 2:
            raise self.error("needs a signal of one or two parts, and a spectrum of two")
        type = signal[0].type
        if type.element not in (f32, f64) or not 1 <= self.rank <= type.rank or 0 in type.shape[-self.rank :]:
            raise self.error(f"cannot transform {self.rank} dimensions of {type}")
        if len(signal) == 1:
            if type.shape[-1] < 0 or type.shape[-1] % 2:
                raise self.error(f"needs a real signal of an even, static length, got {type}")
            type = type.with_shape((*type.shape[:-1], type.shape[-1] // 2 + 1))
        if any(part.type is not type for part in (*signal[1:], *spectrum)) or signal[0].type is not signal[-1].type:
            raise self.error(f"needs complex parts of the type {type}")
