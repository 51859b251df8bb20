"""What the hal_cpu plugin contributes."""

from pathlib import Path

from comp.hooks import CompileOptionSpec, Option, PassSpec, RuntimeModuleSpec, TargetSpec, hookimpl
from comp_codegen.ext.specs import LibraryKernelSpec
from comp_codegen.observers import KernelObserverSpec

HOOK_VERSION = 1
REQUIRES = ("std", "shape", "affine", "linalg", "vm", "hal", "codegen", "llvm")

_LIBRARY = "comp_hal_cpu.library"


@hookimpl
def comp_targets() -> list[TargetSpec]:
    return [
        TargetSpec(
            "cpu",
            "Vectorised, threaded machine code.",
            pipeline="cpu",
            build="comp_vm.build:build_program",
            fingerprint="comp_hal_cpu.machine:fingerprint",
            profile="comp_hal_cpu.profile:profile",
        )
    ]


@hookimpl
def comp_compile_options() -> list[CompileOptionSpec]:
    return [
        CompileOptionSpec(
            "cpu",
            str,
            None,
            "The CPU to compile for, such as x86-64-v3. Given several times, the best is picked at load.",
            metavar="NAME",
            merge="comp_hal_cpu.passes:merge_programs",
        ),
        CompileOptionSpec("cores", int, None, "The cores to cut work for; by default, this machine's.", metavar="N"),
    ]


@hookimpl
def comp_passes() -> list[PassSpec]:
    return [
        PassSpec("select-cpu", "Record the CPU that the module is compiled for.", run="comp_hal_cpu.passes:select_cpu"),
        PassSpec(
            "cpu-compile-kernels",
            "Compile the executable's kernels to object code.",
            run="comp_hal_cpu.passes:compile_executable",
            after=("select-cpu",),
            removes=("hal.executable",),
            options=(Option("device", "cpu", "The runtime module that will run them."),),
        ),
    ]


@hookimpl
def comp_library_kernels() -> list[LibraryKernelSpec]:
    return [
        LibraryKernelSpec("cpu-concatenate", "linalg_ext.concatenate", f"{_LIBRARY}.concatenation:concatenate"),
        LibraryKernelSpec("cpu-sort", "linalg_ext.sort", f"{_LIBRARY}.sorting:sort_by_keys"),
        LibraryKernelSpec("cpu-top-k", "linalg_ext.topk", f"{_LIBRARY}.sorting:top_k"),
        LibraryKernelSpec("cpu-fft", "linalg_ext.fft", f"{_LIBRARY}.fft:fft"),
    ]


@hookimpl
def comp_kernel_observers() -> list[KernelObserverSpec]:
    return [KernelObserverSpec("cpu", "comp_hal_cpu.passes:start_compiling")]


@hookimpl
def comp_pipelines() -> list[Path]:
    return [Path(__file__).with_name("pipelines.yaml")]


@hookimpl
def comp_runtime_modules() -> list[RuntimeModuleSpec]:
    return [
        RuntimeModuleSpec("cpu", load="comp_hal_cpu.device.module:Device"),
        RuntimeModuleSpec("cpu_guarded", load="comp_hal_cpu.device.guarded:GuardedDevice"),
    ]
