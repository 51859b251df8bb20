"""What a program takes and gives, how large it is, and what it runs on."""

from __future__ import annotations

from comp_vm import container
from comp_vm.bytecode.image import Image
from comp_vm.signature import Slot

_WIDTH = 100  # A longer signature gets a line for each argument and result.


def summarize(image: Image) -> str:
    lines = []
    for export in image.public:
        signature = export.signature
        arguments, results = list(map(_labelled, signature.arguments)), list(map(_labelled, signature.returned))
        short = f"@{export.name}({', '.join(arguments)}) -> ({', '.join(results)})"
        long = [f"@{export.name}(", *[f"  {each}" for each in arguments], ") -> (", *[f"  {r}" for r in results], ")"]
        lines += [short] if len(short) <= _WIDTH else long
    # A device's `load` is told the machine code, and what that requires.
    loads = [each.config for variant in image.variants for each in variant.imports if each.name.endswith(".load")]
    loads = [config for config in loads if "objects" in config and "requires" in config]
    code = sum(len(data) for config in loads for data in config["objects"])
    constants = sum(each.value.nbytes for each in image.globals if each.value is not None and any(each.value.strides))
    parts = f"{_amount(code)} of machine code and {_amount(constants)} of constants"
    lines.append(f"size: {_amount(container.size_of(image))} when saved, with {parts}")
    for config in loads:
        needs = config["requires"]
        name = f"{config['machine']}, which is " if "machine" in config else ""
        lines.append(f"cpu: {name}{needs['architecture']} with {' '.join(needs['features']) or 'no extension'}")
    return "\n".join(lines if loads else [*lines, "cpu: any"])


def _labelled(slot: Slot) -> str:
    remark = " written" if slot.written else " donated" * slot.donated
    return f"{slot.name}: {slot}{remark}" if slot.name else f"{slot}{remark}"


def _amount(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} bytes"
