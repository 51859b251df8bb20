"""Times a training step of DistilBERT in eager PyTorch, Inductor and comp, and the wait for the first one.

    python benchmarks/training.py [--systems eager,inductor,comp] [--batch 8] [--length 128]

A step is the forward pass with dropout, the backward pass, and an update by PyTorch's fused AdamW. The first result is
that of the first step, in a new process with empty caches. For the steps the systems take turns in one process, and a
time is the lowest of the rounds' medians. Inductor needs a C++ compiler.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

import torch
import transformers

ROUNDS, STEPS = 3, 3
SETTLE_SECONDS = 0.1  # Idle workers spin for a while, and would take cores from the next system.


def training_step(system, batch, length):
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        "distilbert/distilbert-base-uncased"
    ).train()
    tokens, labels = torch.randint(1000, 20000, (batch, length)), torch.arange(batch) % 2
    forward = model if system == "eager" else torch.compile(model, backend=system)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def step():
        forward(tokens, torch.ones_like(tokens), labels=labels).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call):
    time.sleep(SETTLE_SECONDS)
    return statistics.median(seconds(call) for _ in range(STEPS))


def first_result(system):
    command = [sys.executable, __file__, *sys.argv[1:], "--first", system]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--systems", default="eager,inductor,comp")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--first", metavar="SYSTEM", help="only print the seconds of this system's first step")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if options.first:
        return print(seconds(training_step(options.first, options.batch, options.length)))

    systems = options.systems.split(",")
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"COMP_CACHE": f"{folder}/comp", "TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor"}
        firsts = [first_result(system) for system in systems]
        steps = [training_step(system, options.batch, options.length) for system in systems]
        for step in steps:
            step()
        rounds = [[median_seconds(step) for step in steps] for _ in range(ROUNDS)]
    print(f"{'':10}{'first result':>14}{'step':>12}")
    for system, first, times in zip(systems, firsts, zip(*rounds), strict=True):
        print(f"{system:10}{first:12.1f} s{1000 * min(times):9.0f} ms")


if __name__ == "__main__":
    main()
