"""Embeds large batches of sentences with an encoder of BERT-base's size in bf16."""

import common
import torch
from torch import nn

WORDS, WIDTH, LENGTH, BATCH = 30_522, 768, 128, 256

args = common.start(common.options(default_steps=200))
with torch.device(args.device):
    sentences = torch.randint(WORDS, (64, BATCH, LENGTH))
    positions = torch.randn(LENGTH, WIDTH, dtype=torch.bfloat16)
    words = nn.Embedding(WORDS, WIDTH).bfloat16()
    layers = [
        nn.TransformerEncoderLayer(WIDTH, 12, 4 * WIDTH, activation="gelu", batch_first=True)
        for _ in range(12)
    ]
    encoder = nn.Sequential(*layers).bfloat16().eval()
    total = torch.zeros((), dtype=torch.float64)

with torch.inference_mode():
    for step in common.steps(args):
        states = encoder(words(sentences[step % len(sentences)]) + positions)
        total += states.mean(dim=1).float().norm(dim=1).mean()
common.finish(total / args.steps)
