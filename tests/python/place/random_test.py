"""Random graphs at random budgets and speeds. COWATT_SEEDS multiplies their number."""

import os
import random

import pytest
import torch
from torch import nn
from torch.nn import functional

from cowatt.torch import BudgetError

OPERATIONS = [
    lambda a, b, layer: layer(a),
    lambda a, b, layer: layer(a).relu_(),
    lambda a, b, layer: layer(a).add_(b).tanh_(),
    lambda a, b, layer: a.tanh() * b.sigmoid(),
    lambda a, b, layer: a + b,
    lambda a, b, layer: functional.dropout(a, 0.2),
    lambda a, b, layer: torch.native_dropout(a, 0.2, True)[0],
    lambda a, b, layer: functional.layer_norm(a, a.shape[1:], layer.bias),
    lambda a, b, layer: functional.batch_norm(a, None, None, training=True),
    lambda a, b, layer: torch.cat([a[:, ::2], b[:, 1::2]], 1).sin(),
    lambda a, b, layer: (a.t() * 0.5).cos().t(),
    lambda a, b, layer: a.softmax(1) @ layer.weight,
    lambda a, b, layer: a.double().sin().float(),
    lambda a, b, layer: a.cumsum(1).cos(),
    lambda a, b, layer: a.detach().sin() * b,
    lambda a, b, layer: a * b.mean(1, keepdim=True).sigmoid(),
]


class Graph(nn.Module):
    def __init__(self, width, draw):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(draw.randint(2, 24)))
        self.nodes = [
            (
                draw.choice(OPERATIONS),
                draw.choice([0, 0, 0, 1]),
                draw.randrange(3),
                draw.choice(self.layers),
            )
            for _ in range(32)
        ]
        self.skip = None

    def forward(self, x):
        recent = [self.layers[0](x)] * 3
        for i, (operation, a, b, layer) in enumerate(self.nodes):
            if i != self.skip:
                recent = [operation(recent[a], recent[b], layer), *recent[:2]]
        return sum(recent)


@pytest.mark.parametrize("seed", range(12 * int(os.environ.get("COWATT_SEEDS", "1"))))
def test_any_graph_gives_the_same_bits_within_its_budget(sim, seed):
    draw = random.Random(seed)
    # A slow host leaves modules untouched, and a surprise there may run out of memory.
    slow_host, skip = seed % 2, draw.randrange(32)
    skips = [None] * 4 + [None if slow_host else skip, None]
    rows, accumulates = draw.choice([1, 1, 1 / 16]), draw.random() < 0.3

    def build(width):
        return Graph(width, random.Random(seed))

    def step(run):
        run.model.skip = skips[run.index]
        (loss := run.model(run.batch()).tanh().square().mean()).backward()
        if not accumulates or run.index % 2:
            run.optimizer.step()
            run.optimizer.zero_grad()
        return loss

    budget = sim.unplaced(build, step, rows=rows).peak * draw.uniform(0.3, 0.9)
    options = {"rows": rows, "count": 6, "link_bytes_per_s": 10 ** draw.uniform(9, 12)}
    options |= {"sparse": bool(slow_host), "tick_s": draw.choice([0, 1e-9, 1e-8])}
    try:
        run = sim.same(build, step, budget=budget, **options)
    except BudgetError as error:
        run = sim.same(build, step, budget=error.least_bytes, **options)
    assert run.summaries[3].fallbacks == 0
