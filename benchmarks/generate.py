"""Times transformers' own `generate` for 64 tokens, with the model's `forward` in eager PyTorch and on comp.

The two take turns, and a time is the lowest of the rounds. The tokens must be equal.
"""

import argparse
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


def measure(model, inputs, freeze):
    def generate(forward):
        model.forward, start = forward, time.perf_counter()
        tokens = model.generate(**inputs, min_new_tokens=TOKENS, max_new_tokens=TOKENS, do_sample=False)
        return tokens, time.perf_counter() - start

    torch.compiler.reset()
    counts = torch._dynamo.utils.counters["stats"]
    counts.clear()
    forwards = model.forward, torch.compile(model.forward, backend="comp", options={"freeze": freeze})
    (expected, _), (tokens, first) = map(generate, forwards)
    torch.testing.assert_close(tokens, expected)
    eager, ours = map(min, zip(*([generate(forward)[1] for forward in forwards] for _ in range(ROUNDS))))
    return (
        f"{counts['unique_graphs']} graphs, {first:.0f} s; eager {eager:.2f} s, comp {ours:.2f} s, {eager / ours:.2f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(MODELS))
    parser.add_argument("--freeze", action="store_true", help="make the weights constants")
    given = parser.parse_args()
    if unknown := set(given.names) - set(MODELS):
        parser.error(f"unknown model {unknown.pop()}")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    for name in given.names or MODELS:
        print(f"{name:8}", measure(*MODELS[name](), given.freeze), flush=True)


if __name__ == "__main__":
    main()
