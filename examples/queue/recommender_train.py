"""Trains a click predictor in the manner of DLRM: embedding tables, their interactions and MLPs."""

import common
import torch
from torch import nn

TABLES, ROWS, WIDTH, BATCH = 8, 200_000, 64, 2048

args = common.start(common.options(default_steps=1000))
with torch.device(args.device):
    numbers = torch.randn(500, BATCH, 13)
    categories = torch.randint(ROWS, (500, TABLES, BATCH))
    clicks = (numbers @ torch.randn(13, 1) > 0).float()
    tables = nn.ModuleList(nn.Embedding(ROWS, WIDTH) for _ in range(TABLES))
    bottom = nn.Sequential(
        nn.Linear(13, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, WIDTH)
    )
    features = WIDTH + (TABLES + 1) ** 2
    top = nn.Sequential(
        nn.Linear(features, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 1)
    )
optimizer = torch.optim.SGD(nn.ModuleList([tables, bottom, top]).parameters(), lr=0.05)

for step in common.steps(args):
    batch = step % len(numbers)
    dense = bottom(numbers[batch])
    looked_up = [table(ids) for table, ids in zip(tables, categories[batch], strict=True)]
    vectors = torch.stack([dense, *looked_up], dim=1)
    interactions = (vectors @ vectors.mT).flatten(1) / WIDTH
    logits = top(torch.cat([dense, interactions], dim=1))
    loss = nn.functional.binary_cross_entropy_with_logits(logits, clicks[batch])
    common.descend(optimizer, loss)
common.finish(loss)
