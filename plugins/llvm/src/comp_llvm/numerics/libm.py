"""Calls to the C library, one lane at a time."""

from __future__ import annotations

from comp_llvm.numerics.numbers import Numbers

# A loop in a function of its own compiles far sooner than a call for each lane in line.
OVER_LANES = """define private {vector} @{name}({parameters}) #0 {{
entry:
  br label %next
next:
  %lane = phi i32 [0, %entry], [%following, %next]
  %partial = phi {vector} [poison, %entry], [%results, %next]
{extracts}
  %result = call {element} @{symbol}({arguments})
  %results = insertelement {vector} %partial, {element} %result, i32 %lane
  %following = add i32 %lane, 1
  %done = icmp eq i32 %following, {count}
  br i1 %done, label %exit, label %next
exit:
  ret {vector} %results
}}"""


def call(function: str, *operands: Numbers) -> Numbers:
    """`function` is the name for doubles."""
    x, positions = operands[0], range(len(operands))
    name = symbol = function + "f" * (x.element == "float")
    x.code.support[symbol] = f"declare {x.element} @{symbol}({', '.join([x.element] * len(operands))}) nobuiltin"
    if x.count:
        name = f"{symbol}.{x.suffix}"
        x.code.support[name] = OVER_LANES.format(
            name=name,
            symbol=symbol,
            vector=x.type,
            element=x.element,
            count=x.count,
            parameters=", ".join(f"{x.type} %all{i}" for i in positions),
            extracts="\n".join(f"  %one{i} = extractelement {x.type} %all{i}, i32 %lane" for i in positions),
            arguments=", ".join(f"{x.element} %one{i}" for i in positions),
        )
    return x.derive(f"call {x.type} @{name}({', '.join(map(str, operands))})")


def patch(result: Numbers, hard: Numbers, function: str, *operands: Numbers) -> Numbers:
    """`result`, with the library's in the rare lanes that are `hard`. No lane's value depends on its neighbours."""
    code, before = result.code, result.code.label
    slow, join = code.name("hard"), code.name("join")
    some = hard.any()
    code.lines.append(f'br i1 {some}, label %{slow}, label %{join}, !prof !{{!"branch_weights", i32 1, i32 10000}}')
    code.start(slow)
    patched = result.where(hard, call(function, *operands))
    code.lines.append(f"br label %{join}")
    code.start(join)
    return result.derive(f"phi {result.type} [{result.ref}, %{before}], [{patched.ref}, %{slow}]")
