"""Greedy text generation with distilgpt2. The key-value cache is donated, so each step updates it in place.

python examples/models/generate.py "A prompt"
"""

import sys

import numpy as np
import torch
from networks import DISTILGPT2, DecoderStep
from transformers import AutoTokenizer

import comp_torch

NEW_TOKENS = 24

model, tokenizer = DecoderStep(), AutoTokenizer.from_pretrained(DISTILGPT2)
prompt = tokenizer.encode(" ".join(sys.argv[1:]) or "In this chapter, we will learn how to")
length = len(prompt) + NEW_TOKENS

empty = model.empty_cache(length)
export = comp_torch.export(model, torch.tensor([0]), torch.tensor([0]), *empty)
step = export.compile(donate=range(2, 2 + len(empty)))["main"]

tokens, cache = list(prompt), [part.numpy() for part in empty]
for position in range(length - 1):
    logits, *cache = step(np.int64([tokens[position]]), np.int64([position]), *cache)
    if position == len(tokens) - 1:
        tokens.append(int(logits.argmax()))
print(tokenizer.decode(tokens))

expected = model.gpt2.generate(torch.tensor([prompt]), max_length=length, do_sample=False, pad_token_id=0)[0].tolist()
np.testing.assert_array_equal(tokens[: len(expected)], expected)
print("Transformers agrees.")
