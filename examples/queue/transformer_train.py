"""Trains a small transformer to classify sentences."""

import common
import torch
from torch import nn

WORDS, WIDTH, LENGTH, BATCH = 30_000, 256, 128, 32

args = common.start(common.options(default_steps=350))
with torch.device(args.device):
    sentences = torch.randint(WORDS, (200, BATCH, LENGTH))
    labels = sentences[:, :, 0] % 4
    words = nn.Embedding(WORDS, WIDTH)
    positions = nn.Embedding(LENGTH, WIDTH)
    encoder = nn.Sequential(
        *(nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True) for _ in range(4))
    )
    classifier = nn.Linear(WIDTH, 4)
model = nn.ModuleList([words, positions, encoder, classifier])
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

for step in common.steps(args):
    batch = step % len(sentences)
    states = encoder(words(sentences[batch]) + positions.weight)
    loss = nn.functional.cross_entropy(classifier(states[:, 0]), labels[batch])
    common.descend(optimizer, loss)
common.finish(loss)
