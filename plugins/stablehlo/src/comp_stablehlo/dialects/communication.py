"""Ops that talk to other devices, or to the host."""

from __future__ import annotations

from typing import Any

from comp.ir import (
    DYNAMIC,
    Attr,
    Body,
    IntegerType,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    Value,
    attr,
    codecs,
    i32,
)
from comp_stablehlo.dialects.attributes import GROUPS, PAIRS, ChannelHandle, Dims, MeshAxesGroups, Pairs, tuple_of
from comp_stablehlo.dialects.base import ANY_OR_PER_AXIS, HloOp, Types, spell, types_of
from comp_stablehlo.dialects.movement import TensorOp
from comp_stablehlo.dialects.reduction import accumulators
from comp_stablehlo.dialects.types import TOKEN, FutureType, TokenType, compatible, scalar, stablehlo

DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE = 1, 2, 3


class ProcessId(TensorOp):
    __slots__ = ()
    syntax = "$attrs : $type"

    def infer(self) -> Types:
        return [scalar(IntegerType(32, "u"))]


ReplicaId: Any = stablehlo.derive(ProcessId, "replica_id", "The number of the replica that runs it.")
PartitionId: Any = stablehlo.derive(ProcessId, "partition_id", "The number of the partition that runs it.")


def _with_extent(tensor: TensorType, dim: int, extent: int) -> TensorType:
    return tensor.with_shape((*tensor.shape[:dim], extent, *tensor.shape[dim + 1 :]))


class Collective(HloOp):
    """Every process of a group must run it, so none is pure."""

    __slots__ = ()
    inputs: Operands[TensorType]
    channel_handle: Attr[ChannelHandle | None]
    outputs: Results[TensorType]

    @property
    def channel_id(self) -> int:
        return self.channel_handle.handle if self.channel_handle else 0


class Grouped(Collective):
    """`replica_groups` has a row of process numbers per group; -1 fills the shorter rows."""

    __slots__ = ()
    replica_groups: Attr[tuple[Dims, ...] | MeshAxesGroups] = attr(codec=GROUPS)
    use_global_device_ids: Attr[bool] = attr(default=False, codec=codecs.FLAG)

    def check(self) -> None:
        self.check_groups(ragged=True)

    def check_groups(self, *, ragged: bool, complete: bool = True) -> None:
        self.require(self.inputs, "needs at least one operand")
        if self.use_global_device_ids:
            self.require(self.channel_id > 0, "needs a positive channel with use_global_device_ids")
            self.require(self.replica_groups, "needs replica groups with use_global_device_ids")
        if isinstance(self.replica_groups, tuple):
            members = [member for group in self.replica_groups for member in group if member != -1 or not ragged]
            distinct = len(set(members)) == len(members) and min(members, default=0) >= 0
            fits = distinct and (not complete or max(members, default=-1) < len(members))
            self.require(fits, "needs replica groups that name each process once, got {}", members)

    def combined(self, values: tuple[Value, ...]) -> list[TensorType]:
        """The types of the values once the body has combined their elements."""
        return [t.with_element(*accumulators(self, "body", [t], [scalar(t.element)])) for t in types_of(values)]

    def check_ratio(self, small: TensorType, large: TensorType, dim: int) -> None:
        """`large` is a whole number of `small`s along `dim`."""
        self.need_dim("dimension", dim, min(small.rank, large.rank))
        part, whole = small.shape[dim], large.shape[dim]
        fits = 0 not in (part, whole) and (DYNAMIC in (part, whole) or whole % part == 0)
        self.require(
            fits and compatible(_with_extent(small, dim, whole), large), "cannot split {} into {}", large, small
        )


@stablehlo.op("all_gather")
class AllGather(Grouped):
    """Concatenates the group's inputs along `dim`."""

    dim: Attr[int] = attr("all_gather_dim")

    def check(self) -> None:
        self.check_groups(ragged=False)
        self.require(len(self.inputs) == len(self.outputs), "needs one result per operand")
        for source, target in zip(self.inputs, self.outputs, strict=True):
            self.check_ratio(source.type, target.type, self.dim)


@stablehlo.op("all_reduce")
class AllReduce(Grouped):
    """Combines the group's inputs, element by element."""

    body: Body

    def infer(self) -> Types:
        return self.combined(self.inputs)


@stablehlo.op("cross-replica-sum")
class CrossReplicaSum(Grouped):
    """`all_reduce` with addition."""

    def infer(self) -> Types:
        return types_of(self.inputs)


@stablehlo.op("reduce_scatter")
class ReduceScatter(Grouped):
    """`all_reduce`, of which each process keeps its own part along `dim`."""

    dim: Attr[int] = attr("scatter_dimension")
    body: Body

    def check(self) -> None:
        self.check_groups(ragged=False)
        self.require(len(self.inputs) == len(self.outputs) == 1, "needs one operand and one result")
        self.check_ratio(self.outputs[0].type, self.combined(self.inputs)[0], self.dim)


@stablehlo.op("all_to_all")
class AllToAll(Grouped):
    """Splits each input, sends a part to each member of the group, and concatenates the parts that arrive."""

    split_dimension: Attr[int]
    concat_dimension: Attr[int]
    split_count: Attr[int]

    def infer(self) -> Types:
        count, split, concat = self.split_count, self.split_dimension, self.concat_dimension
        self.require(count > 0, "needs a positive split_count, got {}", count)
        results = []
        for tensor in types_of(self.inputs):
            self.need_dim("split_dimension", split, tensor.rank)
            self.need_dim("concat_dimension", concat, tensor.rank)
            extent = tensor.shape[split]
            self.require(extent == DYNAMIC or extent % count == 0, "cannot split {} in {} parts", tensor, count)
            part = _with_extent(tensor, split, extent // count)
            results.append(_with_extent(part, concat, max(part.shape[concat] * count, DYNAMIC)))
        return results

    def check(self) -> None:
        self.check_groups(ragged=False)
        if isinstance(self.replica_groups, tuple):
            fits = set(map(len, self.replica_groups)) == {self.split_count}
            self.require(fits, "needs groups of {} processes, its split_count", self.split_count)


class Rooted(Grouped):
    """The root is a group's first member or, with `has_dynamic_root`, given per input by the last operand."""

    __slots__ = ()
    has_dynamic_root: Attr[bool] = attr(default=False, codec=codecs.FLAG)

    @property
    def data(self) -> tuple[Value, ...]:
        return self.inputs[:-1] if self.has_dynamic_root else self.inputs

    def check(self) -> None:
        self.require(self.data, "needs at least one operand of data")
        self.check_groups(ragged=True, complete=False)
        if self.has_dynamic_root:
            wanted, found = TensorType((len(self.data),), i32), self.inputs[-1].type
            self.require(compatible(found, wanted), "needs roots of the type {}, got {}", wanted, found)


@stablehlo.op("collective_broadcast")
class CollectiveBroadcast(Rooted):
    """The root's inputs; zeros for a process in no group."""

    def infer(self) -> Types:
        return types_of(self.data)


@stablehlo.op("collective_reduce")
class CollectiveReduce(Rooted):
    """Combines the group's inputs, element by element, for its root."""

    body: Body

    def infer(self) -> Types:
        return self.combined(self.data)


@stablehlo.op("collective_permute")
class CollectivePermute(Collective):
    """Sends the input from each source to its target; zeros for a process that is no target."""

    source_target_pairs: Attr[Pairs] = attr(codec=PAIRS)

    def infer(self) -> Types:
        self.require(len(self.inputs) == 1, "needs one operand")
        for ends in zip(*self.source_target_pairs, strict=True):
            fits = len(set(ends)) == len(ends) and min(ends) >= 0
            self.require(fits, "needs distinct sources and distinct targets, none negative, got {}", ends)
        return types_of(self.inputs)


@stablehlo.op("async_start", isolated=True)
class AsyncStart(HloOp):
    """Starts the one op of its body."""

    inputs: Operands[TensorType]
    body: Body
    result: Result[FutureType]
    memoized = False

    def check(self) -> None:
        self.require(len(self.body.entry.ops) == 2, "needs a body of one op and a return")
        self.need_signature("body", self.body, types_of(self.inputs), self.result.type.types)


@stablehlo.op("async_done")
class AsyncDone(HloOp):
    """Waits for the results of `async_start`."""

    operand: Operand[FutureType]
    outputs: Results[TensorType]

    def infer(self) -> Types:
        return self.operand.type.types


class Outgoing(HloOp):
    __slots__ = ()
    inputs: Operands[TensorType]
    token: Operand[TokenType]
    result: Result[TokenType]
    kinds = ANY_OR_PER_AXIS

    def infer(self) -> Types:
        return [TOKEN]


class Incoming(HloOp):
    __slots__ = ()
    token: Operand[TokenType]
    outputs: Results[TensorType | TokenType]
    kinds = ANY_OR_PER_AXIS

    def check(self) -> None:
        types = types_of(self.outputs)
        self.require(
            types.count(TOKEN) == 1 and types[-1] is TOKEN, "must give tensors, then a token, not {}", spell(types)
        )


class Transfer(HloOp):
    __slots__ = ()
    channel_handle: Attr[ChannelHandle]
    is_host_transfer: Attr[bool] = attr(default=False)
    source_target_pairs: Attr[Any] = attr(default=None)

    def check_channel(self, with_host: int) -> None:
        wanted, found = with_host if self.is_host_transfer else DEVICE_TO_DEVICE, self.channel_handle.type
        self.require(found == wanted, "needs a channel of type {} for this is_host_transfer, got {}", wanted, found)


@stablehlo.op("outfeed")
class Outfeed(Outgoing):
    """Writes to the host's queue."""

    outfeed_config: Attr[str] = attr(default="")


@stablehlo.op("infeed")
class Infeed(Incoming):
    """Reads from the host's queue."""

    infeed_config: Attr[str] = attr(default="")
    layout: Attr[tuple[Dims, ...] | None] = attr(codec=tuple_of(tuple_of(codecs.I64)))

    def check(self) -> None:
        super().check()
        if self.layout is not None:
            self.need_length("layout", self.layout, len(self.outputs) - 1)


@stablehlo.op("send")
class Send(Outgoing, Transfer):
    """Sends the inputs down a channel."""

    def check(self) -> None:
        self.check_channel(DEVICE_TO_HOST)


@stablehlo.op("recv")
class Recv(Incoming, Transfer):
    """Receives from a channel."""

    def check(self) -> None:
        super().check()
        self.check_channel(HOST_TO_DEVICE)
