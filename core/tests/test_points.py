from types import SimpleNamespace

import pytest

import comp
from comp.hooks import Option, PassSpec, hookimpl
from comp.registry import Registry

BASE = """\
pipelines:
  inner: {steps: [a, {point: middle}, b, {point: end}]}
  outer: {steps: [{pipeline: inner}, a]}
  pair: {steps: [x, y]}
"""
PASSES = [PassSpec(name, "", None, options=(Option("depth", 1),)) for name in ("a", "b", "x", "y", "point")]
PASSES.append(PassSpec("late", "", None, after=("b",)))


@pytest.fixture
def plugins(tmp_path):
    def registry_of(**texts):
        modules = {}
        for name, text in {"base": BASE, **texts}.items():
            (path := tmp_path / f"{name}.yaml").write_text(text)
            modules[name] = SimpleNamespace(comp_pipelines=hookimpl(lambda path=path: [path]))
        modules["base"].comp_passes = hookimpl(lambda: PASSES)
        return Registry(modules)

    return registry_of


@pytest.fixture
def with_file(tmp_path):
    def catalog_of(registry, text):
        (tmp_path / "my.yaml").write_text(text)
        return registry.catalog.with_files([tmp_path / "my.yaml"])

    return catalog_of


def spelt(pipeline):
    return " ".join(map(str, pipeline.steps))


def test_an_empty_point_runs_nothing(plugins):
    assert spelt(plugins().catalog["outer"]) == "a b a"


def test_plugins_fill_a_point_in_order_and_then_the_user(plugins, with_file):
    registry = plugins(one="points: {middle: [{x: {depth: 2}}], end: late}", two="points: {middle: [{pipeline: pair}]}")
    pipeline = with_file(registry, "points: {middle: [cse]}")["outer"]
    assert spelt(pipeline) == "a x{depth=2} x y cse b late a"
    assert [step.added_by for step in pipeline.steps[:4]] == [None, "one", "two", "two"]
    assert pipeline.steps[4].added_by.endswith("my.yaml")
    assert spelt(registry.catalog["outer"]) == "a x{depth=2} x y b late a"


@pytest.mark.parametrize(
    ("edit", "steps"),
    [
        ("{drop: x}", "a y b a"),
        ("{drop: middle}", "a b a"),
        ("{before: middle, insert: cse}", "a cse x y b a"),
        ("{after: middle, insert: cse}", "a x y cse b a"),
        ("{after: end, insert: cse}", "a x y b cse a"),
        ("{set: middle, options: {depth: 3}}", "a x{depth=3} y{depth=3} b a"),
    ],
)
def test_a_user_edits_what_was_added(plugins, with_file, edit, steps):
    text = f"pipelines: {{inner: {{steps: [{{pipeline: inner, edits: [{edit}]}}]}}}}"
    assert spelt(with_file(plugins(one="points: {middle: [x, y]}"), text)["outer"]) == steps


def test_a_point_stays_open_in_a_pipeline_that_the_user_has_wrapped(plugins, with_file):
    text = "points: {end: [x]}\npipelines: {inner: {steps: [{pipeline: inner}, y]}}"
    assert spelt(with_file(plugins(), text)["outer"]) == "a b x y a"


FAULTS = [
    ("{midle: [x]}", "unknown point 'midle'(.|\n)*'middle'"),
    ("{middle: [zz]}", "unknown pass 'zz'"),
    ("{middle: [{x: {depth: deep}}]}", "must be an integer"),
    ("{middle: [late]}", "'late' must run after 'b'"),
    ("{middle: [{pipeline: outer}]}", "cycle: inner -> outer -> inner"),
    ("{middle: [{point: middle}]}", "cannot hold a point"),
    ("[middle]", "'points' must be a mapping"),
]


@pytest.mark.parametrize(("points", "message"), FAULTS)
def test_a_plugins_faulty_steps_harm_no_pipeline(plugins, points, message):
    registry = plugins(bad=f"points: {points}", good="points: {middle: [y]}")
    with pytest.warns(UserWarning, match=f"the plugin 'bad' .*{message}"):
        assert spelt(registry.catalog["outer"]) == "a y b a"


@pytest.mark.parametrize(("points", "message"), FAULTS)
def test_a_users_faulty_steps_are_refused(plugins, with_file, points, message):
    with pytest.raises(comp.Error, match=message) as caught:
        with_file(plugins(), f"points: {points}")
    assert "my.yaml:1:" in str(caught.value)


def test_a_pass_may_be_called_point(plugins, with_file):
    catalog = with_file(plugins(), "pipelines: {mine: {steps: [point, {point: {depth: 2}}]}}")
    assert spelt(catalog["mine"]) == "point point{depth=2}"
