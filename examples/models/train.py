"""Fine-tunes DistilBERT on four sentences. The forward and backward passes run on comp.

python examples/models/train.py
"""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "distilbert/distilbert-base-uncased"
REVIEWS = {"A joy from start to finish.": 1, "Dull, and far too long.": 0, "I loved it.": 1, "I walked out.": 0}

torch.manual_seed(0)
model = AutoModelForSequenceClassification.from_pretrained(NAME).train()
batch = AutoTokenizer.from_pretrained(NAME)(list(REVIEWS), padding=True, return_tensors="pt")
labels = torch.tensor(list(REVIEWS.values()))

fast, optimizer = torch.compile(model, backend="comp"), torch.optim.AdamW(model.parameters(), lr=5e-5)
for step in range(12):
    loss = fast(batch["input_ids"], batch["attention_mask"], labels=labels).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step:2}  loss {loss.item():.3f}")

predicted = model.eval()(batch["input_ids"], batch["attention_mask"]).logits.argmax(1)
torch.testing.assert_close(predicted, labels)
print("The model, in eager PyTorch, has learnt them.")
