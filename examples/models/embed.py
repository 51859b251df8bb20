"""Sentence embeddings with all-MiniLM-L6-v2, compiled once for any batch and length.

python examples/models/embed.py "a query" "a sentence" "another one"
"""

import sys

import numpy as np
import torch
from networks import MINILM, SentenceEncoder
from transformers import AutoTokenizer

import comp_torch

sentences = sys.argv[1:] or ["How do I bake bread?", "Knead the dough, then let it rise.", "The match ended in a draw."]
model, tokenizer = SentenceEncoder(), AutoTokenizer.from_pretrained(MINILM)

example = torch.ones(2, 8, dtype=torch.int64)
extents = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=512)}
embed = comp_torch.export(model, example, example.clone(), dynamic_shapes=[extents, extents]).compile()["main"]

batch = tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
vectors = embed(batch["input_ids"].numpy(), batch["attention_mask"].numpy())
for sentence, similarity in zip(sentences, vectors @ vectors[0]):
    print(f"{similarity:6.3f}  {sentence}")

with torch.no_grad():
    np.testing.assert_allclose(vectors, model(batch["input_ids"], batch["attention_mask"]), atol=1e-5)
print("PyTorch agrees.")
