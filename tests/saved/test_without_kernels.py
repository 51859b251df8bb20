"""Plain integer code on the target cpu."""

import comp

SQUARE = """func.func @main(%x: i32) -> i32 attributes {iree.module.export} {
  %square = arith.muli %x, %x : i32
  return %square : i32
}"""


def test_it_runs_whatever_cpu_it_was_compiled_for(tmp_path):
    for cpu in ("aarch64", "x86-64-v4"):
        comp.compile(SQUARE, cpu=cpu).save(tmp_path / "square.comp")
        assert comp.load(tmp_path / "square.comp")["main"](7) == 49


def test_it_runs_from_a_nested_module():
    assert comp.compile(f"module {{ module @inner {{ {SQUARE} }} }}")["main"](7) == 49
