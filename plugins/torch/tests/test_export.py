"""`comp_torch.export`, and the files of `torch.export.save`."""

import numpy as np
import pytest

import comp
import comp_torch
from comp.testing import run_comp

torch = pytest.importorskip("torch")
nn, Dim = torch.nn, torch.export.Dim


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def assert_close(ours, theirs):
    ours, theirs = (torch.utils._pytree.tree_leaves(results) for results in (ours, theirs))
    torch.testing.assert_close([torch.from_numpy(x) for x in ours], theirs, rtol=1e-4, atol=1e-5, equal_nan=True)


def test_weights_are_named_and_sizes_are_checked(tmp_path):
    model = nn.Sequential(nn.Linear(6, 8), nn.LayerNorm(8)).eval()
    batch = [{0: Dim("batch", max=10)}]
    export = comp_torch.export(model, torch.randn(2, 6), dynamic_shapes=batch, path=tmp_path / "net.mlir")
    assert set(export.weights) == set(model.state_dict()) and "aten" not in {
        op.dialect.name for op in export.module.walk()
    }
    main, x = comp.compile(tmp_path / "net.mlir", params=tmp_path / "net.safetensors")["main"], torch.randn(11, 6)
    assert_close(main(x[:7].numpy()), model(x[:7]))
    with pytest.raises(comp.Error, match="at most 10, got 11"):
        main(x.numpy())


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def both_ways(program, folder):
    torch.export.save(program, folder / "model.pt2")
    return comp_torch.export(program).compile()["main"], comp.compile(folder / "model.pt2")["main"]


ASSUMPTIONS = {  # a function, and shapes: that of the trace, one that takes its path, and one that does not
    "parity": (lambda x: x * 2 if x.shape[0] % 2 else x * 3, [6], [4], [1]),
    "a remainder": (lambda x: x * 2 if x.shape[0] % 4 > 0 else x * 3, [6], [5], [8]),
    "a difference": (lambda x: x * 2 if x.shape[0] - x.shape[1] > 0 else x * 3, [6, 4], [5, 1], [3, 5]),
    "one size apart": (lambda x: x * 2 if x.shape[0] == 3 else x * 3, [6], [1], [3]),
    "the longer side": (lambda x: x.sum(0) if x.shape[0] > x.shape[1] else x.sum(1), [6, 4], [5, 2], [3, 5]),
    "the area": (lambda x: x * 2 if x.numel() > 16 else x * 3, [6, 4], [1, 17], [1, 5]),
    "a slice of a table": (lambda x: x @ torch.ones(16, 16).tril()[: x.shape[1], : x.shape[1]], [2, 8], [2, 16], None),
    "the last columns": (lambda x: x[:, -4:] * 2, [3, 8], [8, 4], None),
    "chunks": (lambda x: x.chunk(4)[-1] * 2, [8], [7], [6]),
    "strides": (lambda x: x[:, 1:, ::2].mT.flatten() + 1, [2, 8, 6], [1, 3, 2], None),
    "a scale": (lambda x: x * (3 / (x.shape[0] - 1)), [6], [2], [1]),
}


@pytest.mark.parametrize("name", ASSUMPTIONS)
def test_sizes_that_would_take_another_path_fail_the_call(name, tmp_path):
    function, traced, same, other = ASSUMPTIONS[name]
    program = torch.export.export(Function(function), (torch.ones(traced),), dynamic_shapes=[[Dim.AUTO] * len(traced)])
    for main in both_ways(program, tmp_path):
        x = torch.randn(same)
        assert_close(main(x), function(x))
        if other:
            with pytest.raises(comp.Error, match=r"traced for .*x\.shape\[0\]|traced as|divided by zero"):
                main(torch.randn(other))


def test_a_derived_size_is_checked(tmp_path):
    program = torch.export.export(Function(abs), (torch.ones(7),), dynamic_shapes=[[3 * Dim("n") + 1]])
    for main in both_ways(program, tmp_path):
        assert len(main(torch.ones(10))) == 10
        with pytest.raises(comp.Error, match=r"traced as 3\*n \+ 1"):
            main(torch.ones(9))


def test_a_condition_that_cannot_be_checked_is_named():
    model = Function(lambda x: x * 2 if round(x.shape[0] / 3, 1) > 1 else x)
    with pytest.warns(UserWarning, match="traced for round.*cannot check"):
        main = comp_torch.export(model, torch.ones(14), dynamic_shapes=[[Dim.AUTO]]).compile()["main"]
    assert_close(main(torch.ones(9)), model(torch.ones(9)))


@pytest.mark.parametrize("target", ["cpu", "vmla"])
def test_buffers_that_change_are_state(target, tmp_path):
    model, x = nn.BatchNorm1d(3), torch.randn(4, 3)
    export = comp_torch.export(model, x)
    export.save(tmp_path / "norm.mlir")
    assert list(np.load(tmp_path / "norm.state.npz")) == list(export.state)
    comp.compile(tmp_path / "norm.mlir", target, params=tmp_path / "norm.safetensors").save(tmp_path / "norm.comp")
    main = comp.load(tmp_path / "norm.comp")["main"]
    for _ in range(2):
        assert_close(main(x.numpy(), *export.state.values()), model(x))
    assert_close(export.state, {name: model.get_buffer(name) for name in export.state})
    assert export.state["num_batches_tracked"] == 2


class Cache:
    def __init__(self, keys):
        self.layers, self.name = [keys], "cache"


def test_keywords_and_objects():
    class Step(nn.Module):
        def forward(self, x, *, cache, scale):
            cache.layers[0] = torch.cat([cache.layers[0], x * scale])
            return {"sum": x.sum(), "nothing": None, "cache": cache}

    main = comp_torch.export(Step(), torch.ones(1), cache=Cache(torch.zeros(2)), scale=3).compile()["main"]
    assert [x.tolist() for x in main(np.float32([2]), np.float32([4, 5]))] == [2, [4, 5, 6]]


def test_a_pt2_file_runs(tmp_path):
    model, x = nn.Linear(2, 1), torch.ones(2)
    model.weight.fill_(2), model.bias.fill_(0.5)
    program = torch.export.export(model, (x,))
    torch.export.save(program, tmp_path / "model.pt2")
    assert "4.5" in run_comp("run", str(tmp_path / "model.pt2"), "--input", "2xf32=1 1")
    assert comp_torch.export(program).compile()["main"](x.numpy()) == 4.5
    with pytest.raises(comp.Error, match="is a zip archive"):
        comp.compile((tmp_path / "model.pt2").read_bytes()[:-100])


def test_an_op_that_comp_lacks_is_named_with_its_line():
    class Counts(nn.Module):
        def forward(self, x):
            return torch.poisson(x)

    line = Counts.forward.__code__.co_firstlineno + 1
    with pytest.raises(comp.Error, match=rf"test_export.py:{line}.*lacks aten.poisson"):
        comp_torch.export(Counts(), torch.ones(2))


def test_control_flow():
    from torch._higher_order_ops import scan, while_loop

    def f(x, n):
        y = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: -x, (x,))
        _, y = while_loop(lambda i, y: i < n, lambda i, y: (i + 1, y * x), (torch.tensor(0), y))
        return scan(lambda total, row: (total + row, total * row), torch.ones(3), y)

    main = comp_torch.export(f, torch.ones(4, 3), torch.tensor(1)).compile()["main"]
    for x, n in (torch.rand(4, 3), 2), (-torch.rand(4, 3), 0):
        y = (x.sin() if n else -x) * x**n
        totals = 1 + torch.cat([torch.zeros(1, 3), y.cumsum(0)])
        assert_close(main(x.numpy(), n), (totals[-1], totals[:-1] * y))


def test_recurrent_layers_are_loops():
    layers = nn.LSTM(3, 5, 2, batch_first=True, bidirectional=True, proj_size=2), nn.GRU(4, 3), nn.RNN(3, 2, bias=False)

    class Stack(nn.Sequential):
        def forward(self, x):
            states = []
            for layer in self:
                x, state = layer(x)
                states.append(state)
            return x, states

    model, x = Stack(*layers), torch.randn(2, 6, 3)
    export = comp_torch.export(model, x)
    assert str(export.module).count("stablehlo.while") == 6
    assert_close(export.compile()["main"](x.numpy()), model(x))
