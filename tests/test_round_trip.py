"""The IR after every pass of the `cpu` pipeline prints, parses back and verifies."""

import pytest

import comp
from comp.context import Context, Settings
from comp.driver.job import Job
from comp.registry import default_registry

ADD = """({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
  %c = stablehlo.add %a, %b : tensor<f32> stablehlo.return %c : tensor<f32> })"""
PROGRAM = """!m = tensor<ROWSx40xf32>
func.func @main(%x: !m, %w: tensor<40x40xf32>, %i: tensor<3x1xi32>, %u: tensor<3x40xf32>)
    -> (!m, tensor<ROWSx2xi32>, tensor<ROWSx21xcomplex<f32>>, tensor<ROWSx22xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.dot %x, %w : (!m, tensor<40x40xf32>) -> !m
  %1 = "stablehlo.scatter"(%0, %i, %u) ADD {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],
    inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
    : (!m, tensor<3x1xi32>, tensor<3x40xf32>) -> !m
  %2 = "stablehlo.reduce_window"(%1, %zero) ADD {window_dimensions = array<i64: 1, 40>,
    padding = dense<[[0, 0], [39, 0]]> : tensor<2x2xi64>} : (!m, tensor<f32>) -> !m
  %3 = "stablehlo.sort"(%2) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %c : tensor<i1> }) : (!m) -> !m
  %4:2 = "chlo.top_k"(%x) {k = 2} : (!m) -> (tensor<ROWSx2xf32>, tensor<ROWSx2xi32>)
  %5 = stablehlo.fft %x, type = RFFT, length = [40] : (!m) -> tensor<ROWSx21xcomplex<f32>>
  %6 = "stablehlo.reduce_window"(%x, %zero) ADD {window_dimensions = array<i64: 1, 5>,
    window_strides = array<i64: 1, 2>,
    padding = dense<[[0, 0], [4, 4]]> : tensor<2x2xi64>} : (!m, tensor<f32>) -> tensor<ROWSx22xf32>
  return %3, %4#1, %5, %6 : !m, tensor<ROWSx2xi32>, tensor<ROWSx21xcomplex<f32>>, tensor<ROWSx22xf32>
}""".replace("ADD", ADD)


@pytest.mark.parametrize("rows", ["24", "?"])
def test_every_stage_reads_back(rows):
    seen = set()

    def read_back(step, module, seconds):
        text = str(module)
        if text not in seen:
            seen.add(text)
            assert len(comp.parse(text).walk()) == len(module.walk()), step.name

    job = Job(Context(default_registry(), Settings(target="cpu")), observers=[read_back])
    job.compile(comp.parse(PROGRAM.replace("ROWS", rows)))
    for op in ("linalg.contract %", "linalg_ext.scatter %", "linalg_ext.scan %", "linalg.stage %", "vector.load %"):
        assert any(op in text for text in seen), op
