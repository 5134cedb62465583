"""Trains a convolutional variational autoencoder on images of 64 by 64 pixels."""

from itertools import pairwise

import common
import torch
from torch import nn

CHANNELS, LATENT, BATCH = (3, 32, 64, 128, 256), 64, 128

args = common.start(common.options(default_steps=600))
with torch.device(args.device):
    images = nn.functional.interpolate(torch.rand(40 * BATCH, 3, 4, 4), size=64).split(BATCH)
    encoder = nn.Sequential()
    for inputs, outputs in pairwise(CHANNELS):
        encoder.extend([nn.Conv2d(inputs, outputs, 4, 2, 1), nn.ReLU()])
    encoder.extend([nn.Flatten(), nn.Linear(256 * 4 * 4, 2 * LATENT)])
    decoder = nn.Sequential(nn.Linear(LATENT, 256 * 4 * 4), nn.Unflatten(1, (256, 4, 4)))
    for inputs, outputs in pairwise(reversed(CHANNELS)):
        decoder.extend([nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1)])
optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=3e-4)

for step in common.steps(args):
    batch = images[step % len(images)]
    mean, log_variance = encoder(batch).chunk(2, dim=1)
    logits = decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
    mismatch = nn.functional.binary_cross_entropy_with_logits(logits, batch, reduction="sum")
    divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
    loss = (mismatch + divergence) / BATCH
    common.descend(optimizer, loss)
common.finish(loss)
