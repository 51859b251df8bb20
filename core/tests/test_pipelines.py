import re
from types import SimpleNamespace

import pytest

import comp
from comp.hooks import Option, PassSpec, TargetSpec, hookimpl
from comp.pipelines import parse_passes
from comp.pipelines.manager import run_steps
from comp.pipelines.route import choose_route
from comp.registry import Registry

BASE = """\
pipelines:
  inner: {steps: [a, b]}
  base: {reads: [x], gives: high, steps: [{pipeline: inner}, c, a]}
  lowered: {reads: [x], gives: low, steps: [{pipeline: base}, late]}
  other: {reads: [y], gives: low, steps: []}
  fast: {takes: [low], steps: [c]}
  plain: {takes: [high], steps: [b]}
  needs-absent-plugin: {reads: [x], gives: elsewhere, steps: [absent]}
"""
OPTIONS = (Option("max-depth", 1), Option("loud", False), Option("names", ()), Option("scale", 1.0))


def note(op, context, **options):
    context.notes.setdefault("ran", []).append(options)


@pytest.fixture
def registry(tmp_path):
    (tmp_path / "base.yaml").write_text(BASE)
    passes = [PassSpec("a", "", note, options=OPTIONS), PassSpec("b", "", note), PassSpec("c", "", note)]
    passes += [PassSpec("late", "", note, after=("c",)), PassSpec("idle", "", note, removes=("builtin",))]
    plugin = SimpleNamespace(
        comp_passes=hookimpl(lambda: passes),
        comp_pipelines=hookimpl(lambda: [tmp_path / "base.yaml"]),
        comp_targets=hookimpl(lambda: [TargetSpec(name, "", name, None) for name in ("fast", "plain")]),
    )
    return Registry({"test": plugin})


@pytest.fixture
def catalog(registry, tmp_path):
    def with_text(text):
        (tmp_path / "my.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return registry.catalog.with_files([tmp_path / "my.yaml"])

    return with_text


def spelt(pipeline):
    return " ".join(map(str, pipeline.steps))


def edited(edit):
    return f"pipelines:\n  mine:\n    steps:\n      - pipeline: lowered\n        edits:\n          - {edit}\n"


def listed(step):
    return f"pipelines:\n  mine:\n    steps:\n      - {step}\n"


@pytest.mark.parametrize(
    ("edit", "steps"),
    [
        ("{before: b, insert: [cse, inline]}", "a cse inline b c a late"),
        ("{after: a, insert: cse}", "a cse b c a cse late"),
        ("{after: inner, insert: [cse]}", "a b cse c a late"),
        ("{replace: inner, with: [{pipeline: plain}]}", "b c a late"),
        ("{drop: a}", "b c late"),
        ("{drop: a, occurrence: 2}", "a b c late"),
        ("{set: a, occurrence: first, options: {loud: yes, names: [p, q]}}", "a{loud=true names=p,q} b c a late"),
    ],
)
def test_edits(catalog, edit, steps):
    pipelines = catalog(edited(edit))
    assert spelt(pipelines["mine"]) == steps
    assert spelt(pipelines["lowered"]) == "a b c a late"


def test_a_users_pipeline_can_take_a_plugins_name_and_include_it(catalog):
    pipelines = catalog("pipelines: {inner: {steps: [{pipeline: inner, edits: [{drop: b}]}, cse]}}")
    assert spelt(pipelines["lowered"]) == "a cse c a late"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (listed("canonicalise"), 4, "unknown pass 'canonicalise'.*did you mean 'canonicalize'"),
        (listed("a:\n          max-dept: 2"), 5, "unknown option 'max-dept' of the pass 'a'.*'max-depth'"),
        (listed("a: {max-depth: many}"), 4, "must be an integer, got 'many'"),
        (listed("canonicalize: {max-iterations: 0}"), 4, "must be at least 1, got 0"),
        (listed("a:\n        max-depth: 2"), 4, "a step names one pass"),
        (listed("pipeline: lowerd"), 4, "unknown pipeline 'lowerd'.*'lowered'"),
        (listed("pipeline: two") + "  two: {steps: [{pipeline: mine}]}", 5, "cycle: mine -> two -> mine"),
        (listed("late\n      - c"), 4, "'late' must run after 'c'.*my.yaml:5:9: note"),
        (edited("{drop: inlin}"), 6, "unknown step 'inlin'"),
        (edited("{before: a}"), 6, "needs the key 'insert'"),
        (edited("{drop: a, occurrence: 3}"), 6, "from 1 to 2"),
        ("pipelines:\n  mine:\n    step: []", 3, "unknown key 'step'.*'steps'"),
        ("pipelines:\n  mine: {steps: []}\n  mine: {steps: []}", 3, "given twice"),
        ("pipelines:\n\tmine: {}", 2, "not valid YAML.*spaces, not tabs"),
        ("# größe\n# größe\n# größe\npipelines: {mine: {steps: [zz]}}\n\n\n", 4, "unknown pass 'zz'"),
        ("pipelines:\xa0\n  mine:\n    steps: []", 2, "no-break space"),
        ("", 1, "must be a mapping, got nothing"),
        ("pipelines: &a [*a]", 1, "names no finished anchor"),
        ("[" * 500 + "]" * 500, 1, "nested more than 40 deep"),
        ("a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(99)), 1, "100,000 nodes"),
        (
            "pipelines: {p0: {steps: [a]}, mine: {steps: [{pipeline: p30}]}, "
            + ", ".join(f"p{i + 1}: {{steps: [{{pipeline: p{i}}}, {{pipeline: p{i}}}]}}" for i in range(30))
            + "}",
            1,
            "more than 10,000 steps",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_pipeline_is_refused_at_its_line(catalog, text, line, message):
    with pytest.raises(comp.Error) as caught:
        catalog(text)["mine"]
    assert re.search(message, str(caught.value), re.DOTALL)
    assert caught.value.loc.line == line


def test_yaml_as_windows_saves_it(catalog):
    text = listed("a: {max-depth: 3}  # größe\n      - b").replace("\n", "\r\n").rstrip()
    assert spelt(catalog(text.encode("utf-8-sig"))["mine"]) == "a{max-depth=3} b"


def test_options_reach_a_pass_with_their_types_and_defaults(registry):
    context = comp.Context(registry)
    run_steps(comp.Module.empty(), parse_passes("a{max-depth=4 loud scale=1e3}, b", registry), context)
    assert context.notes["ran"] == [{"max_depth": 4, "loud": True, "names": (), "scale": 1000.0}, {}]


def test_verify_each_checks_what_a_pass_claims_to_remove(registry):
    with pytest.raises(comp.Error, match="the pass 'idle' did not remove: builtin.module"):
        run_steps(comp.Module.empty(), parse_passes("idle", registry), comp.Context(registry), verify_each=True)


@pytest.mark.parametrize(
    ("dialects", "target", "pipeline", "target_pipeline", "outcome"),
    [
        ("x", "fast", None, None, "a b c a late c"),
        ("x", "plain", None, None, "a b c a b"),
        ("y", "fast", None, None, "c"),
        ("z", "plain", None, None, "a b c a b"),
        ("x", None, None, "my-plain", "a b c a b cse"),
        ("x", "fast", "base", None, "'base' gives high, but 'fast' takes low\nhint: use the input pipeline 'lowered'"),
        ("x", "plain", "mine", None, "'mine' gives low, but 'plain' takes high\nhint: use the input pipeline 'base'"),
        ("x", "fast", "other", None, "'other' does not read x"),
        ("y", "plain", None, None, "from y to 'plain'\nhint: use the input pipeline 'other' with the target 'fast'"),
        ("x", "fast", "fast", None, "'fast' is a target's pipeline"),
        ("x", "fast", None, "my-plain", "is for the target 'plain', not 'fast'"),
        ("x", "fast", "mine", None, "'late' must run after 'c'"),
    ],
)
def test_routes(catalog, dialects, target, pipeline, target_pipeline, outcome):
    pipelines = catalog(edited("{drop: c}") + "  my-plain: {steps: [{pipeline: plain}, cse]}")
    try:
        assert spelt(choose_route(pipelines, {dialects}, target, pipeline, target_pipeline)) == outcome
    except comp.Error as error:
        assert "'" in outcome
        assert outcome in str(error)


def test_a_program_in_none_of_the_read_dialects_takes_the_most_general_pipeline(catalog):
    pipelines = catalog("pipelines: {wide: {reads: [v, w], gives: low, steps: [b]}}")
    assert [step.name for step in choose_route(pipelines, {"func"}, "fast", None, None).steps] == ["b", "c"]


def test_a_pass_that_lacks_what_it_needs_is_not_run():
    def grow(op, context):
        op.body.entry.insert(op.clone({}))

    specs = [PassSpec("liar", "", grow, needs=("scf",))]
    specs.append(PassSpec("wanted", "", note, needs=("scf", "builtin.module")))
    registry = Registry({"test": SimpleNamespace(comp_passes=hookimpl(lambda: specs))})
    module, context = comp.parse("module {}", registry=registry), comp.Context(registry)
    run_steps(module, parse_passes("liar,wanted", registry), context)
    assert context.notes["ran"] == [{}] and not module.body.entry.ops
    with pytest.raises(comp.Error, match="'liar' changed a module with none of what it needs: scf"):
        run_steps(module, parse_passes("liar", registry), context, verify_each=True)
