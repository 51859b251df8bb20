from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import comp
from comp.hooks import DialectSpec, HookSpec, PassSpec, hookimpl
from comp.registry import Registry
from comp.testing import run_comp


def plugin(**results):
    hooks = {name: hookimpl(lambda result=result: result()) for name, result in results.items()}
    return SimpleNamespace(**hooks)


def with_pass(name):
    return plugin(comp_passes=lambda: [PassSpec(name, "", print)])


@pytest.mark.parametrize(
    ("broken", "problem"),
    [
        (plugin(comp_passes=lambda: 1 / 0), "failed to load: ZeroDivisionError"),
        (plugin(comp_passes=lambda: ["cse"]), "comp_passes must return a list of PassSpec"),
        (plugin(comp_pases=list), "there is no hook comp_pases"),
        (SimpleNamespace(comp_passes=hookimpl(lambda context: [])), "failed to load: PluginValidationError"),
        (SimpleNamespace(HOOK_VERSION=2, **vars(with_pass("new"))), "hook version 2, but this is version 1"),
        (with_pass("cse"), "claims the pass 'cse', which the plugin 'core' has"),
    ],
)
def test_a_broken_plugin_is_named_and_the_others_work(broken, problem):
    registry = Registry({"before": with_pass("a"), "broken": broken, "after": with_pass("b")})
    (reported,) = registry.problems
    assert reported.startswith("the plugin 'broken' ")
    assert problem in reported
    assert registry.passes.keys() - Registry().passes.keys() == {"a", "b"}
    assert registry.passes["cse"] == Registry().passes["cse"]


def test_bad_and_clashing_pipelines_are_laid_to_their_plugins(tmp_path):
    (tmp_path / "good.yaml").write_text("pipelines: {tidy: {steps: [cse]}}")
    (tmp_path / "bad.yaml").write_text("pipelines: [")
    files = {"first": "good.yaml", "second": "good.yaml", "third": "bad.yaml"}
    registry = Registry({name: plugin(comp_pipelines=lambda f=f: [tmp_path / f]) for name, f in files.items()})
    with pytest.warns(UserWarning, match="'second'|'third'"):
        assert [step.name for step in registry.catalog["tidy"].steps] == ["cse"]
    clash, unreadable = registry.problems
    assert clash == "the plugin 'second' claims the pipeline 'tidy', which the plugin 'first' has"
    assert "'third' has pipelines that cannot be read" in unreadable


def test_code_is_imported_on_first_use_and_its_failure_is_an_error():
    registry = Registry({"lazy": plugin(comp_dialects=lambda: [DialectSpec("gone", "no_such_module:gone")])})
    assert not registry.problems
    with pytest.raises(comp.Error, match="no_such_module:gone, failed to load"):
        registry.dialect("gone")


def test_a_missing_target_says_what_to_install():
    with pytest.raises(comp.Error, match="install comp-hal-cpu"):
        comp.compile("module {}", "cpu", registry=Registry())


@dataclass(frozen=True)
class Flavour:
    """How it tastes."""

    name: str
    sweet: bool = False


def owner(name="comp_flavours", returns=Flavour):
    return plugin(
        comp_hooks=lambda: [HookSpec(name, "Flavours of ice.", returns)], comp_flavours=lambda: [Flavour("lemon")]
    )


def with_flavours(*flavours):
    return plugin(comp_flavours=lambda: flavours)


def test_a_plugins_hook_is_implemented_by_those_before_and_after_it(monkeypatch):
    registry = Registry({"early": with_flavours(Flavour("mint")), "ice": owner()})
    registry.add("late", with_flavours(Flavour("fig", True)))
    assert (registry.problems, list(registry.specs(Flavour))) == ([], ["mint", "lemon", "fig"])
    monkeypatch.setattr("comp.cli.reference.default_registry", lambda: registry)
    page = run_comp("reference", "hooks")
    assert "## `comp_flavours() -> list[Flavour]`\n\nOf the plugin `ice`. Flavours of ice." in page
    assert "    sweet: bool = False,\n)\n```\n\nHow it tastes." in page


@pytest.mark.parametrize(
    ("broken", "problem"),
    [
        (with_flavours("mint"), "comp_flavours must return a list of Flavour"),
        (with_flavours(Flavour("lemon", True)), "claims the flavour 'lemon', which the plugin 'ice' has"),
        (plugin(comp_flavors=list), "did you mean 'comp_flavours'"),
        (SimpleNamespace(comp_flavours=hookimpl(lambda machine: [])), "must provide argument 'machine'"),
        (owner("comp_passes"), "needs a new name"),
        (owner("tastes"), "needs a new name that starts with comp_"),
        (owner("comp_tastes"), "a dataclass of its own"),
        (owner("comp_tastes", str), "with a field `name`"),
    ],
)
def test_a_plugins_hook_is_checked_at_registration(broken, problem):
    registry = Registry({"ice": owner(), "broken": broken})
    (reported,) = registry.problems
    assert reported.startswith("the plugin 'broken' ")
    assert problem in reported
    assert registry.specs(Flavour) == {"lemon": Flavour("lemon")}


def test_an_optional_implementation_needs_no_owner():
    optional = with_pass("a")
    optional.comp_flavours = hookimpl(lambda: [Flavour("mint")], optionalhook=True)
    registry = Registry({"optional": optional})
    assert (registry.problems, registry.specs(Flavour), "a" in registry.passes) == ([], {}, True)
