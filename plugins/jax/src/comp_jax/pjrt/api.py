"""The plugin's table of functions, and those of them that are written in Python."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from comp_jax import _native
from comp_jax._native import Handle, Words, retain
from comp_jax.pjrt import abi
from comp_jax.pjrt.answers import named_values
from comp_jax.pjrt.client import Client
from comp_jax.pjrt.executable import Executable
from comp_jax.pjrt.protobuf import CompileOptions
from comp_jax.programs.compiling import STABLEHLO_VERSION

IN_PYTHON: dict[str, Callable[[int], None]] = {}
# The first argument of a function with such a name is a `Handle`.
_HANDLES = ("Client_", "Device_", "DeviceDescription_", "Memory_", "Executable_", "LoadedExecutable_")
_LATER_FUNCTIONS = 32  # A newer jaxlib that looks past the end of the table finds refusals.
_MLIR = b"mlir"
_ATTRIBUTE_COUNT, _ATTRIBUTES = named_values({"stablehlo_current_version": STABLEHLO_VERSION})


def make_api() -> Any:
    """The capsule of a `PJRT_Api`."""
    extension: Any = 0
    for kind, names in abi.EXTENSIONS.items():
        extension = Words(8 * (3 + len(names)), kind, extension, *map(_entry, names))
    version = 24, 0, abi.VERSION[0] | abi.VERSION[1] << 32
    functions = map(_entry, [*abi.FUNCTIONS, *["function that is so new"] * _LATER_FUNCTIONS])
    return _native.api_capsule(Words(8 * (5 + len(abi.FUNCTIONS)), extension, *version, *functions))


def _entry(name: str) -> int:
    asks_a_handle = name.removeprefix("Layouts_").removeprefix("Shardings_").startswith(_HANDLES)
    return _native.entry(name, IN_PYTHON.get(name), asks_a_handle)


def implements(name: str) -> Callable[[Callable[[Any], None]], None]:
    """The function gets its arguments as a structure, and sets the results in it."""

    def register(function: Callable[[Any], None]) -> None:
        IN_PYTHON[name] = lambda address: function(abi.STRUCTURES[f"{name}_Args"].from_address(address))

    return register


def _hand_over(handle: Handle) -> int:
    """It lives until jaxlib destroys it."""
    retain(handle)
    return handle.address


@implements("Plugin_Attributes")
def _plugin_attributes(args: Any) -> None:
    args.attributes, args.num_attributes = _ATTRIBUTES.address, _ATTRIBUTE_COUNT


@implements("Client_Create")
def _create_client(args: Any) -> None:
    options = (abi.STRUCTURES["NamedValue"] * args.num_options).from_address(args.create_options)
    numbers = {ctypes.string_at(option.name, option.name_size): option.int64_value for option in options}
    args.client = _hand_over(Client(numbers.get(b"devices", 1)))


@implements("Client_LookupDevice")
def _find_device(args: Any) -> None:
    args.device = Handle.at(args.client).device(args.id).address


@implements("Client_LookupAddressableDevice")
def _find_own_device(args: Any) -> None:
    args.addressable_device = Handle.at(args.client).device(args.local_hardware_id).address


@implements("Client_Compile")
def _compile(args: Any) -> None:
    program = abi.STRUCTURES["Program"].from_address(args.program)
    if ctypes.string_at(program.format, program.format_size) != _MLIR:
        raise NotImplementedError("comp compiles StableHLO, and this program is HLO")
    options = CompileOptions.read(_bytes(args.compile_options, args.compile_options_size))
    artifact = _bytes(program.code, program.code_size)
    args.executable = _hand_over(Executable.compile(Handle.at(args.client), artifact, options))


@implements("LoadedExecutable_GetExecutable")
def _plain_executable(args: Any) -> None:
    args.executable = _hand_over(Handle.at(args.loaded_executable))


@implements("Executable_OptimizedProgram")
def _program_text(args: Any) -> None:
    """jaxlib asks first for the size."""
    program, code = abi.STRUCTURES["Program"].from_address(args.program), Handle.at(args.executable).text
    if program.code:
        ctypes.memmove(program.code, code, len(code))
    program.code_size, program.format, program.format_size = len(code), _address(_MLIR), len(_MLIR)


@implements("Executable_GetCostAnalysis")
def _costs(args: Any) -> None:
    args.num_properties, properties = Handle.at(args.executable).costs
    args.properties = properties.address


@implements("Executable_Serialize")
def _serialize(args: Any) -> None:
    data = Handle.at(args.executable).serialize()
    args.serialized_bytes, args.serialized_bytes_size = _address(data), len(data)
    args.serialized_executable, args.serialized_executable_deleter = retain(data), _native.RELEASE


@implements("Executable_DeserializeAndLoad")
def _deserialize(args: Any) -> None:
    data = _bytes(args.serialized_executable, args.serialized_executable_size)
    options = _bytes(args.overridden_serialized_compile_options, args.overridden_serialized_compile_options_size)
    args.loaded_executable = _hand_over(Executable.deserialize(Handle.at(args.client), data, options))


def _bytes(address: int, size: int) -> bytes:
    """`ctypes.string_at` stops at 2 GiB."""
    return bytes((ctypes.c_char * size).from_address(address)) if size else b""


def _address(data: bytes) -> int:
    return ctypes.cast(data, ctypes.c_void_p).value or 0  # type: ignore[arg-type]
