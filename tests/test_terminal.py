"""What a newcomer sees: results on a terminal, and the head of `comp inspect`."""

import io
import re
import sys
from pathlib import Path

import pytest

from comp.cli import invoke
from comp.testing import run_comp

CLASSIFIER = Path(__file__).parents[1] / "examples/classifier.mlir"
NAMED = r"""func.func @main(%x: tensor<2x2xbf16>) -> (tensor<2x2xbf16> {jax.result_info = "logits"},
    tensor<i32> {jax.result_info = "\1B[2J"}, tensor<i32>) {
  %0 = stablehlo.constant dense<7> : tensor<i32>
  return %x, %0, %0 : tensor<2x2xbf16>, tensor<i32>, tensor<i32>
}"""
SHOWN = r"""out0 (logits): bfloat16[2, 2]
[[  1.    2.5]
 [-30.    4. ]]

out1 ('\x1b[2J'): int32[]
7

out2: int32[]
7
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def on_terminal(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "stdout", Terminal())
        monkeypatch.setenv("COLUMNS", "80")
        with pytest.raises(SystemExit, match="0"):
            invoke(list(map(str, arguments)))
        return sys.stdout.getvalue()

    return run


def test_results_stand_under_their_names_and_types_unless_piped(on_terminal, tmp_path):
    (tmp_path / "a.mlir").write_text(NAMED)
    command = ("run", tmp_path / "a.mlir", "--input", "2x2xbf16=1 2.5 -30 4")
    assert run_comp(*command) == "out0: 2x2xbf16=[1.0 2.5][-30.0 4.0]\nout1: i32=7\nout2: i32=7\n"
    assert on_terminal(*command) == SHOWN


def test_the_first_command_fits_the_screen(on_terminal):
    lines = on_terminal("run", CLASSIFIER, "--input", "random").splitlines()
    assert lines[0] == "out0: float32[384, 32]" and len(lines) < 20 and max(map(len, lines)) <= 80


def test_inspect_starts_with_signatures_size_and_cpus(tmp_path):
    saved = tmp_path / "a.comp"
    run_comp("compile", CLASSIFIER, "--cpu", "aarch64", "--cpu", "x86-64-v2", "-o", saved)
    signature, size, *cpus = run_comp("inspect", saved).partition("\n\n")[0].splitlines()
    assert signature == "@main(float32[384, 64], float32[64, 32], float32[32]) -> (float32[384, 32])"
    assert re.match(rf"size: {saved.stat().st_size / 1000:.1f} kB when saved, with [\d.]+ kB of machine code", size)
    assert cpus == [
        "cpu: x86-64-v2, which is x86_64 with popcnt sse3 sse4.1 sse4.2 ssse3",
        "cpu: aarch64, which is aarch64 with neon",
    ]
