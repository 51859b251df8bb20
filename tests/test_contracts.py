"""The import contracts can fail, and what they call public exists."""

import ast
from importlib.util import find_spec

import pytest

pytest.importorskip("importlinter")

from tests.contracts import ROOT, PublicModules, RequiredPackages, is_public, public_modules


def problems(contract, importer, imported):
    return list(contract("name", {}, {}).problems([(importer, imported)]))


@pytest.mark.parametrize(
    ("contract", "importer", "allowed", "refused"),
    [
        (RequiredPackages, "comp.rewrite", "comp.ir", "comp_std.func"),
        (RequiredPackages, "comp_codegen.job", "comp_std.func", "comp_llvm"),
        (RequiredPackages, "comp_stablehlo.to_linalg", "comp_affine.index", "comp_hal.ops"),
        (PublicModules, "comp_hal_cpu.passes", "comp_llvm", "comp_llvm.objects"),
        (PublicModules, "comp_std.func", "comp.ir.fields", "comp.pipelines.catalog"),
    ],
)
def test_a_contract_refuses(contract, importer, allowed, refused):
    assert problems(contract, importer, allowed) == []
    assert len(problems(contract, importer, refused)) == 1


def test_the_public_modules_exist():
    assert [name for name in public_modules() if find_spec(name.removesuffix(".*")) is None] == []


@pytest.mark.parametrize("folder", sorted(ROOT.glob("examples/plugins/*/comp_*")), ids=lambda folder: folder.name)
def test_an_example_imports_only_public_modules(folder):
    nodes = [node for file in folder.glob("*.py") for node in ast.walk(ast.parse(file.read_text()))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("comp")]
    foreign, public = [node for node in imports if not node.module.startswith(folder.name)], public_modules()
    for module, name in ((node.module, alias.name) for node in foreign for alias in node.names):
        assert is_public(module, public) or is_public(f"{module}.{name}", public), f"{module}.{name}"
