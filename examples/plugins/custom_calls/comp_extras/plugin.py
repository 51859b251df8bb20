from comp.hooks import CustomCallSpec, hookimpl

HOOK_VERSION = 1


@hookimpl
def comp_custom_calls() -> list[CustomCallSpec]:
    return [
        CustomCallSpec("extras.median", "comp_extras.median:median", pure=True),
        CustomCallSpec("extras.collatz", "comp_extras.native:collatz", pure=True, native=True),
    ]
