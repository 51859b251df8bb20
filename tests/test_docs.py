"""The docs' code runs, and their references are those of today's registry."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import comp
from comp.registry import KERNEL, Registry
from comp.testing import run_comp

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def blocks(page, language=r"\w+"):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("topic", ["hooks", "passes", "ops"])
def test_the_reference_is_current(topic, monkeypatch):
    """If not: comp reference TOPIC > docs/reference/TOPIC.md"""
    monkeypatch.setenv("COMP_PLUGINS", ",".join(path.parent.name for path in ROOT.glob("plugins/*/pyproject.toml")))
    assert run_comp("reference", topic) == (DOCS / "reference" / f"{topic}.md").read_text(encoding="utf-8")


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [ROOT / "README.md", *DOCS.rglob("*.md"), *ROOT.glob("examples/**/README.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_every_hook_pass_and_command_is_documented():
    registry = Registry.load()
    assert all(hook.__doc__ for name, hook in vars(comp.hooks.Hooks).items() if name.startswith("comp_"))
    assert all(spec.summary for spec in registry.passes.values())
    manual = (DOCS / "guide/cli.md").read_text(encoding="utf-8")
    assert [
        spec.name for spec in registry.plugins[KERNEL].specs["commands"] if f"`comp {spec.name}" not in manual
    ] == []


def test_the_pipelines_of_the_manual_compile(tmp_path):
    source = (
        "func.func @f(%x: tensor<i32>) -> tensor<i32> { %0 = stablehlo.abs %x : tensor<i32> return %0 : tensor<i32> }"
    )
    for name, text in zip(["my-input", "my-edits", None, None], blocks("extending/pipelines.md", "yaml"), strict=True):
        (tmp_path / "my.yaml").write_text(text)
        assert comp.compile(source, pipeline=name, pipelines=[tmp_path / "my.yaml"])["f"](-3) == 3


def test_the_plugin_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_comp("new-plugin", "my-plugin")
    # What `pip install -e` leaves; test_installs.py uses pip itself.
    record = Path("my-plugin/src/my_plugin-0.1.0.dist-info")
    record.mkdir()
    (record / "METADATA").write_text("Name: my-plugin\nVersion: 0.1.0\n")
    (record / "entry_points.txt").write_text("[comp]\nmy-plugin = comp_my_plugin.plugin\n")
    for block in blocks("extending/plugins.md"):
        if path := re.match(r"(?:#|//) (my-plugin/\S+)\n", block):
            Path(path[1]).write_text(block)
    env = os.environ | {"PYTHONPATH": str(record.parent.resolve())}
    done = subprocess.run([sys.executable, "-m", "pytest", "my-plugin"], env=env, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("my plugin", "cannot name"),
        ("hal-cpu", "is taken"),
        ("mine", "exists"),
        ("NumPy", "taken by an installed package"),
        ("ml-dtypes", "taken by an installed package"),
        ("stablehlo_xla", "the pipeline 'stablehlo-xla-input'"),
    ],
)
def test_new_plugin_refuses_to_overwrite_or_clash(tmp_path, name, message):
    (tmp_path / "mine").mkdir()
    with pytest.raises(comp.Error, match=message):
        run_comp("new-plugin", tmp_path / name)
