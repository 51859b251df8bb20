"""Each path of the code generator is reached on each CPU, and a user can steer it or is told why not."""

import re

import pytest
from tests.kernels.cases import built
from tests.kernels.scheduling import pinned, scheduled, schedules

import comp

CPUS = ["x86-64-v2", "x86-64-v3", "icelake-server", "neoverse-n1"]

PATHS = {
    "packed": ("contraction", lambda s: s.strategy == "packed" and not s.turn and not s.slab),
    "packed at load": ("contraction", lambda s: s.strategy == "ahead" and not s.slab),
    "packed by transposing": ("contraction", lambda s: s.strategy == "packed" and s.turn),
    "rows at an edge": ("contraction", lambda s: s.edge_rows or 17 % s.rows > s.rows / 2),
    "read in place": ("contraction", lambda s: s.strategy == "in_place"),
    "streamed": ("contraction", lambda s: s.strategy == "streamed"),
    "in layers": ("contraction", lambda s: s.strategy == "streamed" and s.extents[0] > 1),
    "in slabs": ("contraction", lambda s: s.strategy == "packed" and s.slab and s.run),
    "in slabs, packed at load": ("contraction", lambda s: s.strategy == "ahead" and s.slab),
    "transpose": ("nest", lambda s: s.turn),
    "transpose of doubles": ("nest", lambda s: s.turn),
    "dot products": ("fold", lambda s: s.vector),
    "dot products in streams": ("nest", lambda s: s.streams > 1),
    "streams in a batch": ("nest", lambda s: s.streams > 1),
    "sum of columns": ("fold", lambda s: not s.vector and s.run),
    "scatter by owners": ("scatter", lambda s: s.owners == 2),
    "scatter of rows": ("scatter", lambda s: s.cut == (1,)),
    "histogram": ("scatter", lambda s: s.cut == (0,) and s.part == 1),
    "sums of segments": ("scatter", lambda s: s.cut == (0,)),
    "long scans": ("scan", lambda s: s.line_lanes > 1 and s.chunks and s.extents[0] > 2),
}


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", PATHS)
def test_a_case_takes_its_path(name, cpu):
    keyword, is_taken = PATHS[name]
    found = schedules(scheduled(built(name)[2], cpu=cpu, cores=2), keyword)
    assert any(map(is_taken, found)), found


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", ["attention", "perceptron", "normalized rows"])
def test_stages_share_one_dispatch(name, cpu):
    (dispatch,) = schedules(scheduled(built(name)[2], cpu=cpu, cores=2), "dispatch")
    assert dispatch.tiled_loops


@pytest.mark.parametrize(
    ("name", "cpu", "micro_kernel"),
    [
        ("packed", "neoverse-n1", "fma"),
        ("signed bytes", "x86-64-v2", "sse-pairs"),
        ("signed bytes", "x86-64-v3", "avx2-pairs"),
        ("signed bytes", "x86-64-v4", "avx512-pairs"),
        ("signed bytes", "icelake-server", "vnni-bytes"),
        ("unsigned by signed bytes", "icelake-server", "vnni-unsigned-rows"),
        ("shorts by bytes", "icelake-server", "vnni-pairs"),
        ("signed bytes", "alderlake", "avx-vnni-bytes"),
        ("signed bytes", "neoverse-n1", "neon-bytes"),
        ("unsigned bytes", "neoverse-n1", "neon-unsigned"),
        ("bf16", "znver4", "avx512-bf16"),
        ("bf16", "icelake-server", "fma"),
    ],
)
def test_the_quickest_micro_kernel_is_chosen(name, cpu, micro_kernel):
    (contraction,) = schedules(scheduled(built(name)[2], cpu=cpu), "contraction")
    assert contraction.micro_kernel == micro_kernel


def test_more_cores_get_more_tasks():
    def tasks(cores):
        (s,) = schedules(scheduled(built("packed")[2], cpu="x86-64-v3", cores=cores), "contraction")
        return -(-203 // (s.rows * s.row_tiles)) * -(-130 // (8 * s.vectors * s.panels))

    assert tasks(1) < 8 and tasks(64) >= 32


def test_many_pieces_are_copied_at_once():
    joins = [op for op in scheduled(built("many pieces")[2]).walk() if op.op_name == "linalg_ext.concatenate"]
    assert [len(op.pieces) for op in joins] == [28]


STEERED = [
    ("packed", 'contraction<rows = 3, vectors = 1, strategy = "in_place", row_tiles = 5, panels = 2, unroll = 3>'),
    ("packed", "contraction<run = 16, slab = 8, rows_inside = false, prefetch = 3, threaded = false>"),
    ("packed", "contraction<vectors = 4, rows_inside = false, prefetch_rows = true, finished_vectors = 4>"),
    ("packed at load", "contraction<vectors = 2, rows_inside = false, prefetch_rows = true, finished_vectors = 1>"),
    ("packed at load", 'contraction<strategy = "streamed", vectors = 2>'),
    ("perceptron", "contraction<rows = 5, vectors = 2, edge_rows = 3, finished_rows = 4, prefetch_finish = true>"),
    ("packed", "contraction<rows = 3, vectors = 3, finished_rows = 2, finished_vectors = 1>"),
    ("in slabs", "contraction<rows = 6, edge_rows = 3>"),
    ("packed by transposing", "contraction<turn = []>"),
    ("attention", "dispatch<tiled_loops = 3, tile = 7, cold = true>"),
    ("transpose", "nest<turn = [], order = [1, 0], vector = [1], lanes = 2, chunks = [3, 5]>"),
    ("dot products", "fold<vector = [0], lanes = 2, run = 5>"),
    ("dot products", "nest<streams = 8, chunks = [3]>"),
    ("scans", "scan<line_lanes = 4, run = 3>"),
    ("scatter by owners", "scatter<owners = 5>"),
    ("scatter of elements", "scatter<vector = [0], lanes = 2, block = 6, owners = 3>"),
    ("colliding assignments", "scatter<vector = [0], lanes = 8>"),
    ("histogram", "scatter<vector = []>"),
]


@pytest.mark.parametrize(("name", "pin"), STEERED)
def test_a_pinned_schedule_gives_the_right_results(name, pin, tmp_path):
    g, results, source = built(name)
    g.check(results, pinned(source, tmp_path, pin))


@pytest.mark.parametrize(
    ("name", "pin", "message"),
    [
        ("packed", "contraction<rows = 40>", "rows = 40"),
        ("packed", "contraction<rows = 1, edge_rows = 1>", "it can be 0;"),
        ("packed", 'contraction<strategy = "ahead">', 'it can be "in_place"'),
        ("packed", 'contraction<micro_kernel = "vnni-bytes">', 'it can be "fma"'),
        ("packed", "contraction<vectors = 3, finished_vectors = 2>", "it can be 1;"),
        ("packed", "contraction<height = 4>", "expected"),
        ("packed", 'contraction<rows = "4">', "'rows' must be an integer"),
        ("packed", "line 99: contraction<rows = 4>", "the lines that have a contraction: 2"),
        ("packed", "tiles<rows = 4>", "it starts with"),
        ("scatter by owners", "scatter<order = [1, 0]>", "updates may collide"),
        ("sum of columns", "nest<streams = 2>", "only 1, unless"),
        ("dot products", "nest<lanes = 3>", "lanes = 3"),
    ],
)
def test_an_impossible_schedule_is_refused(name, pin, message, tmp_path):
    with pytest.raises(comp.Error, match=re.escape(message)):
        pinned(built(name)[2], tmp_path, pin)


def test_a_schedule_can_be_edited_in_the_text(tmp_path):
    g, results, source = built("packed")
    text = str(scheduled(source))
    assert str(comp.parse(text)) == text
    rest = tmp_path / "rest.yaml"
    rest.write_text("pipelines: {as-is: {steps: []}}")
    steered = re.sub(r"#codegen.contraction<.*?>", "#codegen.contraction<rows = 2>", text)
    g.check(results, comp.compile(steered, pipeline="as-is", pipelines=rest))
    with pytest.raises(comp.Error, match="rows = 99"):
        comp.compile(steered.replace("rows = 2", "rows = 99"), pipeline="as-is", pipelines=rest)


@pytest.mark.parametrize(("spare", "is_cold"), [(0, False), (600, True)])
def test_work_that_callers_would_not_notice_is_compiled_quickly(spare, is_cold):
    module = scheduled(
        f"""module attributes {{codegen.spare_cycles = {spare}}} {{
      func.func @main(%x: tensor<1000xf32>) -> tensor<1000xf32> {{
        %0 = stablehlo.negate %x : tensor<1000xf32>
        return %0 : tensor<1000xf32>
      }}
    }}""",
        cpu="x86-64-v3",
    )
    assert [each.cold for each in schedules(module, "dispatch")] == [is_cold]


@pytest.mark.parametrize(("size", "is_cold"), [(10_000, False), (10_000_000, True)])
def test_work_that_is_next_to_none_of_a_call_is_compiled_quickly(size, is_cold):
    small, big = "tensor<1000xf32>", f"tensor<{size}xf32>"
    module = scheduled(
        f"""func.func @main(%x: {small}, %y: {big}) -> ({small}, {big}) {{
      %0 = stablehlo.negate %x : {small}
      %1 = stablehlo.tanh %y : {big}
      return %0, %1 : {small}, {big}
    }}""",
        cpu="x86-64-v3",
    )
    assert [each.cold for each in schedules(module, "dispatch")] == [is_cold, False]
