"""`comp reference`: Markdown pages made from the registry, so that they cannot drift from the code."""

import inspect
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from enum import StrEnum
from typing import Annotated, Any, get_args, get_type_hints

import typer

from comp import hooks
from comp.ir import Op
from comp.pipelines.steps import spell_option
from comp.registry import Registry, default_registry


class Topic(StrEnum):
    hooks = "hooks"
    passes = "passes"
    ops = "ops"


def reference(topic: Annotated[Topic, typer.Argument(help="The page to print, for the installed plugins.")]) -> None:
    page = {"hooks": _hooks, "passes": _passes, "ops": _ops}[topic]
    print(f"# {topic.title()}\n\nThe output of `comp reference {topic}`.")
    print("\n".join(page(default_registry())))


def _hooks(registry: Registry) -> Iterator[str]:
    yield f"\n{inspect.getdoc(hooks)}\n\n{inspect.getdoc(hooks.Hooks)} This is hook version {hooks.HOOK_VERSION}."
    for name, hook in vars(hooks.Hooks).items():
        if name.startswith("comp_"):
            (spec,) = get_args(get_type_hints(hook)["return"])
            yield from _hook(name, inspect.getdoc(hook) or "", spec)
    for plugin in registry.plugins.values():
        for declared in plugin.specs.get("hooks", ()):
            yield from _hook(declared.name, f"Of the plugin `{plugin.name}`. {declared.summary}", declared.returns)


def _hook(name: str, summary: str, spec: type) -> Iterator[str]:
    yield f"\n## `{name}() -> list[{spec.__name__}]`\n\n{summary}"
    if is_dataclass(spec):
        yield from map(_spec, (spec, hooks.Option) if spec is hooks.PassSpec else (spec,))


def _spec(spec: Any) -> str:
    members = [
        f"    {f.name}: {_type(f.type)}{'' if f.default is MISSING else f' = {f.default!r}'}," for f in fields(spec)
    ]
    return "\n".join(["", "```python", f"{spec.__name__}(", *members, ")", "```", "", inspect.cleandoc(spec.__doc__)])


def _type(annotation: Any) -> str:
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)


def _passes(registry: Registry) -> Iterator[str]:
    for plugin in registry.plugins.values():
        if specs := plugin.specs.get("passes"):
            yield f"\n## {plugin.name}\n\n| Pass | What it does |\n|---|---|"
            for spec in specs:
                parts = [spec.summary]
                parts += [f"Runs after {', '.join(map(_code, spec.after))}."] * bool(spec.after)
                parts += [f"Skipped without {' or '.join(map(_code, spec.needs))}."] * bool(spec.needs)
                parts += [f"Removes {', '.join(map(_code, spec.removes))}."] * bool(spec.removes)
                parts += [f"<br>`{o.name}={spell_option(o.default)}`: {o.summary}" for o in spec.options]
                yield _row(_code(spec.name), " ".join(parts))


def _ops(registry: Registry) -> Iterator[str]:
    yield "\nA signature lists operands, `{attributes}`, `[regions]` and, after the arrow, results."
    for name in sorted(registry.dialects):
        dialect = registry.dialect(name)
        assert dialect is not None
        yield f"\n## {name}\n\n{dialect.summary}\n\n| Op | Signature | What it does |\n|---|---|---|"
        for _, op in sorted(item for item in dialect.ops.items() if item[1].dialect is dialect):
            summary = " ".join((op.__doc__ or "").partition("\n\n")[0].split())
            yield _row(_code(op.op_name), _code(_signature(op)), summary)


def _signature(op: type[Op]) -> str:
    def listed(group: Any) -> str:
        return ", ".join(field.name + {"one": "", "optional": "?", "many": "..."}[field.arity] for field in group)

    schema = op.schema
    attrs, regions = ", ".join(schema.attrs), listed([*schema.regions, *schema.successors])
    parts = [f"({listed(schema.operands)})", attrs and f"{{{attrs}}}", regions and f"[{regions}]"]
    return " ".join(filter(None, parts)) + (f" -> {listed(schema.results)}" if schema.results else "")


def _code(text: str) -> str:
    return f"`{text}`"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
