"""Trains a byte-level GPT of four wide blocks in bf16. It keeps the tensor cores busy."""

import common
import torch
from torch import nn

WIDTH, HEADS, LENGTH, BATCH = 2048, 16, 1024, 8


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.projection = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = (t.transpose(1, 2) for t in self.qkv(x).unflatten(2, (3, HEADS, -1)).unbind(2))
        attended = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


args = common.start(common.options(default_steps=130))
with torch.device(args.device):
    text = torch.randint(256, (64, BATCH, LENGTH + 1))
    blocks = [Block() for _ in range(4)]
    model = nn.Sequential(
        nn.Embedding(256, WIDTH), *blocks, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256)
    ).bfloat16()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)

for step in common.steps(args):
    tokens = text[step % len(text)]
    logits = model(tokens[:, :-1]).float()
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    common.descend(optimizer, loss)
common.finish(loss)
