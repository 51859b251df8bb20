"""Sentence embeddings with all-MiniLM-L6-v2, exported once for any batch and length.

python examples/models/embed.py "a query" "a sentence" "another one"
"""

import sys

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import comp_torch

NAME = "sentence-transformers/all-MiniLM-L6-v2"

sentences = sys.argv[1:] or ["How do I bake bread?", "Knead the dough, then let it rise.", "The match ended in a draw."]
model, tokenizer = AutoModel.from_pretrained(NAME), AutoTokenizer.from_pretrained(NAME)

example = {name: torch.ones(2, 8, dtype=torch.int64) for name in ("input_ids", "attention_mask")}
extents = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=512)}
encode = comp_torch.export(model, **example, dynamic_shapes=dict.fromkeys(example, extents)).compile()["main"]

batch = tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
tokens, mask = batch["input_ids"], batch["attention_mask"]
states, _ = encode(tokens, mask)
vectors = (states * mask.numpy()[..., None]).sum(1)
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
for sentence, similarity in zip(sentences, vectors @ vectors[0]):
    print(f"{similarity:6.3f}  {sentence}")

with torch.no_grad():
    np.testing.assert_allclose(states, model(tokens, mask).last_hidden_state, atol=1e-4)
print("PyTorch agrees.")
