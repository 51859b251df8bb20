"""`comp new-plugin`"""

import re
import shlex
from pathlib import Path
from string import Template
from typing import Annotated

import typer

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
    slug = name.lower().replace("_", "-")
    registry = default_registry()
    taken = {"comp", "compiler", *registry.plugins, *registry.catalog.definitions}
    if slug.removeprefix("comp-") in {other.replace("_", "-") for other in taken}:
        raise Error(f"the name '{name}' is taken by an installed plugin or pipeline")
    package = "comp_" + slug.removeprefix("comp-").replace("-", "_")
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
