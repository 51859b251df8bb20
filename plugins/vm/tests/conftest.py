from types import SimpleNamespace

import pytest

import comp
from comp.context import Context
from comp.hooks import CustomCallSpec, RuntimeModuleSpec, hookimpl
from comp.ir import verify
from comp.registry import Registry
from comp_vm.build import build_program
from comp_vm.conversion.modules import run


def registry_with(imports=None, custom_calls=None):
    """The VM alone, with `imports` as the runtime module `test`: each is called with its config, to bind it."""
    registry = Registry.load(only=["vm"])

    class Plugin:
        @hookimpl
        def comp_runtime_modules(self):
            module = SimpleNamespace(resolve=lambda name, config: imports[name](**config))
            return [RuntimeModuleSpec("test", lambda: module)]

        @hookimpl
        def comp_custom_calls(self):
            return [CustomCallSpec(name, code) for name, code in (custom_calls or {}).items()]

    registry.add("test", Plugin())
    return registry


@pytest.fixture(scope="session")
def make_registry():
    return registry_with


@pytest.fixture(scope="session")
def build():
    bare = registry_with()

    def build(text, **plugin):
        context = Context(registry_with(**plugin) if plugin else bare)
        module = comp.parse(text, registry=context.registry)
        run(module, context)
        verify(module)
        return build_program(module, context)

    return build
