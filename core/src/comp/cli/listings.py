"""The commands that say what is installed. They import no pass and no NumPy."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from comp.pipelines.steps import spell_option
from comp.registry import Plugin, default_registry

LOCAL_PIPELINES = Path("pipelines.yaml")

PipelineFiles = Annotated[
    list[Path] | None,
    typer.Option("--pipelines", metavar="FILE", help="A YAML file of pipelines, beside ./pipelines.yaml."),
]
_SHOWN_NAMES = 8


def pipeline_files(given: Sequence[Path] | None) -> list[Path]:
    return [LOCAL_PIPELINES, *(given or ())] if LOCAL_PIPELINES.is_file() else list(given or ())


def print_table(rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> None:
    """Columns of text; those in `right` are aligned right."""
    rows, right = list(rows), set(right)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[i]) if i in right else cell.ljust(widths[i]) for i, cell in enumerate(row))
        print("  ".join(cells).rstrip())


def plugins() -> None:
    with warnings.catch_warnings(action="ignore"):  # The list itself says what is wrong.
        registry = default_registry()
        definitions = registry.catalog.definitions.values()
    for plugin in registry.plugins.values():
        print(f"{plugin.name} {plugin.version}".rstrip())
        for problem in plugin.problems:
            print(f"  PROBLEM: it {problem}")
        pipeline_names = [definition.name for definition in definitions if definition.origin == plugin.name]
        for table, names in (_contributions(plugin) | {"pipelines": pipeline_names}).items():
            if names:
                rest = f", and {len(names) - _SHOWN_NAMES} more" if len(names) > _SHOWN_NAMES else ""
                print(f"  {table.replace('_', ' ')}: {', '.join(names[:_SHOWN_NAMES])}{rest}")


def _contributions(plugin: Plugin) -> dict[str, list[str]]:
    return {
        table: list(dict.fromkeys(spec.conversion if table == "patterns" else spec.name for spec in specs))
        for table, specs in sorted(plugin.specs.items())
        if table != "pipelines"
    }


def pipelines(
    name: Annotated[str | None, typer.Argument(help="Show this one's steps, and where each came from.")] = None,
    files: PipelineFiles = None,
) -> None:
    catalog = default_registry().catalog.with_files(pipeline_files(files))
    if name is None:
        print_table((d.name, d.origin, d.description) for d in catalog.definitions.values())
        return
    pipeline = catalog[name]
    print(f"{name}: {pipeline.description}".rstrip(": "))
    rows = [
        (str(number), str(step), " > ".join([name, *(node.value for node in step.via)]), _short(step.node.place))
        for number, step in enumerate(pipeline.steps, 1)
    ]
    print_table(rows, right=[0])


def _short(place: str) -> str:
    return str(Path(*Path(place).parts[-2:]))


def passes() -> None:
    rows = []
    for name, spec in sorted(default_registry().passes.items()):
        rows.append((name, spec.summary))
        rows += [(f"  {option.name}={spell_option(option.default)}", f"  {option.summary}") for option in spec.options]
    print_table(rows)
