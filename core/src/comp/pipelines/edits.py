"""Changes to an included pipeline. Each names a pass, a point or an inner pipeline, and applies wherever that occurs.

- {before: inline, insert: [cse]}
- {after: inline, insert: [cse]}
- {replace: inline, with: [my-inline]}
- {drop: cse, occurrence: 2}
- {set: canonicalize, options: {max-iterations: 2}}
"""

from __future__ import annotations

from collections.abc import Callable

from comp.errors import unknown
from comp.pipelines.document import Node
from comp.pipelines.limits import MAX_PIPELINE_STEPS
from comp.pipelines.steps import Entry, Step

# Each verb, and the key that goes with it.
_VERBS = {"before": "insert", "after": "insert", "replace": "with", "drop": None, "set": "options"}


def apply_edit(steps: list[Entry], edit: Node, expand: Callable[[Node], list[Entry]]) -> list[Entry]:
    given = edit.expect(dict, "an edit")
    verb = next((key for key in given if key in _VERBS), None)
    if verb is None:
        raise unknown("edit", next(iter(given), ""), _VERBS, edit.loc)
    required = [key for key in (verb, _VERBS[verb]) if key]
    fields = edit.fields(f"the edit '{verb}'", [*required, "occurrence"], required)
    spans = _find(steps, fields[verb], fields.get("occurrence"))
    new = expand(fields[required[-1]]) if verb in ("before", "after", "replace") else []
    check_length(len(steps) + len(spans) * len(new), edit)
    edited = list(steps)
    for span in reversed(spans):
        old = steps[span]
        if verb == "set":
            edited[span] = [step.with_options(fields["options"]) if isinstance(step, Step) else step for step in old]
        else:
            edited[span] = {"before": new + old, "after": old + new}.get(verb, new)
    return edited


def check_length(length: int, node: Node) -> None:
    if length > MAX_PIPELINE_STEPS:
        raise node.error(f"the pipeline expands to more than {MAX_PIPELINE_STEPS:,} steps, which is the limit")


def _find(steps: list[Entry], anchor: Node, occurrence: Node | None) -> list[slice]:
    name = anchor.expect(str, "the step to edit")
    spans: list[slice] = []
    previous: tuple[Node, ...] = ()
    for position, step in enumerate(steps):
        inclusion = next((step.via[: i + 1] for i, node in enumerate(step.via) if node.value == name), ())
        if inclusion and inclusion == previous:
            spans[-1] = slice(spans[-1].start, position + 1)
        elif inclusion or step.name == name:
            spans.append(slice(position, position + 1))
        previous = inclusion or previous
    if not spans:
        names = {step.name for step in steps} | {node.value for step in steps for node in step.via}
        raise unknown("step", name, names, anchor.loc, "the included pipeline")
    if occurrence is None:
        return spans
    choices = {str(number): span for number, span in enumerate(spans, 1)} | {"first": spans[0], "last": spans[-1]}
    if occurrence.expect(str, "'occurrence'") not in choices:
        raise occurrence.error(f"'occurrence' must be first, last, or a number from 1 to {len(spans)}")
    return [choices[occurrence.value]]
