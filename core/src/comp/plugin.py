"""What the kernel itself contributes, through the same hooks as any plugin."""

from comp.hooks import CommandSpec, DialectSpec, Option, PassSpec, hookimpl

HOOK_VERSION = 1


@hookimpl
def comp_dialects() -> list[DialectSpec]:
    return [DialectSpec("builtin", "comp.ir:builtin")]


@hookimpl
def comp_passes() -> list[PassSpec]:
    iterations = Option("max-iterations", 10, "How often an op is tried again after its regions changed.", minimum=1)
    return [
        PassSpec(
            "canonicalize",
            "Fold ops, erase dead ones, and apply every plugin's simplifications.",
            "comp.passes.canonicalize:run",
            options=(iterations,),
        ),
        PassSpec("cse", "Merge equal ops that have no effect.", "comp.passes.cse:run"),
        PassSpec("inline", "Inline calls, and drop unused private functions.", "comp.passes.inline:run"),
        PassSpec("reconcile-unrealized-casts", "Remove the casts that cancel each other.", "comp.passes.casts:run"),
    ]


@hookimpl
def comp_commands() -> list[CommandSpec]:
    return [
        CommandSpec("run", "Compile a program, or load a saved one, and run it.", "comp.cli.run:run"),
        CommandSpec("compile", "Compile a program and save it.", "comp.cli.compile:compile"),
        CommandSpec("opt", "Run passes and print the IR.", "comp.cli.opt:opt"),
        CommandSpec("bench", "Time a program, or each of its dispatches.", "comp.cli.bench:bench"),
        CommandSpec("diff", "Find the first op at which two targets or pipelines disagree.", "comp.cli.diff:diff"),
        CommandSpec("plugins", "List the installed plugins and what each contributes.", "comp.cli.listings:plugins"),
        CommandSpec("pipelines", "List the pipelines, or show the steps of one.", "comp.cli.pipelines:pipelines"),
        CommandSpec("passes", "List the passes and their options.", "comp.cli.listings:passes"),
        CommandSpec("reference", "Print the reference of hooks, passes or ops.", "comp.cli.reference:reference"),
        CommandSpec("new-plugin", "Write a small plugin to start from.", "comp.cli.new_plugin:new_plugin"),
    ]
