"""Image classification with ResNet-50, through `torch.compile`.

python examples/models/classify.py [photo.jpg]
"""

import sys

import numpy as np
import torch
from PIL import Image, ImageOps
from transformers import AutoModelForImageClassification

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])

image = Image.open(sys.argv[1]) if sys.argv[1:] else Image.effect_mandelbrot((224, 224), (-2, -1.5, 1, 1.5), 100)
pixels = np.float32(ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (224, 224))) / 255
images = torch.from_numpy((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None]

model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
with torch.no_grad():
    logits = torch.compile(model, backend="comp", options={"freeze": True})(images).logits
    torch.testing.assert_close(logits, model(images).logits, atol=1e-3, rtol=1e-4)

for probability, label in zip(*logits[0].softmax(0).topk(3)):
    print(f"{probability:6.1%}  {model.config.id2label[int(label)]}")
print("PyTorch agrees.")
