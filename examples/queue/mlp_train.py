"""Trains a three-layer perceptron on data of MNIST's size."""

import common
import torch
from torch import nn

BATCH = 256

args = common.start(common.options(default_steps=4000))
with torch.device(args.device):
    images = torch.randn(240, BATCH, 784)
    labels = (images @ torch.randn(784, 10)).argmax(dim=-1)
    model = nn.Sequential(
        nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 10)
    )
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)

for step in common.steps(args):
    batch = step % len(images)
    loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
    common.descend(optimizer, loss)
common.finish(loss)
