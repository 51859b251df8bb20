"""A compiled program on its devices. It stands for both PJRT's loaded executable and its plain one."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from comp.errors import Error
from comp_jax import _native, elements, internals
from comp_jax._native import ROW_MAJOR, Words
from comp_jax.pjrt import protobuf
from comp_jax.pjrt.answers import message, named_values, strings, text
from comp_jax.pjrt.client import MEMORY_KINDS, Client
from comp_jax.pjrt.protobuf import CompileOptions
from comp_jax.programs.boundary import Boundary, Port
from comp_jax.programs.compiling import compile_artifact, with_launches
from comp_vm.program import Program

_OPTIONS, _FINGERPRINT, _PROGRAM = 1, 2, 3  # the fields of a serialised executable


class Executable(_native.Executable):
    def __init__(self, client: Client, program: Any, options: CompileOptions, fingerprint: str) -> None:
        self.program, self.options, self.fingerprint = program, options, fingerprint
        self.artifact: bytes | None = None
        self.main = main = program["main"]
        self.boundary = boundary = Boundary.of(main)
        devices = [client.device(number) for number in options.devices]
        types = [_type(port, slot) for port, slot in zip(boundary.results, main.results, strict=True)]
        memories = [[each.memories[MEMORY_KINDS.index(port.memory)] for port in boundary.results] for each in devices]
        super().__init__(_runner(program, len(devices)), [slot.donated for slot in main.parameters], types, memories)

        inputs = list(map(_shard_shape, boundary.arguments, main.parameters))
        self.shapes = outputs = list(map(_shard_shape, boundary.results, main.results))
        self.answer(
            Executable_Name=text(boundary.name),
            Executable_Fingerprint=text(fingerprint),
            Executable_NumReplicas=[1],
            Executable_NumPartitions=[len(devices)],
            Executable_SizeOfGeneratedCodeInBytes=[_code_bytes(program.image)],
            Executable_NumOutputs=[len(types)],
            Executable_OutputElementTypes=[np.array(types, np.int32), len(types)],
            Executable_OutputDimensions=[
                len(types),
                Words(*(n for s in outputs for n in s)),
                Words(*map(len, outputs)),
            ],
            Executable_ParameterMemoryKinds=strings([port.memory.encode() for port in boundary.arguments]),
            Executable_OutputMemoryKinds=strings([port.memory.encode() for port in boundary.results]),
            Executable_GetCompileOptions=message(options.message),
            LoadedExecutable_Fingerprint=text(fingerprint),
            LoadedExecutable_IsDeleted=[False],
            LoadedExecutable_AddressableDevices=[Words(*devices), len(devices)],
            LoadedExecutable_AddressableDeviceLogicalIds=[Words(*(i << 32 for i in range(len(devices)))), len(devices)],
            LoadedExecutable_GetDeviceAssignment=message(options.device_assignment),
            Shardings_Executable_ParameterShardings=_shardings(boundary.arguments, len(devices)),
            # XLA gives a sharding even to the empty tuple of results.
            Shardings_Executable_OutputShardings=_shardings(boundary.results or [None], len(devices)),
        )
        if all(port.is_row_major for port in boundary.arguments + boundary.results):
            self.answer(
                Layouts_Executable_GetParameterLayouts=_layouts(inputs),
                Layouts_Executable_GetOutputLayouts=_layouts(outputs),
            )

    @classmethod
    def compile(cls, client: Client, artifact: bytes, options: CompileOptions) -> Executable:
        if options.replicas > 1:
            raise NotImplementedError("comp runs partitions, as jit, pmap and shard_map have them, but not replicas")
        program = compile_artifact(artifact, len(options.devices), **{"donate": True, **options.own})
        digest = hashlib.sha256(artifact)
        digest.update(repr((options.devices, options.own)).encode())
        executable = cls(client, program, options, digest.hexdigest())
        executable.artifact = artifact
        for callback, tiling in executable.boundary.inspections:
            internals.report_sharding(callback, protobuf.op_sharding(**tiling) if tiling else protobuf.MANUAL)
        return executable

    @cached_property
    def text(self) -> bytes:
        """For `as_text`. jaxlib can show only what converts to HLO, so this is the program before comp optimises it."""
        if self.artifact is None:
            raise NotImplementedError("a serialised executable keeps no text")
        return with_launches(self.artifact) if b"manual_computation" in self.artifact else self.artifact

    @cached_property
    def costs(self) -> tuple[int, Words]:
        """For `cost_analysis`: the sums over its launches, each counted once, as `comp bench --profile` has them."""
        launches = [each.config for each in self.program.image.imports]
        flops, traffic = (sum(launch.get(key, 0) for launch in launches) for key in ("flops", "bytes"))
        return named_values({"flops": flops, "bytes accessed": traffic})

    def serialize(self) -> bytes:
        parts = (self.options.message, self.fingerprint.encode(), self.program.to_bytes())
        return protobuf.encode(*zip((_OPTIONS, _FINGERPRINT, _PROGRAM), parts, strict=True))

    @classmethod
    def deserialize(cls, client: Client, data: bytes, options: bytes) -> Executable:
        try:
            fields = protobuf.decode(data)
            (own_options,), (fingerprint,), (saved,) = fields[_OPTIONS], fields[_FINGERPRINT], fields[_PROGRAM]
        except (IndexError, ValueError):
            raise Error("this is not an executable that comp has serialised") from None
        return cls(client, Program.from_bytes(saved), CompileOptions.read(options or own_options), fingerprint.decode())

    def blank_results(self) -> list[tuple[np.ndarray, ...]]:
        """Zeros in place of each device's results, for a call that was interrupted."""
        blanks = zip(self.shapes, self.main.results, strict=True)
        return [tuple(np.zeros(shape, slot.dtype) for shape, slot in blanks)] * len(self.options.devices)


def _runner(program: Any, devices: int) -> Any:
    if devices == 1:
        return program["main"]
    from comp_jax.pjrt.sharded import runner

    return runner(program)


def _code_bytes(image: Any) -> int:
    return int(image.code.nbytes + sum(len(code) for each in image.imports for code in each.config.get("objects", ())))


def _type(port: Port, slot: Any) -> int:
    if port.is_token:
        return elements.PJRT_TOKEN
    if slot.dtype not in elements.PJRT_NUMBERS or None in slot.shape:
        raise NotImplementedError(f"comp cannot give JAX a result of the type {slot}")
    return elements.PJRT_NUMBERS[slot.dtype]


def _shard_shape(port: Port, slot: Any) -> Sequence[int]:
    if port.is_token:
        return ()
    counts = port.tiling["counts"] if port.tiling else [1] * len(slot.shape)
    return [math.ceil((extent or 0) / count) for extent, count in zip(slot.shape, counts, strict=True)]


def _layouts(shapes: Sequence[Sequence[int]]) -> tuple[int, Words]:
    return len(shapes), Words(*(ROW_MAJOR[len(shape)] for shape in shapes))


def _shardings(ports: Sequence[Port | None], devices: int) -> Sequence[Any]:
    if devices == 1:
        return 0, 0, 0
    return strings([protobuf.op_sharding(**p.tiling) if p and p.tiling else protobuf.REPLICATED for p in ports])
