"""Decodes tokens greedily with a language model of a billion parameters and a key-value cache."""

import common
import torch
from torch import nn

WORDS, WIDTH, HIDDEN, HEADS, LAYERS = 32_000, 2048, 5632, 16, 16
BATCH, CONTEXT = 8, 512


def linear(inputs: int, outputs: int) -> nn.Module:
    return nn.Linear(inputs, outputs, bias=False, dtype=torch.bfloat16)


def norm() -> nn.Module:
    return nn.RMSNorm(WIDTH, eps=1e-5, dtype=torch.bfloat16)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(norm(), linear(WIDTH, 3 * WIDTH))
        self.projection = linear(WIDTH, WIDTH)
        self.up = nn.Sequential(norm(), linear(WIDTH, 2 * HIDDEN))
        self.down = linear(HIDDEN, WIDTH)
        self.cache = torch.zeros(2, BATCH, HEADS, CONTEXT, WIDTH // HEADS, dtype=torch.bfloat16)

    def forward(self, x: torch.Tensor, position: int) -> torch.Tensor:
        qkv = self.qkv(x).view(BATCH, 3, HEADS, -1).transpose(0, 1)
        self.cache[:, :, :, position] = qkv[1:]
        keys, values = self.cache[:, :, :, : position + 1]
        attended = nn.functional.scaled_dot_product_attention(qkv[0].unsqueeze(2), keys, values)
        x = x + self.projection(attended.reshape(BATCH, WIDTH))
        gate, value = self.up(x).chunk(2, dim=1)
        return x + self.down(nn.functional.silu(gate) * value)


args = common.start(common.options(default_steps=900))
with torch.device(args.device):
    words = nn.Embedding(WORDS, WIDTH, dtype=torch.bfloat16)
    positions = torch.randn(CONTEXT, WIDTH, dtype=torch.bfloat16)
    layers = [Layer() for _ in range(LAYERS)]
    head = nn.Sequential(norm(), linear(WIDTH, WORDS))
    tokens = torch.randint(WORDS, (BATCH,))

checksum = 0
with torch.inference_mode():
    for step in common.steps(args):
        position = step % CONTEXT  # A full context starts the next request.
        state = words(tokens) + positions[position]
        for layer in layers:
            state = layer(state, position)
        tokens = head(state).argmax(dim=1)
        checksum += sum(tokens.tolist())
common.finish(torch.tensor(checksum))
