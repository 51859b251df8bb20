import dataclasses
import pickle
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pytest
import typer

import comp
from comp.cli import options as shared
from comp.context import check_options
from comp.driver.job import Job
from comp.hooks import CommandSpec, CompileOptionSpec, TargetSpec, hookimpl
from comp.program.loading import loading_context, loading_options
from comp.registry import Registry
from comp.testing import run_comp


@contextmanager
def quiet_on_request(value, registry):
    yield value != "quiet"


OPTIONS = [
    CompileOptionSpec("fast_path", bool, False, "Hurry."),
    CompileOptionSpec("tidy", bool, True, "Tidy up."),
    CompileOptionSpec("depth", int, None, "How deep."),
    CompileOptionSpec("scale", float, 1.0, "How large."),
    CompileOptionSpec("style", str, "plain", "Which style.", choices=("plain", "bold")),
    CompileOptionSpec("tags", str, (), "A tag.", check=lambda tags, _: tuple(sorted(tags)), parse=list, flag="--tag"),
    CompileOptionSpec("role", str, None, "Who this is.", at_load=True, supervise=quiet_on_request),
]
DEFAULTS = {spec.name: spec.default for spec in OPTIONS}


@shared.with_job
def show(job: Job, levels: Annotated[int, typer.Option("--depth")] = 0):
    print(levels, {name: value for name, value in job.context.settings.options.items() if value != DEFAULTS[name]})


@pytest.fixture
def registry(tmp_path, monkeypatch):
    (tmp_path / "empty.yaml").write_text("pipelines: {empty: {steps: []}}")
    plugin = SimpleNamespace(
        comp_compile_options=hookimpl(lambda: OPTIONS),
        comp_pipelines=hookimpl(lambda: [tmp_path / "empty.yaml"]),
        comp_targets=hookimpl(lambda: [TargetSpec("settings", "", "empty", lambda _, context: context.settings)]),
        comp_commands=hookimpl(lambda: [CommandSpec("show", "", show)]),
    )
    registry = Registry({"test": plugin})
    monkeypatch.setattr("comp.registry._load_once", lambda _: registry)
    return registry


def settings_of(**options):
    return comp.compile("module {}", "settings", **options)


def test_an_option_is_a_keyword_of_compile(registry):
    assert settings_of().options == DEFAULTS
    settings = settings_of(depth=np.int64(3), scale=2, tags={"b", "a"}, style="bold")
    assert repr((settings.depth, settings.scale, settings.tags, settings.style)) == "(3, 2.0, ('a', 'b'), 'bold')"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fastpath": True}, "unknown option 'fastpath'\nhint: did you mean 'fast_path'"),
        ({"param": {}}, "did you mean 'params'"),
        ({"fast_path": "no"}, "'fast_path' must be True or False, got 'no'"),
        ({"depth": 2.5}, "'depth' must be an integer"),
        ({"depth": True}, "'depth' must be an integer"),
        ({"style": "loud"}, "'style' must be one of plain, bold, got 'loud'"),
    ],
)
def test_a_bad_option_is_refused(registry, options, message):
    with pytest.raises(comp.Error, match=message):
        settings_of(**options)


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("", "0 {}\n"),
        ("--fast-path --no-tidy --scale 0", "0 {'fast_path': True, 'tidy': False, 'scale': 0.0}\n"),
        ("--tag b --tag a --role loud", "0 {'tags': ('a', 'b'), 'role': 'loud'}\n"),
        ("--depth 4", "4 {}\n"),  # The command's own flag wins.
        ("--role quiet", ""),
    ],
)
def test_an_option_is_a_flag(registry, flags, shown):
    assert run_comp("show", *flags.split()) == shown


def test_only_options_for_loading_apply_to_a_saved_program(registry):
    assert loading_options(loading_context({"role": "reader"})) == {"role": "reader"}
    with pytest.raises(comp.Error, match="already compiled, so the option 'depth' cannot apply"):
        comp.load("model.comp", depth=2)


@pytest.mark.parametrize(
    "fields", [{"name": "target"}, {"name": "my-option"}, {"name": "lambda"}, {"flag": "--timing"}, {"kind": list}]
)
def test_an_option_that_could_not_be_given_is_its_plugins_problem(fields):
    declare = hookimpl(lambda: [dataclasses.replace(OPTIONS[0], **fields)])
    (problem,) = Registry({"bad": SimpleNamespace(comp_compile_options=declare)}).problems
    assert "compile option" in problem


def test_the_released_spellings_of_settings():
    settings = comp.Settings("vmla", "host", None, {"w": 1}, True, channel="mpi")
    assert (settings.cpu, settings.shapes, settings.params, settings.donate) == ("host", None, {"w": 1}, True)
    assert dataclasses.replace(settings, cpu=None).options == {**settings.options, "cpu": None}
    assert pickle.loads(pickle.dumps(settings)) == settings
    assert (comp.Settings().cpu, comp.Settings().donate) == (None, False)
    assert check_options({"cpu": None, "channel": None}, Registry()) == {}  # Their plugins are absent.
