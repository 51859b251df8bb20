"""Streams a chat answer from an unmodified Hugging Face model.

python examples/models/generate.py "Why is the sky blue?" --quantize int4

The first run exports the model, which needs PyTorch and transformers, and saves the program with its tokenizer.
Later runs start from that folder, and need only tokenizers and jinja2 beside comp.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import comp

CONTEXT = 2048


def prepare(name: str, quantize: str | None, folder: Path) -> None:
    import torch
    import transformers

    import comp_torch

    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)

    class Step(torch.nn.Module):
        """From tokens and the cache so far, to the last token's logits and the cache with those tokens."""

        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tokens, *past):
            cache = transformers.DynamicCache()
            for layer in range(len(past) // 2):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            logits = self.model(input_ids=tokens, past_key_values=cache, logits_to_keep=1).logits
            return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    with torch.no_grad():
        past = Step()(torch.zeros(1, 5, dtype=torch.int64))[1:]
    new, old = torch.export.Dim("new", min=1, max=CONTEXT), torch.export.Dim("old", min=0, max=CONTEXT)
    examples = torch.zeros(1, 3, dtype=torch.int64), *(x.contiguous() for x in past)
    export = comp_torch.export(Step(), *examples, dynamic_shapes=[{1: new}, ({2: old},) * len(past)])

    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    chat = {"template": tokenizer.chat_template or "{{ messages[0].content }}", "tokens": tokenizer.special_tokens_map}
    (folder / "chat.json").write_text(json.dumps(chat | {"end": tokenizer.eos_token_id}), encoding="utf-8")
    export.compile(quantize=quantize).save(folder / "model.comp")


def answer(folder: Path, question: str, most: int) -> Iterator[str]:
    """A piece of text for each token."""
    step, tokenizer = comp.load(folder / "model.comp")["main"], Tokenizer.from_file(str(folder / "tokenizer.json"))
    chat = json.loads((folder / "chat.json").read_text(encoding="utf-8"))
    template = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True).from_string(chat["template"])
    prompt = template.render(
        messages=[{"role": "user", "content": question}], add_generation_prompt=True, **chat["tokens"]
    )
    tokens, text = tokenizer.encode(prompt, add_special_tokens=False).ids, DecodeStream(skip_special_tokens=True)
    if not 0 < len(tokens) < CONTEXT:
        sys.exit(f"error: the prompt has {len(tokens)} tokens, and must have from 1 to {CONTEXT - 1}")
    past = [np.empty((*each.shape[:2], 0, each.shape[3]), each.dtype) for each in step.parameters[1:]]
    for _ in range(min(most, CONTEXT - len(tokens))):
        logits, *past = step(np.array([tokens]), *past)
        tokens = [int(logits.argmax())]
        if tokens == [chat["end"]]:
            return
        yield text.step(tokenizer, tokens[0]) or ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("question", nargs="?", default="Why is the sky blue?")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--quantize", choices=["f16", "bf16", "int8", "int4"])
    parser.add_argument("--saved", type=Path, help="the folder of the compiled model; by default, one under build/")
    parser.add_argument("--tokens", type=int, default=128)
    options = parser.parse_args()
    saved = options.saved or Path("build", f"{Path(options.model).name}-{options.quantize or 'f32'}")
    if not (saved / "model.comp").exists():
        print(f"compiling {options.model} into {saved}", file=sys.stderr)
        prepare(options.model, options.quantize, saved)
    times = [time.perf_counter()]
    for piece in answer(saved, options.question, options.tokens):
        print(piece, end="", flush=True)
        times.append(time.perf_counter())
    print()
    if len(times) > 2:
        pace = (len(times) - 2) / (times[-1] - times[1])
        print(f"first token after {times[1] - times[0]:.2f} s, then {pace:.0f} a second", file=sys.stderr)
