"""Turns sentences into embeddings with the published MiniLM file, and says how alike they are. It needs no PyTorch.

pip install ".[onnx]" huggingface_hub tokenizers
python examples/embed_onnx.py "A cat sits on the mat." "A kitten rests on a rug." "Stocks fell sharply."
"""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from comp_onnx import InferenceSession

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


def embed(sentences: list[str]) -> np.ndarray:
    """A unit vector for each sentence: the mean of its tokens' states."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    encoded = tokenizer.encode_batch(sentences)
    ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])

    session = InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    (states,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})

    totals = (states * mask[..., None].astype(states.dtype)).sum(axis=1)
    return totals / np.linalg.norm(totals, axis=1, keepdims=True)


if __name__ == "__main__":
    sentences = sys.argv[1:] or ["A cat sits on the mat.", "A kitten rests on a rug.", "Stocks fell sharply."]
    vectors = embed(sentences)
    print(f"{sentences[0]!r} is {np.array2string(vectors[0], precision=4, threshold=6)}")
    for sentence, vector in zip(sentences[1:], vectors[1:], strict=True):
        print(f"{vectors[0] @ vector:6.3f} alike: {sentence!r}")
