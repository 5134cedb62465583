"""Trains ResNet-50 in mixed precision on images of ImageNet's size."""

import common
import torch
from resnet import ResNet50
from torch import nn

BATCH = 64

args = common.start(common.options(default_steps=100))
with torch.device(args.device):
    images = torch.randn(8, BATCH, 3, 224, 224)
    labels = torch.randint(1000, (8, BATCH))
    model = ResNet50().to(memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

for step in common.steps(args):
    batch = step % len(images)
    with torch.autocast(images.device.type, torch.bfloat16):
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
    common.descend(optimizer, loss)
common.finish(loss)
