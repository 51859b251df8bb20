"""The kinds of contract in `.importlinter`, which read each package's requirements and the page of public modules."""

import re
import tomllib
from pathlib import Path

from importlinter import Contract, ContractCheck, output

ROOT = Path(__file__).parents[1]
PAGE = "docs/extending/modules.md"


def package_of(module):
    return module.partition(".")[0]


def public_modules():
    """The names in the first column of the page's tables."""
    cells = re.findall(r"^\| (`.*?) \|", (ROOT / PAGE).read_text(encoding="utf-8"), re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(.*?)`", cell)}


def is_public(module, public):
    parts = module.split(".")
    return module in public or any(".".join([*parts[:n], "*"]) in public for n in range(1, len(parts) + 1))


def allowed_packages(package, extras=True):
    """The package, and those that installing it brings."""
    folder = "core" if package == "comp" else f"plugins/{package.removeprefix('comp_')}"
    project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *(project.get("optional-dependencies", {}).values() if extras else ())]
    names = [re.split("[=[]", name)[0] for group in groups for name in group if name.startswith("comp-")]
    required = ["comp" if name == "comp-core" else name.replace("-", "_") for name in names]
    return {package}.union(*(allowed_packages(other, extras=False) for other in required))


class _BetweenPackages(Contract):
    """Judges each import that leaves its package."""

    def check(self, graph, verbose):
        imports = [
            (importer, imported)
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if package_of(importer) != package_of(imported)
        ]
        problems = list(self.problems(imports))
        return ContractCheck(kept=not problems, metadata={"problems": problems})

    def render_broken_contract(self, check):
        for problem in check.metadata["problems"]:
            output.print_error(problem)


class RequiredPackages(_BetweenPackages):
    def problems(self, imports):
        allowed = {package: allowed_packages(package) for package in {package_of(module) for module, _ in imports}}
        for importer, imported in imports:
            if package_of(imported) not in allowed[package_of(importer)]:
                yield f"{importer} imports {imported}, whose package it does not require"


class PublicModules(_BetweenPackages):
    def problems(self, imports):
        public = public_modules()
        for importer, imported in imports:
            if not is_public(imported, public):
                yield f"{importer} imports {imported}, which {PAGE} does not name"
