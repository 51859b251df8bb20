"""Three networks with real weights from the Hugging Face hub, as plain PyTorch modules: tensors in, tensors out."""

from __future__ import annotations

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForCausalLM

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILGPT2 = "distilbert/distilgpt2"
RESNET18 = "timm/resnet18.a1_in1k"


class SentenceEncoder(nn.Module):
    """Token ids and their mask to unit-length embeddings: the mean of BERT's last layer over the real tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained(MINILM, attn_implementation="eager", add_pooling_layer=False)
        self.eval()

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state
        weights = mask.unsqueeze(-1).to(states.dtype)
        return nn.functional.normalize((states * weights).sum(1) / weights.sum(1), dim=-1)


class DecoderStep(nn.Module):
    """One step of GPT-2: a token, its position and the key-value cache, to logits and the updated cache."""

    def __init__(self) -> None:
        super().__init__()
        self.gpt2 = AutoModelForCausalLM.from_pretrained(DISTILGPT2)
        self.eval()

    def empty_cache(self, length: int) -> list[Tensor]:
        """Keys and values of each layer, in turn, as (position, head, feature)."""
        config = self.gpt2.config
        return [torch.zeros(length, config.n_head, config.n_embd // config.n_head) for _ in range(2 * config.n_layer)]

    def forward(self, token: Tensor, position: Tensor, *cache: Tensor) -> tuple[Tensor, ...]:
        body = self.gpt2.transformer
        length, heads, width = cache[0].shape
        unwritten = torch.arange(length) > position
        x = body.wte(token) + body.wpe(position)
        updated = []
        for layer, keys, values in zip(body.h, cache[::2], cache[1::2], strict=True):
            q, k, v = (part.reshape(1, heads, width) for part in layer.attn.c_attn(layer.ln_1(x)).chunk(3, -1))
            keys, values = keys.index_put((position,), k), values.index_put((position,), v)
            scores = q.transpose(0, 1) @ keys.permute(1, 2, 0) / width**0.5
            mixed = scores.masked_fill(unwritten, -torch.inf).softmax(-1) @ values.transpose(0, 1)
            x = x + layer.attn.c_proj(mixed.reshape(1, -1))
            x = x + layer.mlp(layer.ln_2(x))
            updated += [keys, values]
        return self.gpt2.lm_head(body.ln_f(x)), *updated


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shrink = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*shrink)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class ImageClassifier(nn.Module):
    """ResNet-18 with timm's weights, from images as (batch, 3, 224, 224) to ImageNet logits."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Residual(inputs, outputs), Residual(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512))
        )
        self.fc = nn.Linear(512, 1000)
        self.load_state_dict(load_file(hf_hub_download(RESNET18, "model.safetensors")))
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))
