"""`comp pipelines`, and the option that adds a user's own."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from comp.cli.table import print_table
from comp.pipelines import Step
from comp.pipelines.definitions import Addition
from comp.registry import default_registry

LOCAL_PIPELINES = Path("pipelines.yaml")

PipelineFiles = Annotated[
    list[Path] | None,
    typer.Option("--pipelines", metavar="FILE", help="A YAML file of pipelines, beside ./pipelines.yaml."),
]


def pipeline_files(given: Sequence[Path] | None) -> list[Path]:
    return [LOCAL_PIPELINES, *(given or ())] if LOCAL_PIPELINES.is_file() else list(given or ())


def pipelines(
    name: Annotated[str | None, typer.Argument(help="Show this one's steps, and where each came from.")] = None,
    files: PipelineFiles = None,
) -> None:
    catalog = default_registry().catalog.with_files(pipeline_files(files))
    if name is None:
        print_table((d.name, d.origin, d.description) for d in catalog.definitions.values())
        if catalog.additions:
            print()
            print_table([("point", "added by", "steps"), *map(_addition_row, catalog.additions)])
        return
    pipeline = catalog[name]
    print(f"{name}: {pipeline.description}".rstrip(": "))
    rows, numbers = [], count(1)
    for entry in pipeline.entries:
        what = (str(next(numbers)), str(entry)) if isinstance(entry, Step) else ("", f"(point {entry.name})")
        place = _short(entry.node.place) + (f", added by {entry.added_by}" if entry.added_by else "")
        rows.append((*what, " > ".join([name, *(node.value for node in entry.via)]), place))
    print_table(rows, right=[0])


def _addition_row(addition: Addition) -> tuple[str, str, str]:
    return addition.point.value, addition.origin, ", ".join(addition.names)


def _short(place: str) -> str:
    return str(Path(*Path(place).parts[-2:]))
