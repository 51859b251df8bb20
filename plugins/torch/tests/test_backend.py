"""`torch.compile(backend="comp")` behaves as eager does."""

import math
import multiprocessing
import os
import time
import warnings

import pytest

import comp

torch = pytest.importorskip("torch")
nn, functional, assert_close = torch.nn, torch.nn.functional, torch.testing.assert_close


@pytest.fixture(autouse=True)
def compiles(monkeypatch):
    """The texts that are compiled. An op that falls back to PyTorch fails the test."""
    torch.manual_seed(0)
    torch.compiler.reset()
    texts, real = [], comp.compile
    monkeypatch.setattr(comp, "compile", lambda text, **options: texts.append(text) or real(text, **options))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*so PyTorch runs it")
        yield texts


def compiled(function, **options):
    return torch.compile(function, backend="comp", fullgraph=True, **options)


@pytest.mark.parametrize("freeze", [False, True])
@torch.no_grad()
def test_one_program_serves_all_sizes_and_follows_the_weights(freeze, compiles):
    model = nn.Sequential(nn.Linear(6, 8), nn.LayerNorm(8), nn.GELU()).eval()
    fast = compiled(model, dynamic=True, options={"freeze": freeze})
    for batch in (2, 5, 7):
        x = torch.randn(batch, 6)
        assert_close(fast(x), model(x))
    assert len(compiles) == 1
    model[0].weight.mul_(-2)
    assert_close(fast(x), model(x))


@torch.no_grad()
def test_a_frozen_buffer_that_changes_becomes_an_input(compiles):
    model, x = nn.BatchNorm1d(2).eval(), torch.randn(3, 2)
    fast = compiled(model, options={"freeze": True})
    for _ in range(4):
        assert_close(fast(x), model(x))
        model.running_mean += 1
    assert len(compiles) == 2


@pytest.mark.parametrize("change", ["running statistics", "a fused optimizer", ".data"])
def test_frozen_weights_follow_changes_that_pytorch_does_not_count(change):
    model, x = nn.BatchNorm1d(3).eval(), torch.randn(9, 3) + 3
    fast = torch.no_grad()(compiled(model, options={"freeze": True}))
    fast(x)
    if change == "running statistics":
        model.train()(x), model.eval()
    elif change == "a fused optimizer":
        model(x).sum().backward()
        torch.optim.AdamW(model.parameters(), 0.1, fused=True).step()
    else:
        model.weight.data.mul_(2)
    assert_close(fast(x), model(x))


def test_checkpointing_drops_the_same_elements_again():
    def block(x):
        return torch.utils.checkpoint.checkpoint(lambda x: functional.dropout(x) * x, x, use_reentrant=False)

    fast, x = compiled(lambda x: torch.stack([block(x), block(x)])), torch.ones(200, requires_grad=True)
    first, second = fast(x), fast(x)
    assert set(first.unique().tolist()) == {0, 2} and not first.equal(second) and not first[0].equal(first[1])
    first.sum().backward()
    assert_close(x.grad, 2 * first.sum(0))


def test_a_convolution_with_a_dynamic_window_and_groups():
    def blurred(x, kernel):
        return functional.conv2d(x, kernel, padding=1, groups=x.shape[1])

    fast = compiled(blurred, dynamic=True)
    for channels, side in (6, 3), (4, 2):
        inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, channels, 9, 8), (channels, 1, side, side))]
        ours, theirs = ([y := f(*inputs), *torch.autograd.grad(y.sin().sum(), inputs)] for f in (fast, blurred))
        assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def test_arithmetic_on_dynamic_numbers():
    def mixed(x, n, m):
        return x + abs(n) + (n & m) + (n | m) + torch.sym_ite(n > m, n, 2 * m)

    fast, x = compiled(mixed, dynamic=True), torch.zeros(3)
    for numbers in (-7, 5), (13, 6):
        assert_close(fast(x, *numbers), mixed(x, *numbers))


def test_binary_cross_entropy_takes_only_probabilities():
    fast, target = compiled(lambda x, y: functional.binary_cross_entropy(x, y)), torch.rand(2)
    assert_close(fast(torch.tensor([0, 0.3]), target), functional.binary_cross_entropy(torch.tensor([0, 0.3]), target))
    with pytest.raises(RuntimeError, match="input should be between 0 and 1"):
        fast(torch.tensor([0, 1.5]), target)


def test_python_floats_of_a_dynamic_graph():
    def scaled(x, factor):
        return x * math.sqrt(2.0 / factor)

    fast, x = compiled(scaled, dynamic=True), torch.randn(5)
    for factor in (3.0, 0.7):
        assert_close(fast(x, factor), scaled(x, factor))


def test_a_tensor_that_is_only_measured_is_not_computed():
    from torch.fx.experimental.proxy_tensor import make_fx

    from comp_torch.compiling.partition import partitioned
    from comp_torch.compiling.segments import Settings

    def measured(x):
        return x.sum().expand((x @ x.T).view(-1).shape[0]) + 1

    x = torch.randn(6, 5)
    fast = partitioned(make_fx(measured, tracing_mode="symbolic")(x), Settings({}))
    with torch.autograd.profiler.profile() as profile:
        result = fast(x)
    assert_close(result, measured(x))
    assert "aten::mm" not in {event.name for event in profile.function_events}


def test_gradients():
    convolution, up = nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.ConvTranspose2d(6, 4, 2, 2)

    def f(x):
        y = functional.avg_pool2d(up(functional.max_pool2d(convolution(x), 2)), 3, 2, 1, ceil_mode=True)
        return functional.scaled_dot_product_attention(y, y[:, :2], y[:, 2:], is_causal=True, enable_gqa=True)

    x = torch.randn(2, 4, 11, 8, requires_grad=True)
    inputs = [x, *convolution.parameters(), *up.parameters()]
    ours, theirs = (torch.autograd.grad(g(x).square().sum(), inputs) for g in (compiled(f), f))
    assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


def test_lazy_conjugates():
    def f(x):
        return (x * 2j).conj()

    x, weights = torch.randn(2, 3, dtype=torch.cfloat, requires_grad=True), torch.randn(2, 3, dtype=torch.cfloat)
    assert_close(*(torch.autograd.grad(g(x.conj()), x, weights) for g in (compiled(f), f)))


@pytest.mark.parametrize("foreach", [False, True])
def test_an_optimizer_compiles(foreach):
    weights = [nn.Parameter(torch.arange(3.0)) for _ in range(2)]
    ours, theirs = (torch.optim.AdamW([weight], foreach=foreach) for weight in weights)
    for step in torch.compile(ours.step, backend="comp"), theirs.step:
        for weight in weights:
            weight.grad = torch.tensor([1.0, -2, 3])
        step(), step()
    assert_close(*weights)


def test_views_and_strides_are_eagers():
    def f(x):
        y = x.t() + 1
        return y, y[0], x[1]

    x = torch.zeros(2, 3)
    y, row, part = compiled(f)(x)
    row.zero_(), part.fill_(5)
    assert y.stride() == (1, 3) and y.tolist() == [[0, 0], [1, 1], [1, 1]] and x[1].tolist() == [5, 5, 5]


def test_strided_inputs_are_not_copied(monkeypatch):
    from comp_vm import boundary

    monkeypatch.setattr(boundary, "make_dense", None)
    whole = torch.randn(6, 8)
    inputs = whole[:3, :4].contiguous().t(), whole[1:5, 2:5], whole[:4, ::3], whole[0, :3].expand(4, 3)
    assert_close(compiled(lambda *xs: torch.stack(xs) * 2)(*inputs), torch.stack(inputs) * 2)


def test_a_cache_is_updated_in_place(monkeypatch):
    from comp_vm import boundary

    monkeypatch.setattr(boundary, "update", None)  # It would copy.
    cache = torch.zeros(2, 50, 4)
    step = compiled(lambda cache, at, row: cache.index_copy_(1, at, row).sum())
    assert [step(cache, torch.tensor([at]), torch.ones(2, 1, 4)).item() for at in (0, 3)] == [8, 16]
    assert cache[0, :4, 0].tolist() == [1, 0, 0, 1]


def test_inputs_that_swap_their_contents():
    def f(x, y):
        old = x.clone()
        x.copy_(y), y.copy_(old)
        return old

    x, y = torch.zeros(3), torch.ones(3)
    assert (compiled(f)(x, y).tolist(), x.tolist(), y.tolist()) == ([0] * 3, [1] * 3, [0] * 3)


def test_an_index_out_of_range_names_the_op_and_the_line():
    def f(x, at):
        return x[at]

    fast = compiled(f)
    assert fast(torch.arange(4), torch.tensor([-1])).tolist() == [3]
    with pytest.raises(IndexError, match=rf"test_backend.py:{f.__code__.co_firstlineno + 1}.*aten.index.* -5, "):
        fast(torch.arange(4), torch.tensor([-5]))


def test_a_singular_matrix_fails_the_call():
    invert, a = compiled(lambda a: torch.linalg.inv(a)), torch.tensor([[0.0, 2], [4, 1]])
    assert_close(invert(a), a.inverse())
    with pytest.raises(RuntimeError, match="singular"):
        invert(torch.ones(2, 2))


def test_random_numbers_follow_the_seed():
    draw = compiled(lambda x: torch.stack([functional.dropout(x, 0.25), torch.randn_like(x), torch.rand_like(x)]))
    ones = torch.ones(20_000)
    torch.manual_seed(1)
    first, second = draw(ones), draw(ones)
    torch.manual_seed(1)
    assert torch.equal(draw(ones), first) and not torch.equal(first, second)
    assert_close(first.mean(1), torch.tensor([1, 0, 0.5]), atol=0.03, rtol=0)
    assert_close(first.var(1), torch.tensor([1 / 3, 1, 1 / 12]), atol=0, rtol=0.05)
    assert_close(first.corrcoef(), torch.eye(3), atol=0.03, rtol=0)


def test_an_op_that_comp_lacks_runs_in_pytorch_with_one_warning(compiles):
    @torch.library.custom_op("comp_tests::triple", mutates_args=())
    def triple(x: torch.Tensor) -> torch.Tensor:
        return 3 * x

    triple.register_fake(torch.empty_like)
    with pytest.warns(UserWarning, match="comp lacks comp_tests.triple") as caught:
        result = compiled(lambda x: triple(triple(x + 1)[1:]) + x.shape[0], dynamic=True)(torch.zeros(3))
    assert result.tolist() == [12, 12] and len(compiles) == 2
    assert sum("triple" in str(warning.message) for warning in caught) == 1


def test_sizes_that_depend_on_data(compiles):
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True):
        fast = compiled(lambda x: x[x > 0] * x.max().item())
        assert fast(torch.tensor([2.0, -1, 1])).tolist() == [4, 2]
        assert fast(torch.tensor([-2.0, -1, -1])).tolist() == []
    assert len(compiles) == 1


def test_autocast_inference_mode_and_mode():
    model, x = nn.Linear(16, 4), torch.randn(3, 16)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        assert_close(compiled(model, mode="max-autotune")(x), model(x))


@pytest.mark.skipif(torch.get_num_threads() < 2, reason="PyTorch has no workers")
def test_pytorchs_threads_are_dismissed_and_come_back(monkeypatch):
    from comp_torch.compiling import threads

    monkeypatch.setattr(threads, "_RESTART_SECONDS", -1)
    x, wanted = torch.ones(1 << 20), torch.get_num_threads()
    for _ in range(2):
        assert (x + x).sum() == 1 << 21
        working = set(os.listdir("/proc/self/task"))
        threads.quieting_pytorch(int)()
        for _ in range(1000):  # A thread that has been joined may be listed a moment longer.
            if gone := working - set(os.listdir("/proc/self/task")):
                break
            time.sleep(0.01)
        assert gone and torch.get_num_threads() == wanted


def test_a_forked_child_dismisses_no_threads(monkeypatch):
    from comp_torch.compiling import threads

    monkeypatch.setattr(threads, "_RESTART_SECONDS", -1)
    torch.ones(1 << 20).sum()
    with warnings.catch_warnings(action="ignore"):
        child = multiprocessing.get_context("fork").Process(target=threads.quieting_pytorch(int))
        child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("freeze", [False, True])
def test_the_weights_of_torchao(freeze):
    ao = pytest.importorskip("torchao.quantization")
    model, x = nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 32)).eval(), torch.randn(5, 64)
    ao.quantize_(model[0], ao.Int8WeightOnlyConfig())
    ao.quantize_(model[2], ao.IntxWeightOnlyConfig(weight_dtype=torch.int4, granularity=ao.PerGroup(32)))
    assert type(model[0].weight) is not type(model[2].weight) is not nn.Parameter
    with torch.no_grad():
        assert_close(compiled(model, options={"freeze": freeze})(x), model(x))


def test_the_cache_finds_the_programs(tmp_path, monkeypatch):
    monkeypatch.setenv("COMP_CACHE", str(tmp_path))
    for _ in range(2):
        torch.compiler.reset()
        assert compiled(lambda x: x.flip(0) + 1, dynamic=True)(torch.arange(3)).tolist() == [3, 2, 1]
    assert len(list(tmp_path.iterdir())) == 1


@torch.no_grad()
def test_layers_that_pytorch_fuses_for_inference():
    encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    attention, padding = nn.MultiheadAttention(8, 2, batch_first=True).eval(), torch.tensor([[0, 0, 1], [0, 0, 0]]) > 0

    def f(x):
        y = encoder(x, src_key_padding_mask=padding)
        return attention(y, y, y)

    x = torch.randn(2, 3, 8)
    assert_close(compiled(f)(x), f(x), rtol=1e-4, atol=1e-4)
