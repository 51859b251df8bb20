"""`comp pipelines`, and the option that adds a user's own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from comp.cli.table import print_table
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
