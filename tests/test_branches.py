"""Graphs of blocks that pass tensors, against a walk of the same graph in Python."""

import random

import numpy as np
import pytest

import comp

STEPS = 12


def random_graph(rng, size):
    """Each block's targets. They may go anywhere, into the middle of a cycle too, until the steps run out."""
    return [[rng.randrange(size) for _ in range(rng.choice([1, 2, 2, 4]))] for _ in range(size)]


def source(graph, shape):
    """Block i makes x = 3 * x + y + i. Its odd edges swap x and y. An exit reads the values of its block directly."""
    t = f"tensor<{shape}xi32>"
    lines = [
        f"func.func @main(%x: {t}, %y: {t}, %path: tensor<{STEPS + 1}xi32>) -> {t} {{",
        "%zero = arith.constant 0 : index\n%one = arith.constant 1 : index",
        f"%last = arith.constant {STEPS} : index",
        f"cf.br ^b0(%x, %y, %zero : {t}, {t}, index)",
    ]
    for i, targets in enumerate(graph):
        edges = [
            f"^b{to}({f'%y{i}, %z{i}' if edge % 2 else f'%z{i}, %y{i}'}, %next{i} : {t}, {t}, index)"
            for edge, to in enumerate(targets)
        ]
        lines += [
            f"^b{i}(%x{i}: {t}, %y{i}: {t}, %step{i}: index):",
            f"%i{i} = stablehlo.constant dense<{i}> : tensor<i32>",
            f"%a{i} = chlo.broadcast_add %x{i}, %i{i} : ({t}, tensor<i32>) -> {t}",
            f"%b{i} = stablehlo.add %x{i}, %x{i} : {t}\n%c{i} = stablehlo.add %a{i}, %b{i} : {t}",
            f"%z{i} = stablehlo.add %c{i}, %y{i} : {t}",
            f"%done{i} = arith.cmpi eq, %step{i}, %last : index\ncf.cond_br %done{i}, ^exit{i}, ^on{i}",
            f"^exit{i}:\n%r{i} = stablehlo.subtract %z{i}, %x{i} : {t}\nreturn %r{i} : {t}",
            f"^on{i}:\n%next{i} = arith.addi %step{i}, %one : index",
            f"%turn{i} = tensor.extract %path[%step{i}] : tensor<{STEPS + 1}xi32>",
        ]
        if len(edges) == 1:
            lines.append(f"cf.br {edges[0]}")
        elif len(edges) == 2:
            lines.append(f"%odd{i} = arith.trunci %turn{i} : i32 to i1\ncf.cond_br %odd{i}, {edges[1]}, {edges[0]}")
        else:
            cases = ", ".join(f"{number}: {edge}" for number, edge in enumerate(edges[:-1]))
            lines.append(f"cf.switch %turn{i} : i32, [default: {edges[-1]}, {cases}]")
    return "\n".join([*lines, "}"])


def walked(graph, x, y, path):
    block = 0
    for turn in path[:-1]:
        z, edge = 3 * x + y + block, turn % len(graph[block])
        block, (x, y) = graph[block][edge], (y, z) if edge % 2 else (z, y)
    return 2 * x + y + block


@pytest.mark.parametrize("target", ["cpu", "vmla"])
@pytest.mark.parametrize("seed", range(8))
def test_a_graph_of_blocks_runs_as_it_is_walked(seed, target):
    rng = random.Random(seed)
    graph = random_graph(rng, 1 + seed % 5)
    text = source(graph, rng.choice([3, 300, "?"]))
    main = comp.compile(str(comp.parse(text)), target)["main"]
    x, y = np.arange(2 * (main.parameters[0].shape[0] or 5), dtype=np.int32).reshape(2, -1)
    for _ in range(10):
        path = np.int32([rng.randrange(4) for _ in range(STEPS + 1)])
        np.testing.assert_array_equal(main(x, y, path), walked(graph, x, y, path))


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_tuples_cross_blocks_in_a_called_function(target):
    text = """!pair = tuple<tensor<2xcomplex<f32>>, tensor<ui8>>
    func.func private @either(%p: tensor<i1>, %a: !pair, %b: !pair) -> !pair {
      %test = tensor.extract %p[] : tensor<i1>
      cf.cond_br %test, ^first, ^end(%b : !pair)
    ^never:
      return %b : !pair
    ^first:
      cf.br ^end(%a : !pair)
    ^end(%chosen: !pair):
      return %chosen : !pair
    }
    func.func @main(%p: tensor<i1>, %z: tensor<2xcomplex<f32>>, %n: tensor<ui8>) -> !pair {
      %w = stablehlo.negate %z : tensor<2xcomplex<f32>>
      %a = stablehlo.tuple %z, %n : !pair
      %b = stablehlo.tuple %w, %n : !pair
      %r = call @either(%p, %a, %b) : (tensor<i1>, !pair, !pair) -> !pair
      return %r : !pair
    }"""
    main, z = comp.compile(text, target)["main"], np.complex64([1j, 2])
    for p in (True, False):
        np.testing.assert_array_equal(main(np.bool_(p), z, np.uint8(7))[0], z if p else -z)
