"""`comp plugins` and `comp passes`. They import no pass, no NumPy and no Typer."""

from comp.cli.table import print_table
from comp.pipelines.steps import spell_option
from comp.registry import Plugin, default_registry

_SHOWN_NAMES = 8


def plugins() -> None:
    registry = default_registry()
    definitions, additions = registry.catalog.definitions.values(), registry.catalog.additions
    for plugin in registry.plugins.values():
        print(f"{plugin.name} {plugin.version}".rstrip())
        for problem in plugin.problems:
            print(f"  PROBLEM: it {problem}")
        pipeline_names = [definition.name for definition in definitions if definition.origin == plugin.name]
        added = [f"{name} at {a.point.value}" for a in additions if a.origin == plugin.name for name in a.names]
        for table, names in (_contributions(plugin) | {"pipelines": pipeline_names, "steps": added}).items():
            if names:
                rest = f", and {len(names) - _SHOWN_NAMES} more" if len(names) > _SHOWN_NAMES else ""
                print(f"  {table.replace('_', ' ')}: {', '.join(names[:_SHOWN_NAMES])}{rest}")


def _contributions(plugin: Plugin) -> dict[str, list[str]]:
    return {
        table: list(dict.fromkeys(spec.conversion if table == "patterns" else spec.name for spec in specs))
        for table, specs in sorted(plugin.specs.items())
        if table != "pipelines"
    }


def passes() -> None:
    rows = []
    for name, spec in sorted(default_registry().passes.items()):
        rows.append((name, spec.summary))
        rows += [(f"  {option.name}={spell_option(option.default)}", f"  {option.summary}") for option in spec.options]
    print_table(rows)
