"""The bundle, its parts and the import contracts say the same things."""

import configparser
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

import comp

ROOT = Path(__file__).parents[1]
PLUGINS = sorted(path.parents[2].name for path in ROOT.glob("plugins/*/src/comp_*/plugin.py"))
BUNDLE = tomllib.loads((ROOT / "pyproject.toml").read_text())
PARTS = {
    folder: tomllib.loads((ROOT / folder / "pyproject.toml").read_text())
    for folder in ("core", *(f"plugins/{name}" for name in PLUGINS))
}


def requires(name):
    return set(getattr(import_module(f"comp_{name}.plugin"), "REQUIRES", ()))


def entry_points(project):
    groups = {"scripts": project.get("scripts", {}), **project.get("entry-points", {})}
    return {(group, *entry) for group, entries in groups.items() for entry in entries.items()}


def test_the_bundle_is_the_sum_of_its_parts():
    project, projects = BUNDLE["project"], [part["project"] for part in PARTS.values()]
    assert {each["version"] for each in (project, *projects)} == {comp.__version__}
    assert entry_points(project) == set().union(*map(entry_points, projects))
    assert BUNDLE["tool"]["setuptools"]["packages"]["find"]["where"] == [f"{folder}/src" for folder in PARTS]
    needed = {name for each in projects for name in each["dependencies"] if not name.startswith("comp-")}
    optional = {name for extra in project["optional-dependencies"].values() for name in extra}
    assert set(project["dependencies"]) <= needed <= {*project["dependencies"], *optional}


def test_each_cython_module_is_built_by_its_part_and_alike_by_the_bundle():
    extensions = [
        extension | {"sources": [f"{folder}/{source}" for source in extension["sources"]]}
        for folder, part in PARTS.items()
        for extension in part["tool"]["setuptools"].get("ext-modules", ())
    ]
    assert BUNDLE["tool"]["setuptools"]["ext-modules"] == extensions
    for part in (BUNDLE, *PARTS.values()):
        assert ("ext-modules" in part["tool"]["setuptools"]) == ("Cython>=3.1" in part["build-system"]["requires"])
    sources = {str(path.relative_to(ROOT)) for path in ROOT.glob("plugins/*/src/comp_*/**/*.pyx")}
    assert {source for extension in extensions for source in extension["sources"]} == sources


def test_the_parts_ship_the_same_kinds_of_data_file():
    data = BUNDLE["tool"]["setuptools"]["package-data"]
    assert all(part["tool"]["setuptools"]["package-data"] == data for part in PARTS.values())
    files = [path for folder in PARTS for path in ROOT.glob(f"{folder}/src/comp*/**/*") if path.is_file()]
    code = ("*.py", "*.pyc", "*.pyx", "*.c", "*.so", "*.egg-info/*")
    assert [path for path in files if not any(map(path.match, (*code, *data["*"])))] == []


@pytest.mark.parametrize("name", PLUGINS)
def test_a_plugin_depends_on_what_it_requires_and_is_linted(name):
    project = PARTS[f"plugins/{name}"]["project"]
    assert project["entry-points"]["comp"] == {name: f"comp_{name}.plugin"}
    own = {requirement for requirement in project["dependencies"] if requirement.startswith("comp-")}
    assert own == {f"comp-{other.replace('_', '-')}=={comp.__version__}" for other in ("core", *requires(name))}
    contracts = configparser.ConfigParser()
    contracts.read(ROOT / ".importlinter")
    assert f"comp_{name}" in contracts["importlinter"]["root_packages"].split()
