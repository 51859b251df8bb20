"""The hal dialect: device code, and the ops with which the host runs it."""

from __future__ import annotations

from typing import Any

from comp.ir import (
    DYNAMIC,
    Attr,
    Body,
    Dialect,
    DictAttr,
    IndexType,
    IntegerType,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    Value,
    attr,
    codecs,
)

hal = Dialect("hal", "Device code, and the ops with which the host runs it.")

UNTIED = -1
OWN_BUFFER = -1


@hal.op("executable", isolated=True, symbol_table=True)
class Executable(Op):
    """Functions that run on the device: kernels, or entry points with bindings. Its block has no terminator."""

    sym_name: Attr[str]
    body: Body
    syntax = "symbol($sym_name) $attributes $body"


@hal.op("executable.binary")
class ExecutableBinary(Op):
    """A compiled executable. The runtime module `device` loads its `objects` if the machine has what it `requires`.

    `machine` names what it was compiled for, for people.
    """

    sym_name: Attr[str]
    device: Attr[str]
    objects: Attr[tuple[Any, ...]]
    requires: Attr[DictAttr]
    machine: Attr[str | None] = attr(default=None)
    syntax = "symbol($sym_name) for $device $attrs"


@hal.op("dispatch", pure=True, dispatch=True, carries_shapes=True)
class Dispatch(Op):
    """Runs a kernel's tasks, in any order and on any threads, each thread with `scratch` bytes of its own.

    A thread's scratch starts with 64 zero bytes, and keeps its contents from one of its tasks to the next.
    `result_dims` has one extent for each `?` of the results, in order. Result i starts out with the contents of
    `arguments[tied[i]]`, unless that is -1; the kernel then gets one buffer in both places.
    An `unbounded` kernel may never end, so it runs only where the program has it.
    `offsets`, set by memory planning, is each result's place in the arena, or -1 for a buffer of its own.
    """

    tasks: Operand[IndexType]
    scratch: Operand[IndexType]
    arguments: Operands[TensorType | IntegerType | IndexType]
    result_dims: Operands[IndexType]
    kernel: Attr[str] = attr(codec=codecs.SYMBOL)
    tied: Attr[tuple[int, ...]] = attr(default=())
    flops: Attr[int] = attr(default=0)
    bytes: Attr[int] = attr(default=0)
    unbounded: Attr[bool] = attr(default=False)
    offsets: Attr[tuple[int, ...]] = attr(default=())
    outputs: Results[TensorType]
    syntax = "$kernel[$tasks, $scratch]($arguments){{ dims($result_dims)}} $attrs : type($outputs)"

    @property
    def ties(self) -> list[tuple[Value, Value]]:
        """Each tied result, with its argument."""
        pairs = zip(self.results, self.tied)
        return [(result, self.operands[2 + position]) for result, position in pairs if position != UNTIED]

    def dynamic_extents(self, result: Value) -> tuple[Value, ...]:
        start = sum(earlier.type.shape.count(DYNAMIC) for earlier in self.results[: result.index])
        return self.result_dims[start : start + result.type.shape.count(DYNAMIC)]

    def verify(self) -> None:
        needed = sum(result.type.shape.count(DYNAMIC) for result in self.results)
        if len(self.result_dims) != needed:
            raise self.error(f"needs {needed} result extents, got {len(self.result_dims)}")
        for name in ("tied", "offsets"):
            if len(getattr(self, name)) not in (0, len(self.results)):
                raise self.error(f"needs one entry of '{name}' for each of its {len(self.results)} results")
        tensors = [i for i, argument in enumerate(self.arguments) if isinstance(argument.type, TensorType)]
        for position in self.tied:
            if position != UNTIED and position not in tensors:
                raise self.error(f"ties a result to argument {position}, which is no tensor")


@hal.op("dispatch.buffers")
class DispatchBuffers(Op):
    """Like `hal.dispatch`, for a kernel that reads and writes memrefs in place."""

    tasks: Operand[IndexType]
    scratch: Operand[IndexType]
    arguments: Operands[MemRefType | IntegerType | IndexType]
    kernel: Attr[str] = attr(codec=codecs.SYMBOL)
    syntax = "$kernel[$tasks, $scratch]($arguments)"


@hal.op("global.store")
class GlobalStore(Op):
    """Keeps a tensor for as long as the program is loaded. Only initialisers store."""

    value: Operand[TensorType]
    name: Attr[str]
    syntax = "$value, $name : type($value)"


@hal.op("global.load", pure=True)
class GlobalLoad(Op):
    """The tensor that an initialiser stored under `name`."""

    name: Attr[str]
    result: Result[TensorType]
    syntax = "$name : type($result)"


@hal.op("call")
class Call(Op):
    """Calls `entry_point` of `executable` on a fresh interface, whose input bindings hold the arguments.

    The results are what the entry point stored in the output bindings. Inputs and outputs each count from 0.
    """

    arguments: Operands[Any]
    executable: Attr[str] = attr(codec=codecs.SYMBOL)
    entry_point: Attr[str] = attr(codec=codecs.SYMBOL)
    outputs: Results[Any]
    syntax = "$executable, $entry_point($arguments) : $signature"


@hal.op("interface.load")
class InterfaceLoad(Op):
    """In an entry point: the value of an input binding."""

    binding: Attr[int]
    result: Result[Any]
    syntax = "$binding : type($result)"


@hal.op("interface.store")
class InterfaceStore(Op):
    """In an entry point: gives an output binding this value's buffer and shape."""

    value: Operand[Any]
    binding: Attr[int]
    syntax = "$value, $binding : type($value)"
