"""Text generation by transformers' own `generate`, with the model's `forward` compiled.

python examples/models/complete.py "A prompt"
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"

model, tokenizer = AutoModelForCausalLM.from_pretrained(NAME), AutoTokenizer.from_pretrained(NAME)
prompt = tokenizer(" ".join(sys.argv[1:]) or "In this chapter, we will learn how to", return_tensors="pt")
settings = {"max_new_tokens": 24, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
expected = model.generate(**prompt, **settings)

model.forward = torch.compile(model.forward, backend="comp")
tokens = model.generate(**prompt, **settings)
print(tokenizer.decode(tokens[0]))

torch.testing.assert_close(tokens, expected)
print("PyTorch agrees.")
