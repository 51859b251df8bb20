"""Compiles with edits to the pipeline `cpu`, or only as far as the schedule."""

import json

import pytest

import comp
from comp.context import Context, Settings, check_options
from comp.driver.job import Job
from comp.registry import default_registry


class _Scheduled(Exception):
    pass


def scheduled(source, **options):
    """The module after `codegen-schedule`."""

    def stop(step, module, *_):
        if step.name == "codegen-schedule":
            raise _Scheduled(module)

    registry = default_registry()
    job = Job(Context(registry, Settings("cpu", options=check_options(options, registry))), observers=[stop])
    with pytest.raises(_Scheduled) as raised:
        job.compile(comp.parse(source))
    return raised.value.args[0]


def schedules(module, keyword):
    found = [op.attrs["schedule"] for op in module.walk() if "schedule" in op.attrs]
    return [schedule for schedule in found if schedule.keyword == keyword]


def edited(source, folder, *edits):
    steps = [{"pipeline": "cpu", "edits": list(edits)}]
    (folder / "p.yaml").write_text(
        json.dumps({"pipelines": {"mine": {"takes": ["linalg", "kernels"], "steps": steps}}})
    )
    return comp.compile(source, "cpu", target_pipeline="mine", pipelines=folder / "p.yaml")


def pinned(source, folder, *pins):
    return edited(source, folder, {"set": "codegen-schedule", "options": {"pins": list(pins)}})
