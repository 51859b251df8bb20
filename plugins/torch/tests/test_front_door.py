import numpy as np
import pytest

import comp
import comp_torch

torch = pytest.importorskip("torch")
pytest.importorskip("torch_mlir")
nn = torch.nn


@pytest.fixture
def model():
    torch.manual_seed(0)
    torch.compiler.reset()
    with torch.no_grad():
        yield nn.Sequential(nn.Linear(6, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3)).eval()


@pytest.mark.parametrize("freeze", [False, True])
def test_backend_follows_shapes_and_weights(model, freeze):
    compiled = torch.compile(model, backend="comp", options={"freeze": freeze})
    for batch in (2, 5, 5):
        x = torch.randn(batch, 6)
        torch.testing.assert_close(compiled(x), model(x))
        model[0].weight.mul_(-2)


def test_backend_changes_an_argument_in_place():
    def f(total, x):
        total += x
        return (x * 2).to(torch.bfloat16)

    total = torch.ones(3)
    doubled = torch.compile(f, backend="comp")(total, torch.arange(3.0))
    assert total.tolist() == [1, 2, 3]
    assert doubled.dtype is torch.bfloat16 and doubled.tolist() == [0, 2, 4]


def test_export_names_the_weights(model, tmp_path):
    batch = [{0: torch.export.Dim("batch")}]
    export = comp_torch.export(model, torch.randn(2, 6), dynamic_shapes=batch, path=tmp_path / "net.mlir")
    assert set(export.weights) == set(model.state_dict())
    x = torch.randn(7, 6)
    program = comp.compile(tmp_path / "net.mlir", params=tmp_path / "net.safetensors")
    np.testing.assert_allclose(program["main"](x.numpy()), model(x), rtol=1e-4, atol=1e-5)


def test_export_refuses_a_model_in_training():
    with pytest.raises(comp.Error, match="changes running_mean in place"):
        comp_torch.export(nn.BatchNorm1d(3), torch.randn(4, 3))


@pytest.mark.parametrize("norm_first", [False, True])
def test_layers_that_pytorch_fuses_for_inference(norm_first):
    torch.compiler.reset()
    encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first).eval()
    attention, padding = nn.MultiheadAttention(8, 2, batch_first=True).eval(), torch.tensor([[0, 0, 1], [0, 0, 0]]) > 0
    for parameter in [*encoder.parameters(), *attention.parameters()]:
        nn.init.normal_(parameter, std=0.5)

    def f(x):
        y = encoder(x, src_key_padding_mask=padding)
        return attention(y, y, y), nn.functional.interpolate(y, scale_factor=2)

    with torch.no_grad():
        x = torch.randn(2, 3, 8)
        torch.testing.assert_close(torch.compile(f, backend="comp")(x), f(x), rtol=1e-4, atol=1e-4)
