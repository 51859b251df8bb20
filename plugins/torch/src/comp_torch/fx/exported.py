"""Reads a `torch.export.ExportedProgram`."""

from __future__ import annotations

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node

from comp.errors import Error
from comp_stablehlo.formats.named import Export
from comp_torch.fx import nodes
from comp_torch.fx.decompositions import decompositions
from comp_torch.fx.guards import check_sizes, restore_guards
from comp_torch.fx.nodes import SYMBOLIC, example
from comp_torch.fx.preparing import prepare
from comp_torch.fx.reader import reading
from comp_torch.tensors import to_array


def _decomposed(program: ExportedProgram) -> ExportedProgram:
    """A library's operator that is written in terms of others becomes those."""
    used = {node.target for module in program.graph_module.modules() for node in module.graph.nodes}
    libraries = [op for op in used if isinstance(op, torch._ops.OpOverload) and op.namespace != "aten"]
    libraries = list(filter(nodes.is_composite, libraries))
    with torch.no_grad():
        return program.run_decompositions(decompositions() | {op: op.decompose for op in libraries})


def _refuse_what_comp_lacks(calls: list[Node]) -> None:
    if refusals := {why: nodes.location(node) for node in reversed(calls) if (why := nodes.refusal(node))}:
        (why, loc), *others = reversed(refusals.items())
        hint = 'torch.compile(backend="comp") runs such an op in PyTorch'
        raise Error(why, loc, notes=[(loc, why) for why, loc in others], hint=hint)


def read_exported(program: ExportedProgram) -> Export:
    """In the dialect `aten`. `main` takes the weights, the inputs, and then the buffers that the model changes."""
    restore_guards(program)
    program = _decomposed(program)
    prepare(program.graph)
    graph, signature, calls = program.graph, program.graph_signature, nodes.calls_of(program.graph)
    _refuse_what_comp_lacks(calls)

    returned = list(zip(signature.output_specs, graph.output_node().args[0], strict=True))
    changed = {spec.target: node for spec, node in returned if spec.kind.name.endswith("_MUTATION")}
    outputs = [node for spec, node in returned if spec.kind is OutputKind.USER_OUTPUT and isinstance(node, Node)]
    weights, inputs, state = {}, {}, {}
    for node, spec in zip(graph.find_nodes(op="placeholder"), signature.input_specs, strict=True):
        if spec.kind is InputKind.USER_INPUT:
            if isinstance(example(node), (torch.Tensor, *SYMBOLIC)):
                inputs[node.name] = node
        elif spec.target in changed:
            state[spec.target] = node
        elif node.users and spec.kind is not InputKind.TOKEN:
            weights[spec.target] = node

    names, places = [*weights, *inputs, *state], [*weights.values(), *inputs.values(), *state.values()]
    updated = [i for i in range(len(weights), len(names)) if names[i] in changed]
    with reading() as reader:
        reader.values.update(zip(places, reader.arguments(list(map(example, places))), strict=True))
        check_sizes(program, inputs, reader)
        reader.read(calls)
        results = [reader.tensor(node) for node in outputs]
        results += [reader.call("copy", [places[i], changed[names[i]]], example(places[i])) for i in updated]
        reader.finish(results, names, updated)
    stored = {**program.state_dict, **program.constants}
    initial = {name: to_array(stored[name]).copy() for name in state}
    return Export(reader.module, {name: to_array(stored[name]) for name in weights}, initial)
