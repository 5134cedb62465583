"""Trains a three-layer GraphSAGE on a whole graph of ogbn-arxiv's size."""

import common
import torch
from torch import nn

NODES, EDGES, WIDTH, CLASSES = 170_000, 1_200_000, 128, 40

args = common.start(common.options(default_steps=200))
with torch.device(args.device):
    features = torch.randn(NODES, WIDTH)
    labels = features[:, :CLASSES].argmax(dim=1)
    sources, targets = torch.randint(NODES, (2, EDGES))
    degrees = torch.zeros(NODES, 1).index_add_(0, targets, torch.ones(EDGES, 1)).clamp(min=1)
    layers = nn.ModuleList(nn.Linear(2 * WIDTH, width) for width in (WIDTH, WIDTH, CLASSES))
optimizer = torch.optim.Adam(layers.parameters(), lr=1e-3)


def convolve(layer: nn.Module, x: torch.Tensor) -> torch.Tensor:
    neighbours = torch.zeros_like(x).index_add_(0, targets, x.index_select(0, sources))
    return layer(torch.cat([x, neighbours / degrees], dim=1))


for _ in common.steps(args):
    states = features
    for hidden in layers[:-1]:
        states = convolve(hidden, states).relu()
    loss = nn.functional.cross_entropy(convolve(layers[-1], states), labels)
    common.descend(optimizer, loss)
common.finish(loss)
