"""From linalg to tiled, vectorised kernels and their launches."""

from pathlib import Path

from comp.hooks import DialectSpec, HookSpec, Option, PassSpec, hookimpl
from comp_codegen.ext.specs import LIBRARY_KERNELS
from comp_codegen.micro_kernels.specs import BUILT_IN, MICRO_KERNELS, MicroKernelSpec
from comp_codegen.observers import KERNEL_OBSERVERS

HOOK_VERSION = 1
REQUIRES = ("linalg", "hal")


@hookimpl
def comp_hooks() -> list[HookSpec]:
    return [MICRO_KERNELS, LIBRARY_KERNELS, KERNEL_OBSERVERS]


@hookimpl
def comp_micro_kernels() -> list[MicroKernelSpec]:
    return BUILT_IN


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("codegen", "comp_codegen.attributes:codegen")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec(
            "codegen-permutations",
            "Replace each loop that turns the pivots of matrix.lu into a permutation by that op's own result.",
            "comp_codegen.matrices.permutations:run",
            needs=("matrix",),
        ),
        PassSpec(
            "codegen-unroll",
            "Unroll short loops of elementwise work, so that their rounds fold and fuse.",
            "comp_codegen.loops.unroll:run",
            needs=("scf",),
        ),
        PassSpec(
            "codegen-batches",
            "Run many small problems one to a vector lane, and a tile of them to a thread.",
            "comp_codegen.batches:run",
        ),
        PassSpec(
            "codegen-small-loops",
            "Turn each loop over a few numbers into one kernel, with its state in registers.",
            "comp_codegen.loops.small_loops:run",
            needs=("scf",),
        ),
        PassSpec(
            "codegen-small-ops",
            "Gather ops on a few numbers each, related or not, into scalar kernels.",
            "comp_codegen.loops.small_ops:run",
        ),
        PassSpec(
            "codegen-join",
            "Turn loops and rows of small launches into one kernel, which calls the others.",
            "comp_codegen.loops.join:run",
            after=("codegen-kernels",),
            needs=("scf",),
        ),
        PassSpec(
            "codegen-ext",
            "Lower sorts, top-k, FFTs and matrix ops to launches of the device's own kernels, or of generated ones.",
            "comp_codegen.ext.lower:run",
            after=("linalg-fuse",),
            removes=("linalg_ext.sort", "linalg_ext.topk", "linalg_ext.fft"),
        ),
        PassSpec(
            "codegen-pack-weights",
            "Lay out narrow constant weights for the register tile, which widens them; other readers share that copy.",
            "comp_codegen.weights:run",
            per_function=True,
        ),
        PassSpec(
            "codegen-group-narrow",
            "Put several narrow numbers of a contraction in each element, where a micro-kernel takes them so.",
            "comp_codegen.micro_kernels.narrow:run",
            after=("linalg-shape-reductions",),
            needs=("arith.extsi", "arith.extui", "arith.extf"),
        ),
        PassSpec(
            "codegen-schedule",
            "Choose each dispatch's tiles, vectors, packing, micro-kernel and tasks, and write them as attributes.",
            "comp_codegen.schedule:run",
            options=(Option("pins", (), "Choices to make by hand, such as `line 12: contraction<rows = 4>`."),),
            after=("linalg-fuse",),
        ),
        PassSpec(
            "codegen-kernels",
            "Lower each dispatch to a kernel and its launch, as its schedule says. What that leaves open is chosen.",
            "comp_codegen.lower:run",
            after=("linalg-fuse",),
            removes=("linalg.dispatch",),
        ),
    ]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]
