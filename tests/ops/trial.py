"""Runs the sample of an op, in one element type, on each target."""

import re

import numpy as np

import comp
from comp.ir import DTYPES, DYNAMIC
from comp.registry import default_registry
from comp.testing import assert_close

from .samples import ARGUMENTS, HELPERS, SAMPLES, use

TARGETS = ("cpu", "vmla")
OPS = {op.op_name: op for name in ("stablehlo", "chlo") for op in default_registry().dialect(name).ops.values()}
ELEMENTS = [name for name in map(str, DTYPES) if name != "index" and not name.startswith("si")]
PREDICATES = ("is_finite", "is_inf", "is_pos_inf", "is_neg_inf")


def sample_text(name, element):
    if name in SAMPLES:
        return SAMPLES[name]
    short = name.partition(".")[2]
    if len(OPS[name].schema.operands) == 2:
        return use("x v" if short.startswith("broadcast") else "x y")
    part = re.sub(r"complex<(.*)>", r"\1", element) if short in ("abs", "real", "imag") else "T"
    return use("x", f"tensor<4x4x{'i1' if short in PREDICATES else part}>")


def sample(name, element):
    """The program, or None if the op does not take this element type."""
    body = sample_text(name, element).replace("OP", name)
    arguments = ", ".join(f"%{name}: {type}" for name, type in ARGUMENTS.items() if re.search(rf"%{name}\b", body))
    text = f"func.func @main({arguments}) {{\n{body}\nreturn\n}}\n{HELPERS}"
    text = re.sub(r"(?<!\w)<([\d?x]*)>", lambda shape: f"tensor<{shape[1]}{'x' * bool(shape[1])}T>", text)
    one = {"c": "(1.0, 0.0)", "f": "1.0", "b": "1.0"}.get(element[0], "true" if element == "i1" else "1")
    try:
        module = comp.parse(re.sub(r"(?<![A-Z])T\b", element, text.replace("ONE", one)))
    except comp.Error:
        return None
    main = module.body.entry.first
    main.entry.terminator.set_operands(main.entry.terminator.prev.results)
    main.update_type()
    return module


def argument(value, random):
    """Numbers so small and whole that sums are exact, in any order, in even the narrowest types."""
    shape, dtype = [3 if n == DYNAMIC else n for n in value.type.shape], DTYPES[value.type.element]
    if value.name == "positive_definite":
        return (np.eye(4) * 4).astype(dtype)
    if value.name in ("p", "i"):
        return np.ones((), dtype)
    least = int(dtype.name == "float8_e8m0fnu")  # It has no zero.
    parts = least + random.integers(0, 2 if dtype.itemsize == 1 else 4, (2, *shape))
    return np.array(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def outcomes(module):
    """For each target: None if it runs the program and agrees with the others, else what went wrong."""
    random, results, problems = np.random.default_rng(0), {}, {}
    arguments = [argument(value, random) for value in module.body.entry.first.entry.args]
    for target in TARGETS:
        try:
            results[target] = comp.compile(module, target)["main"](*arguments)
        except comp.Error as error:
            problems[target] = f"refused: {error.message}"
    if not problems:
        try:
            assert_close(*results.values())
        except AssertionError as error:
            problems = dict.fromkeys(TARGETS, f"disagrees: {error}")
    return {target: problems.get(target) for target in TARGETS}
