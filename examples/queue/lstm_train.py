"""Trains a two-layer LSTM language model of the size used on the Penn Treebank."""

import common
import torch
from torch import nn

WORDS, WIDTH, LENGTH, BATCH = 10_000, 650, 35, 64

args = common.start(common.options(default_steps=550))
with torch.device(args.device):
    text = torch.randint(WORDS, (400, LENGTH + 1, BATCH))
    embedding = nn.Embedding(WORDS, WIDTH)
    lstm = nn.LSTM(WIDTH, WIDTH, num_layers=2)
    decoder = nn.Linear(WIDTH, WORDS)
model = nn.ModuleList([embedding, lstm, decoder])
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)

for step in common.steps(args):
    words = text[step % len(text)]
    states, _ = lstm(embedding(words[:-1]))
    loss = nn.functional.cross_entropy(decoder(states).flatten(0, 1), words[1:].flatten())
    common.descend(optimizer, loss)
common.finish(loss)
