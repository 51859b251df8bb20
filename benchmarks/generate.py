"""Times transformers' own `generate` for 64 tokens, with the model's `forward` in eager PyTorch and on comp.

The two take turns, and a time is the lowest of the rounds. The tokens must be equal.
"""

import argparse
import functools
import time

import torch
import transformers

TOKENS, ROUNDS = 64, 5


def from_text(cls, name, text):
    inputs = transformers.AutoTokenizer.from_pretrained(name)(text, return_tensors="pt")
    return cls.from_pretrained(name, dtype=torch.float32), dict(inputs)


def smollm2():
    return from_text(transformers.AutoModelForCausalLM, "HuggingFaceTB/SmolLM2-135M", "The history of compilers begins")


def t5():
    text = "translate English to German: The house is wonderful and the garden is large."
    return from_text(transformers.AutoModelForSeq2SeqLM, "google-t5/t5-small", text)


def whisper():
    model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained("openai/whisper-tiny")
    return model, {"input_features": 0.3 * torch.randn(1, 80, 3000), "language": "en"}


MODELS = {make.__name__: make for make in (smollm2, t5, whisper)}


def generate(model, inputs, forwards):
    """The tokens, the seconds in all, and those spent outside `forwards`, which has one for each module."""
    inside = []

    def timed(forward):
        @functools.wraps(forward)
        def call(*arguments, **keywords):
            start = time.perf_counter()
            result = forward(*arguments, **keywords)
            inside.append(time.perf_counter() - start)
            return result

        return call

    for module, forward in forwards.items():
        module.forward = timed(forward)
    start = time.perf_counter()
    tokens = model.generate(**inputs, min_new_tokens=TOKENS, max_new_tokens=TOKENS, do_sample=False)
    seconds = time.perf_counter() - start
    return tokens, seconds, seconds - sum(inside)


def measure(model, inputs, freeze, with_encoder):
    torch.compiler.reset()
    counts = torch._dynamo.utils.counters["stats"]
    counts.clear()
    modules = [model, model.get_encoder()] if with_encoder and model.config.is_encoder_decoder else [model]
    eager = {module: module.forward for module in modules}
    ours = {module: torch.compile(module.forward, backend="comp", options={"freeze": freeze}) for module in modules}
    (expected, *_), (tokens, first, _) = (generate(model, inputs, forwards) for forwards in (eager, ours))
    torch.testing.assert_close(tokens, expected)
    rounds = [[generate(model, inputs, forwards)[1:] for forwards in (eager, ours)] for _ in range(ROUNDS)]
    (slow, _), (fast, outside) = map(min, zip(*rounds))
    times = f"eager {slow:.2f} s, comp {fast:.2f} s ({outside:.2f} s outside forward), {slow / fast:.2f}x"
    return f"{counts['unique_graphs']} graphs, {first:.0f} s; {times}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(MODELS))
    parser.add_argument("--freeze", action="store_true", help="make the weights constants")
    parser.add_argument("--encoder", action="store_true", help="compile the encoder's forward too")
    given = parser.parse_args()
    if unknown := set(given.names) - set(MODELS):
        parser.error(f"unknown model {unknown.pop()}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    for name in given.names or MODELS:
        print(f"{name:8}", measure(*MODELS[name](), given.freeze, given.encoder), flush=True)


if __name__ == "__main__":
    main()
