"""What a plugin can contribute: the hooks, and the specs that they return.

A plugin is a module named by an entry point in the group `comp`. It only declares names:

    from comp.hooks import PassSpec, hookimpl

    HOOK_VERSION = 1      # the version of this file that it was written for
    REQUIRES = ("std",)   # the entry-point names of the plugins that it imports

    @hookimpl
    def comp_passes() -> list[PassSpec]:
        return [PassSpec("my-pass", "One line.", run="my_plugin.passes:run")]

A field of type `Ref` is `"module:attribute"`, imported on first use, or the object itself.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from typing import Any

import pluggy

from comp.errors import Error
from comp.moved import moved_names

HOOK_VERSION = 1

hookspec = pluggy.HookspecMarker("comp")
hookimpl = pluggy.HookimplMarker("comp")

Ref = Any

__getattr__ = moved_names(__name__)

_KERNEL_OPTIONS = {
    *("source", "path", "target", "pipeline", "target_pipeline", "pipelines", "params", "spare_params", "registry"),
    *("options", "verify_each", "print_after", "timing", "help"),
}


def resolve(ref: Ref) -> Any:
    """The object that a `Ref` stands for."""
    if not isinstance(ref, str):
        return ref
    module, _, attribute = ref.partition(":")
    try:
        return getattr(import_module(module), attribute)
    except Exception as cause:  # A plugin's code can fail in any way.
        raise Error(f"a plugin's code, {ref}, failed to load: {type(cause).__name__}: {cause}") from cause


@dataclass(frozen=True)
class DialectSpec:
    """A dialect. `load` is its `comp.ir.Dialect`, imported when a program first names it."""

    name: str
    load: Ref


@dataclass(frozen=True)
class Option:
    """An option of a pass. Its values have the type of `default`: bool, int, float, str, or a tuple of str.

    `max-iterations` reaches the pass as the keyword `max_iterations`. Defaults are always passed.
    A number below `minimum` is refused when the pipeline loads.
    """

    name: str
    default: bool | int | float | str | tuple[str, ...]
    summary: str = ""
    minimum: float | None = None


@dataclass(frozen=True)
class PassSpec:
    """A pass: `run(op, context, **options)` changes `op` in place. `context` is a `comp.Context`.

    `op` is the module or, with `per_function`, each symbol in it that has a body.
    `after` names passes that must come earlier, and is checked when a pipeline loads: a pipeline that
    runs one of them only later is refused, and so is a whole compile that lacks one.
    `removes` names dialects or ops of which none may be left, and is checked under `--verify-each`.
    `needs` names dialects or ops without any of which the pass has nothing to do. It is then not run, which keeps
    a small program's compile quick; `--verify-each` runs it anyway, to check that.
    """

    name: str
    summary: str
    run: Ref
    after: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    per_function: bool = False
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class PatternSpec:
    """A `comp.rewrite.PatternSet` for a named conversion, such as `canonicalize`.

    The pass that owns the name gets all of them, merged, from `context.registry.patterns(conversion)`.
    """

    conversion: str
    load: Ref


@dataclass(frozen=True)
class FormatSpec:
    """An input format other than MLIR text.

    `matches(head)` gets a file's first 64 bytes, and should import nothing heavy.
    `read(data, registry, filename)` gets all of its bytes, and returns a module, which the kernel verifies.
    `companions(data, filename)`, if given, returns the paths of the other files that `read` may open. Their sizes and
    times are part of the compile cache's key. It too should import nothing heavy, and `data` may be an `mmap`.
    """

    name: str
    summary: str
    matches: Ref
    read: Ref
    companions: Ref = None


@dataclass(frozen=True)
class TargetSpec:
    """Something that programs can be compiled for.

    `pipeline` names its own pipeline, and `build(module, context)` makes a `comp.Program` of what that leaves.
    `fingerprint(settings)`, if given, returns text that names whatever else the result depends on, such as the
    host's CPU. It is part of the compile cache's key; a target without one is never cached.
    `profile(program, name, arguments, repeats)`, if given, returns a `comp.program.Profile`. If it also takes the
    keyword `cores`, it then returns an estimate for that many.
    """

    name: str
    summary: str
    pipeline: str
    build: Ref
    fingerprint: Ref = None
    profile: Ref = None


@dataclass(frozen=True)
class LoaderSpec:
    """A kind of saved program, whose files start with `magic`. `load(path, context)` returns a `comp.Program`."""

    name: str
    magic: bytes
    load: Ref


@dataclass(frozen=True)
class RuntimeModuleSpec:
    """Functions that running programs import as `name.function`. The VM says what `load` must be."""

    name: str
    load: Ref


@dataclass(frozen=True)
class CustomCallSpec:
    """The code behind the custom call `name`.

    `run(call, *arrays)` gets a `comp.program.CustomCall` and row-major NumPy arrays that it must not change,
    and returns one array, a sequence of them, or None. It may raise `comp.Error`.
    For code in C that gets shapes, types, attributes and threads, `run` is a `comp_vm.custom_calls.NativeCode`.
    With `native`, it is a ctypes pointer to `int f(void **arguments, void **results)`, which fills results of static
    shapes and returns zero. The VM runs both without the GIL. Other runtimes get every kind in the first form, from
    `registry.custom_call(name)`. A `pure` call has no side effects, so it may be merged or dropped.
    """

    name: str
    run: Ref
    pure: bool = False
    native: bool = False


@dataclass(frozen=True)
class CompileOptionSpec:
    """A keyword of `comp.compile`, and a flag of each command that compiles: `fast_path` is also `--fast-path`.

    Passes and targets read it as `context.settings.fast_path`. Its `repr` is part of the compile cache's key.
    A value must be of the type `kind` (bool, int, float or str), and among `choices` if there are any. In place of
    that test, `check(value, registry)` may return what to keep, or raise `comp.Error`. `default` is not tested.
    With `parse`, the flag may be repeated, and `parse(texts)` makes one value of them all. `flag` renames it.
    An option `at_load` also belongs to `comp.load`, and is checked before anything else can fail.
    `supervise(value, registry)` is a context manager around the whole of a command that is given the flag. It yields
    whether this process is the one that prints and writes the results.
    With `merge`, the flag may be repeated and the keyword may be a list. The program is then compiled once for each
    value, and `merge(programs)` makes one program of them.
    A `lossy` option trades accuracy away: `comp diff` then shows how far the results are from those without it.
    """

    name: str
    kind: type
    default: Any
    summary: str
    choices: tuple[Any, ...] = ()
    check: Ref = None
    parse: Ref = None
    flag: str | None = None
    metavar: str | None = None
    at_load: bool = False
    supervise: Ref = None
    merge: Ref = None
    lossy: bool = False

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or iskeyword(self.name) or self.name.startswith("_"):
            raise TypeError(f"the name of a compile option must suit a keyword argument, got '{self.name}'")
        if _KERNEL_OPTIONS & {self.name, self.spelling.removeprefix("--").replace("-", "_")}:
            raise TypeError(f"the compile option '{self.name}' has a name or a flag that the kernel uses")
        if self.kind not in (bool, int, float, str):
            raise TypeError(f"the kind of the compile option '{self.name}' must be bool, int, float or str")

    @property
    def spelling(self) -> str:
        return self.flag or f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True)
class CommandSpec:
    """A command of `comp`. `run` is a function that Typer can read; a `comp.Error` from it is shown cleanly."""

    name: str
    summary: str
    run: Ref


@dataclass(frozen=True)
class HookSpec:
    """A hook of a plugin's own, named like `comp_micro_kernels`, which any plugin implements as it does the kernel's.

    Implementations return a list of `returns`, a dataclass with a field `name` and a docstring for the reference.
    Its module is imported at start-up, so it imports nothing heavy. The owner finds them all, by name, in
    `registry.specs(returns)`. A plugin that also works without the owner writes `@hookimpl(optionalhook=True)`.
    """

    name: str
    summary: str
    returns: type


class Hooks:
    """Each hook is called once per registry. Names are unique per hook: the later claim is refused."""

    @hookspec
    def comp_dialects(self) -> Sequence[DialectSpec]:
        """Dialects: ops, types and attributes under one prefix."""
        return ()

    @hookspec
    def comp_formats(self) -> Sequence[FormatSpec]:
        """Readers for kinds of input file."""
        return ()

    @hookspec
    def comp_passes(self) -> Sequence[PassSpec]:
        """Passes, which pipelines and `--passes` name."""
        return ()

    @hookspec
    def comp_patterns(self) -> Sequence[PatternSpec]:
        """Rewrite patterns for a conversion that any plugin owns."""
        return ()

    @hookspec
    def comp_pipelines(self) -> Sequence[Path]:
        """YAML files of pipelines.

        Beside `description` and `steps`, three keys say which pipelines go together. An input pipeline `gives`
        a named level of IR, such as `linalg`, and a target's pipeline `takes` a list of levels. An input pipeline
        with `reads`, a list of dialects, is chosen for programs in those dialects when the user names none.

        Beside `pipelines`, a file may have `points`: by the name of a point of any pipeline, steps to run there.
        """
        return ()

    @hookspec
    def comp_targets(self) -> Sequence[TargetSpec]:
        """Targets, which `--target` names."""
        return ()

    @hookspec
    def comp_loaders(self) -> Sequence[LoaderSpec]:
        """Readers for saved programs."""
        return ()

    @hookspec
    def comp_runtime_modules(self) -> Sequence[RuntimeModuleSpec]:
        """Modules of functions that running programs import."""
        return ()

    @hookspec
    def comp_custom_calls(self) -> Sequence[CustomCallSpec]:
        """Code for custom calls, in Python or C."""
        return ()

    @hookspec
    def comp_compile_options(self) -> Sequence[CompileOptionSpec]:
        """Choices that a user makes for a whole compile."""
        return ()

    @hookspec
    def comp_commands(self) -> Sequence[CommandSpec]:
        """Commands of the command line."""
        return ()

    @hookspec
    def comp_hooks(self) -> Sequence[HookSpec]:
        """Further hooks, by which other plugins extend this one."""
        return ()
