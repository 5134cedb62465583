"""Sparse tensors, which have no one storage and so stay where they are."""

import pytest
import torch
from rig import Block, planned, update
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


class Neighbours(nn.Module):
    """A graph's layer, in which each node hears from the next."""

    def __init__(self, rows, kind):
        super().__init__()
        nodes = torch.arange(rows)
        edges = torch.sparse_coo_tensor(torch.stack([nodes, nodes.roll(1)]), torch.rand(rows))
        if kind == "buffer":
            self.register_buffer("edges", edges.coalesce())
        else:
            self.edges = nn.Parameter(edges.coalesce(), requires_grad=kind == "trained")

    def forward(self, x):
        return torch.sparse.mm(self.edges, x).sin()


@pytest.mark.parametrize("kind", ["buffer", "frozen", "trained"])
def test_a_model_with_a_sparse_matrix(rig, kind):
    def build(width):
        inners = [Neighbours(rig.rows, kind), *[None] * 7]
        return nn.Sequential(*(Block(width, inner) for inner in inners))

    planned(rig.same(build, optimizer=lambda p: torch.optim.SGD(p, 0.1, foreach=False)))


class Lookup(nn.Embedding):
    def __init__(self, width):
        super().__init__(4 * width, width, sparse=True)

    def forward(self, x):
        width = self.embedding_dim
        return x + super().forward(torch.arange(width, device=x.device)).sum(0) / width


def with_lookup(width):
    return nn.Sequential(Lookup(width), *(Block(width) for _ in range(8)))


@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.Adagrad])
def test_an_embedding_with_sparse_gradients(rig, kind):
    planned(rig.same(with_lookup, optimizer=lambda p: kind(p, 0.01)))


def test_a_sparse_gradient_decides_adagrads_formula_for_all_parts_of_its_group(sim, monkeypatch):
    def unlike(parameters, numerators, denominators):
        """On CUDA, this way rounds differently from that for single tensors."""
        for parameter, *quotient in zip(parameters, numerators, denominators, strict=True):
            parameter.addcdiv_(*quotient, value=1.001)

    def adagrad(parameters):
        *mixed, weight, bias = parameters
        return torch.optim.Adagrad([{"params": mixed}, {"params": [weight, bias]}], foreach=True)

    monkeypatch.setattr(torch, "_foreach_addcdiv_", unlike)
    planned(sim.same(with_lookup, optimizer=adagrad))


@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.SparseAdam])
def test_embeddings_with_sparse_gradients_that_are_larger_than_the_budget(rig, kind):
    def build(width):
        return nn.Sequential(*(Lookup(width) for _ in range(32)))

    budget = 28 * 16 * rig.width**2 + rig.overhead
    run = rig.same(build, budget=budget, rows=1 / 32, optimizer=lambda p: kind([*p], 0.01))
    assert run.last.weights_away_bytes > 0


def test_a_sparse_input(rig):
    class Model(nn.Sequential):
        def forward(self, x, edges):
            return super().forward(torch.sparse.mm(edges, x))

    def step(run):
        edges = Neighbours(run.rows, "buffer").edges.to(rig.device)
        (loss := run.model(run.batch(), edges).square().mean()).backward()
        return update(run, loss)

    planned(rig.same(lambda width: Model(*(Block(width) for _ in range(8))), step))
