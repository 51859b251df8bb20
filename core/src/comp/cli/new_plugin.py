"""`comp new-plugin`"""

import re
import shlex
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from comp.cli.pipelines import pipeline_files
from comp.errors import Error
from comp.files import reporting, write_text
from comp.hooks import HOOK_VERSION
from comp.registry import default_registry

# Where each template goes.
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "__init__.py": "src/$package/__init__.py",
    "plugin.py": "src/$package/plugin.py",
    "passes.py": "src/$package/passes.py",
    "pipelines.yaml": "src/$package/pipelines.yaml",
    "negations.mlir": "tests/negations.mlir",
    "test_pipeline.py": "tests/test_pipeline.py",
}


def new_plugin(
    folder: Annotated[Path, typer.Argument(metavar="NAME", help="The plugin's name, and its folder.")],
) -> None:
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise Error(f"'{name}' cannot name a plugin", hint="use ASCII letters, digits and hyphens, as in my-plugin")
    package = "comp_" + _normal(name).removeprefix("comp-").replace("-", "_")
    if holder := _holder(name, package):
        raise Error(f"the name '{name}' is taken by {holder}", hint="choose another")
    names = {"name": name, "package": package, "hook_version": HOOK_VERSION}
    with reporting("create", folder):
        folder.mkdir(parents=True)
        for template, destination in _FILES.items():
            path = folder / Template(destination).substitute(names)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = (Path(__file__).parents[1] / "scaffold" / f"{template}.template").read_text(encoding="utf-8")
            write_text(path, Template(text).substitute(names))
    place = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    print(f"Wrote {folder}. Next:\n  pip install {place}\n  pytest {place}\n  comp pipelines {name}-input")


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _holder(name: str, package: str) -> str | None:
    """What installing the plugin would replace, or what would take one of its names first."""
    registry, slug = default_registry(), _normal(name)
    pipelines = registry.catalog.with_files(pipeline_files(None)).definitions
    short = slug.removeprefix("comp-")
    claims = {
        "plugin": ({short}, [*registry.plugins, "comp", "compiler"]),
        "pipeline": ({short, f"{slug}-input"}, list(pipelines)),
        "pass": ({f"{slug}-simplify"}, list(registry.passes)),
    }
    for kind, (wanted, taken) in claims.items():
        if other := next((other for other in taken if _normal(other) in wanted), None):
            return f"the {kind} '{other}'"
    if any(distributions(name=name)):
        return "an installed package, which pip would replace"
    return f"the installed module {package}" if find_spec(package) else None
