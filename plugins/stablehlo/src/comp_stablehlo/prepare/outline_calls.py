"""The pass `stablehlo-outline-custom-calls`: each custom call calls a function that the runtime provides."""

from __future__ import annotations

from typing import Any

from comp.context import Context
from comp.ir import Builder, DictAttr, FunctionType, Op, TensorType, symbols
from comp.rewrite import erase_dead
from comp_stablehlo.dialects import stablehlo as hlo
from comp_stablehlo.prepare import platforms
from comp_std import func


def run(root: Op, context: Context) -> None:
    calls = [op for op in root.walk() if isinstance(op, hlo.CustomCall)]
    if not calls:
        return
    taken = set(symbols(root))
    for number, op in reversed(list(enumerate(calls))):
        spec = context.registry.custom_calls.get(op.target)
        if spec and spec.pure and not op.has_side_effect and not any(result.uses for result in op.results):
            op.erase()
            continue
        if spec is None:
            error = op.error(
                f"calls @{op.target}, which no plugin provides", hint="`comp plugins` lists those installed"
            )
            if not platforms.is_for_one_platform(op):
                raise error
            op.attrs = {"call_target_name": platforms.ABSENT_CALL, "backend_config": error.message}
        name = f"{op.target}.{number}"
        while name in taken:
            name += "_"
        taken.add(name)
        signature = _declare(root, op, name)
        op.replace_with(Builder.before(op).create(func.Call, op.operands, callee=name, types=signature.results).results)
    erase_dead(root)


def _declare(root: Op, op: hlo.CustomCall, name: str) -> FunctionType:
    signature = FunctionType(hlo.types_of(op.operands), hlo.types_of(op.results))
    for type in signature.inputs + signature.results:
        if not isinstance(type, TensorType):
            raise op.error(f"can pass only tensors to @{op.target}, not {type}")
    config = op.config if isinstance(op.config, dict) else DictAttr(backend_config=op.config)
    described = DictAttr(name=op.target, config=config, signature=signature, location=str(op.loc))
    attrs: dict[str, Any] = {"sym_visibility": "private", "comp.custom_call": described}
    b = Builder(root.regions[0].entry, loc=op.loc)
    func.Func.build(b, name, signature.inputs, signature.results, declared=True, **attrs)
    return signature
