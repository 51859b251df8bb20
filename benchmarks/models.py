"""Times two of transformers' models, exported to comp, in PyTorch eager and in ONNX Runtime, with equal threads.

    python benchmarks/models.py [minilm] [resnet50]

The systems take turns, in several rounds, so that a noisy spell hits them alike. Each figure is the lowest of the
rounds' medians. Every result is first checked against PyTorch's.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers

import comp_torch

THREADS = int(os.environ.setdefault("COMP_THREADS", str(os.cpu_count())))
ROUNDS, CALLS = 5, 7
SETTLE_SECONDS = 0.15  # Idle workers spin for a while, and would take cores from the next system.


class FirstOutput(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name)
        self.eval()

    def forward(self, x):
        return self.model(x)[0]


def minilm():
    return FirstOutput("sentence-transformers/all-MiniLM-L6-v2"), [torch.randint(1000, 20000, (1, 128))]


def resnet50():
    return FirstOutput("microsoft/resnet-50"), [torch.randn(1, 3, 224, 224)]


def with_comp(model, inputs):
    main, arrays = comp_torch.export(model, *inputs).compile()["main"], [x.numpy() for x in inputs]
    return lambda: main(*arrays)


def with_pytorch(model, inputs):
    return torch.inference_mode()(lambda: model(*inputs))


def with_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        torch.onnx.export(model, tuple(inputs), path, external_data=False, verbose=False)
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {argument.name: x.numpy() for argument, x in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feed)


SYSTEMS = {"comp": with_comp, "PyTorch": with_pytorch, "ONNX Runtime": with_onnxruntime}
MODELS = {make.__name__: make for make in (minilm, resnet50)}


def arrays(results):
    return [np.asarray(result) for result in (results if isinstance(results, tuple | list) else [results])]


def median_ms(run):
    time.sleep(SETTLE_SECONDS)
    run()
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def measure(model, inputs):
    runs = {name: prepare(model, inputs) for name, prepare in SYSTEMS.items()}
    expected = arrays(runs["PyTorch"]())
    for name, run in runs.items():
        for actual, wanted in zip(arrays(run()), expected, strict=True):
            np.testing.assert_allclose(actual, wanted, rtol=1e-3, atol=1e-3, err_msg=name)
    rounds = [[median_ms(run) for run in runs.values()] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def main(names):
    if unknown := set(names) - set(MODELS):
        sys.exit(f"unknown model {unknown.pop()}: choose from {', '.join(MODELS)}")
    torch.set_num_threads(THREADS)
    torch.manual_seed(0)
    rows = {name: measure(*MODELS[name]()) for name in names or MODELS}
    print(f"{f'ms, {THREADS} threads':16}", *(f"{system:>13}" for system in SYSTEMS))
    for name, times in rows.items():
        print(f"{name:16}", *(f"{ms:13.1f}" for ms in times))
    means = [statistics.geometric_mean(column) for column in zip(*rows.values())]
    print(f"{'time / comp':16}", *(f"{mean / means[0]:12.2f}x" for mean in means))


if __name__ == "__main__":
    main(sys.argv[1:])
