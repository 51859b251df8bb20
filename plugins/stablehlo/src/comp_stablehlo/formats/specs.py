"""What this package gives to the plugin."""

from comp.hooks import DialectSpec, FormatSpec, PassSpec

BYTECODE_MAGIC = b"ML\xefR"


def _is_bytecode(head: bytes) -> bool:
    return head.startswith(BYTECODE_MAGIC)


def _is_flatbuffer(head: bytes) -> bool:
    """It has no magic number, but starts with the small, aligned offset of its root table."""
    root = int.from_bytes(head[:4], "little")
    is_safetensors = head[4:9] == b"\0\0\0\0{"
    return len(head) >= 8 and 4 <= root < 1024 and root % 4 == 0 and not is_safetensors


DIALECTS = [DialectSpec("vhlo", load="comp_stablehlo.formats.vhlo:vhlo")]
FORMATS = [
    FormatSpec(
        "portable-artifact",
        "MLIR bytecode that holds VHLO.",
        matches=_is_bytecode,
        read="comp_stablehlo.formats.artifact:read",
    ),
    FormatSpec(
        "jax-export",
        "What `jax.export.Exported.serialize` writes.",
        matches=_is_flatbuffer,
        read="comp_stablehlo.formats.jax_export:read",
    ),
]
PASSES = [
    PassSpec(
        "refuse-mixed-vhlo",
        "Refuse a module that holds both VHLO and StableHLO.",
        run="comp_stablehlo.formats.upgrade:refuse_mixed",
    ),
    PassSpec(
        "vhlo-to-stablehlo",
        "Upgrade every version of a VHLO op to StableHLO.",
        run="comp_stablehlo.formats.upgrade:run",
        removes=("vhlo",),
    ),
    PassSpec(
        "mhlo-to-stablehlo",
        "Convert the ops that only MHLO has, and end each function with func.return, not stablehlo.return.",
        run="comp_stablehlo.formats.mhlo:run",
        removes=("mhlo",),
        needs=("mhlo", "stablehlo.return"),
    ),
]
