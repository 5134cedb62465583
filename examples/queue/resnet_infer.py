"""Classifies batches of images from host memory with ResNet-50 in bf16."""

import common
import torch
from resnet import ResNet50

BATCH = 32

args = common.start(common.options(default_steps=650))
images = torch.randint(256, (8, BATCH, 3, 224, 224), dtype=torch.uint8)
with torch.device(args.device):
    model = ResNet50().to(torch.bfloat16, memory_format=torch.channels_last).eval()
    total = torch.zeros((), dtype=torch.float64)

with torch.inference_mode():
    for step in common.steps(args):
        batch = images[step % len(images)].to(args.device).bfloat16() / 64 - 2
        total += model(batch).float().norm(dim=1).sum()
common.finish(total / (BATCH * args.steps))
