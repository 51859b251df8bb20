"""Random host programs run on a NumPy device, and must give what plain values would."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

import comp
from comp.context import Context
from comp.hooks import RuntimeModuleSpec, hookimpl, resolve
from comp.ir import verify
from comp.registry import Registry
from comp_vm.build import build_program

PASSES = [
    "hal-hoist-invariants",
    "hal-hoist-constants",
    "hal-order-updates",
    "hal-flatten-shapes",
    "hal-plan-memory",
    "convert-hal-to-vm",
    "convert-std-to-vm",
]
SIZES = (3, 40, 700)


def mix(a, b, size):
    return 3 * np.resize(a, size) + 5 * np.resize(b[::-1], size) + 1


def update(target, b):
    target[1:2] += b[:1] + 7
    return target


class NumpyDevice:
    def __init__(self):
        self.updated = set()

    def resolve(self, name, config):
        return lambda *arguments: getattr(self, name)(config, *arguments)

    def load(self, config):
        pass

    def dispatch(self, config, tasks, scratch, *buffers):
        kind, *sizes = config["kernel"].split("_")
        a, b, result = (words(*place, 4 * int(size)) for *place, size in zip(buffers, config["offsets"], sizes))
        if kind == "mix":
            result[:] = -1  # shows up if the result overlaps an operand
            result[:] = mix(a, b, result.size)
        else:
            assert a.ctypes.data == result.ctypes.data
            assert not np.shares_memory(b, result)
            self.updated.add(update(result, b).ctypes.data)

    def copy(self, config, source, target, size):
        words(target, config["offsets"][1], size)[:] = words(source, config["offsets"][0], size)

    def fill(self, config, element, target, size):
        words(target, config["offsets"][1], size)[:] = words(element, 0, 4)


def words(buffer, offset, size):
    return buffer.reshape(-1).view(np.uint8)[offset : offset + size].view(np.int32)


@pytest.fixture(scope="module")
def build():
    registry = Registry.load(only=["hal"])
    modules = hookimpl(lambda: [RuntimeModuleSpec("numpy", NumpyDevice)])
    registry.add("numpy-device", SimpleNamespace(comp_runtime_modules=modules))

    def build(function):
        binary = 'hal.executable.binary @kernels for "numpy" {objects = [], requires = {}}\n'
        module, context = comp.parse(binary + function, registry=registry), Context(registry)
        for name in PASSES:
            resolve(registry.passes[name].run)(module, context)
            verify(module)
        return build_program(module, context)

    return build


def type_of(size):
    return f"tensor<{size}xi32>"


class Generator:
    """Writes a block's text, and beside it the steps that evaluate it on a dict of arrays."""

    def __init__(self, seed):
        self.random, self.lines, self.count = random.Random(seed), [], 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def block(self, sizes, depth):
        kinds = [self.mix] * 4 + [self.update] * 3 + [self.constant] + [self.loop, self.branch] * (depth < 2)
        steps = [self.random.choice(kinds)(sizes, depth) for _ in range(self.random.randint(2, 7))]
        return lambda values: [step(values) for step in steps]

    def pick(self, sizes, size=None):
        names = [name for name in sizes if size in (None, sizes[name])]
        return self.random.choice(names[-4:] if self.random.random() < 0.7 else names)

    def dispatch(self, sizes, kind, a, b, size, attributes=""):
        result = self.name()
        kernel = f"@{kind}_{sizes[a]}_{sizes[b]}_{size}"
        self.lines.append(f"{result} = hal.dispatch {kernel}[%one, %zero]({a}, {b}) {attributes} : {type_of(size)}")
        sizes[result] = size
        return result

    def mix(self, sizes, depth):
        a, b, size = self.pick(sizes), self.pick(sizes), self.random.choice(SIZES)
        result = self.dispatch(sizes, "mix", a, b, size)
        return lambda values: values.update({result: mix(values[a], values[b], size)})

    def update(self, sizes, depth):
        a, b = self.pick(sizes), self.pick(sizes)
        result = self.dispatch(sizes, "update", a, b, sizes[a], "{tied = array<i64: 0>}")
        return lambda values: values.update({result: update(values[a].copy(), values[b])})

    def constant(self, sizes, depth):
        result, size = self.name(), self.random.choice(SIZES)
        value = self.random.choice([9, list(range(size))])
        self.lines.append(f"{result} = arith.constant dense<{value}> : {type_of(size)}")
        sizes[result] = size
        return lambda values: values.update({result: np.full(size, value, np.int32)})

    def region(self, sizes, depth, wanted):
        body = self.block(sizes, depth + 1)
        passed = [self.pick(sizes, size) for size in wanted]
        self.lines.append(f"scf.yield {', '.join(passed)} : {', '.join(map(type_of, wanted))} }}")
        return lambda values: body(values) and [values[name] for name in passed]

    def loop(self, sizes, depth):
        inits, trips = [self.pick(sizes), self.pick(sizes)], self.random.choice(["%zero", "%one", "%three"])
        wanted, carried, results = (
            [sizes[name] for name in inits],
            [self.name(), self.name()],
            [self.name(), self.name()],
        )
        self.lines.append(
            f"{', '.join(results)} = scf.for {self.name()} = %zero to {trips} step %one"
            f" iter_args({carried[0]} = {inits[0]}, {carried[1]} = {inits[1]})"
            f" -> ({', '.join(map(type_of, wanted))}) {{"
        )
        body = self.region(sizes | dict(zip(carried, wanted)), depth, wanted)
        sizes.update(zip(results, wanted))

        def run(values):
            state = [values[name] for name in inits]
            for _ in range(values[trips]):
                state = body(values | dict(zip(carried, state)))
            values.update(zip(results, state))

        return run

    def branch(self, sizes, depth):
        result, size, condition = self.name(), self.random.choice(SIZES), self.random.choice(["%true", "%false"])
        self.lines.append(f"{result} = scf.if {condition} -> ({type_of(size)}) {{")
        taken = self.region(dict(sizes), depth, [size])
        self.lines.append("else {")
        other = self.region(dict(sizes), depth, [size])
        sizes[result] = size
        return lambda values: values.update({result: (taken if values[condition] else other)(values)[0]})


SCALARS = {"%zero": 0, "%one": 1, "%three": 3, "%true": True, "%false": False}
PROLOGUE = "\n".join(
    f"{name} = arith.constant " + (name[1:] if isinstance(value, bool) else f"{value} : index")
    for name, value in SCALARS.items()
)


def function(arguments, body, results):
    inputs = ", ".join(f"{name}: {type_of(size)}" for name, size in arguments.items())
    types = ", ".join(type_of(size) for _, size in results)
    signature = f"({', '.join(map(type_of, arguments.values()))}) -> ({types})"
    return f"""func.func @main({inputs}) -> ({types})
        attributes {{iree.module.export, iree.reflection = {{signature = {signature}}}}} {{
      {PROLOGUE}
      {body}
      return {", ".join(name for name, _ in results)} : {types}
    }}"""


@pytest.mark.parametrize("seed", range(60))
def test_buffers_behave_as_values(build, seed):
    generator, arguments = Generator(seed), {f"%a{size}": size for size in SIZES}
    sizes = dict(arguments)
    steps = [generator.block(sizes, 0) for _ in range(3)]
    returned = [generator.pick(sizes) for _ in range(3)]
    main = build(function(arguments, "\n".join(generator.lines), [(name, sizes[name]) for name in returned]))["main"]
    values = SCALARS | {name: np.arange(size, dtype=np.int32) * size for name, size in arguments.items()}
    for step in steps:
        step(values)
    inputs = [values[name].copy() for name in arguments]
    for results in (main(*inputs), main(*inputs)):
        for result, name in zip(results, returned, strict=True):
            np.testing.assert_array_equal(result, values[name])
    for given, name in zip(inputs, arguments, strict=True):
        np.testing.assert_array_equal(given, values[name])


def test_a_loop_updates_its_state_in_one_buffer(build):
    body = """%r = scf.for %i = %zero to %three step %one iter_args(%s = %x) -> (tensor<700xi32>) {
      %u = hal.dispatch @update_700_3_700[%one, %zero](%s, %y) {tied = array<i64: 0>} : tensor<700xi32>
      scf.yield %u : tensor<700xi32>
    }"""
    program = build(function({"%x": 700, "%y": 3}, body, [("%r", 700)]))
    result = program["main"](np.zeros(700, np.int32), np.ones(3, np.int32))
    assert result[1] == 24
    assert program.modules["numpy"].updated == {result.ctypes.data}
