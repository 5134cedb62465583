"""Runs a loop with and without placement, on either GPU, and insists that nothing differs."""

import contextlib
import gc
from dataclasses import dataclass, field

import pytest
import torch
from torch import nn

from cowatt.torch import SimulatedGpu, pace, place
from cowatt.torch.director import Director


class Block(nn.Module):
    def __init__(self, width, inner=None):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, width)
        self.down = nn.Linear(width, width)
        self.inner = inner or nn.GELU()

    def forward(self, x):
        return x + self.down(self.inner(self.up(self.norm(x))))


def stack(inner=None, depth=8):
    """`inner` makes each block's activation from the width."""
    return lambda width: nn.Sequential(
        *(Block(width, inner and inner(width)) for _ in range(depth))
    )


def using(function):
    class Function(nn.Module):
        def forward(self, x):
            return function(x)

    return lambda _: Function()


def planned(run):
    assert (run.last.state, run.last.fallbacks) == ("planned", 0)
    assert run.last.offloaded_bytes + run.last.recomputed_bytes > 0
    return run


def update(run, loss):
    run.optimizer.step()
    run.optimizer.zero_grad()
    return loss


def plain_step(run):
    loss = run.model(run.batch()).square().mean()
    loss.backward()
    return update(run, loss)


def retrying(count):
    """A plain step in which the allocator meets its limit `count(run)` times."""

    def step(run):
        loss = run.model(run.batch()).square().mean()
        run.gpu.retries += count(run)
        loss.backward()
        return update(run, loss)

    return step


def bits(tensor):
    return (
        tensor.detach().cpu().to_dense().contiguous().view(-1).view(torch.uint8).numpy().tobytes()
    )


@dataclass
class Run:
    rig: object
    model: nn.Module
    optimizer: torch.optim.Optimizer
    rows: int
    gpu: SimulatedGpu | None = None
    placement: object = None
    budget: int = 0
    peak: int = 0
    index: int = 0
    results: list = field(default_factory=list)
    summaries: list = field(default_factory=list)

    def batch(self, share=1.0):
        return torch.randn(int(self.rows * share), self.rig.width, device=self.rig.device)

    def filling(self):
        """Tensors that leave less of the budget than a batch takes."""
        tensors, size = [], (self.rows, self.rig.width)
        with contextlib.suppress(torch.OutOfMemoryError):
            for _ in range(self.budget // (4 * self.rows * self.rig.width)):
                tensors.append(torch.empty(size, device=self.rig.device))
        return tensors

    def steps(self, step, count):
        for _ in range(count):
            self.index = len(self.results)
            self.results.append(bits(step(self)))
            if self.placement:
                self.summaries.append(self.placement.summary())

    @property
    def last(self):
        return self.summaries[-1]

    @property
    def states(self):
        return [summary.state for summary in self.summaries]

    @property
    def weight_bytes(self):
        return sum(p.nbytes for p in self.model.parameters() if not p.is_sparse)

    @property
    def reruns(self):
        plan = self.placement._director.plan
        return {plan.profile.kernels[plan.profile.values[k].maker].name for k in plan.chain.dropped}

    def outcome(self):
        """Losses, weights, buffers and the generator's next draw."""
        drawn = torch.rand(4, device=self.rig.device)
        return self.results, [bits(t) for t in (*self.model.state_dict().values(), drawn)]


class Rig:
    def start(self, build, optimizer, rows, device="cpu"):
        torch.manual_seed(0)
        # Adagrad makes its state at once, where the parameters are.
        model = build(self.width).to(device)
        optimizer = optimizer or (lambda parameters: torch.optim.AdamW(parameters, foreach=True))
        return Run(self, model, optimizer(model.parameters()), int(self.rows * rows))

    def unplaced(self, build, step=plain_step, count=2, *, optimizer=None, rows=1):
        """With its peak."""
        with self.session() as gpu:
            run = self.start(build, optimizer, rows, self.device)
            run.gpu = gpu
            run.steps(step, count)
            run.peak = gpu.peak if gpu else torch.cuda.max_memory_allocated()
        return run

    @contextlib.contextmanager
    def placed(self, build, budget, *, optimizer=None, rows=1, recompute=True, **speeds):
        """The model starts on the CPU. At the end the budget has held, and no copy was lost."""
        run = self.start(build, optimizer, rows)
        with self.session(**speeds) as run.gpu:
            run.budget, gpu = int(budget), run.gpu
            options = {"optimizer": run.optimizer, "device": gpu, "recompute": recompute}
            with place(run.model, run.budget, **options) as run.placement:
                yield run
                run.peak = gpu.peak if gpu else torch.cuda.max_memory_reserved()
        assert run.peak <= run.budget
        assert gpu is None or gpu.races == 0

    def budget(self, build, share, step=plain_step, count=2, **options):
        """With that share of the activation memory."""
        run = self.unplaced(build, step, count, **options)
        return int(4 * run.weight_bytes + share * (run.peak - 4 * run.weight_bytes))

    def same(
        self,
        build,
        step=plain_step,
        *,
        share=0.6,
        budget=None,
        count=5,
        optimizer=None,
        rows=1,
        **options,
    ):
        """The placed run, which has given the same bits as an unplaced one."""
        given = {"optimizer": optimizer, "rows": rows}
        budget = budget or self.budget(build, share, step, **given)
        plain = self.start(build, optimizer, rows, self.device)
        plain.steps(step, count)
        expected = plain.outcome()
        del plain
        with self.placed(build, budget, **given, **options) as run:
            run.steps(step, count)
            assert run.outcome() == expected
        return run


@contextlib.contextmanager
def thinning(sparse):
    """Whether modules with nothing to do run untouched, whatever that saves."""
    with pytest.MonkeyPatch.context() as patch:
        if sparse is not None:
            patch.setattr(pace, "is_worth_thinning", lambda *_: sparse)
        yield patch


class SimulatedRig(Rig):
    device, width, rows = "cpu", 32, 256
    overhead = 0

    @contextlib.contextmanager
    def session(self, sparse=None, kind=SimulatedGpu, **speeds):
        # Products of matrices this narrow cost as wide ones do on a real GPU.
        with thinning(sparse), kind(**{"flops": 10e12, **speeds}) as gpu:
            yield gpu


class CudaRig(Rig):
    device, width, rows = "cuda", 2048, 16384
    # The allocator's slack and cuBLAS's workspaces.
    overhead = 192 << 20

    @contextlib.contextmanager
    def session(self, sparse=False, link_bytes_per_s=None):
        """The planner is told that speed, so that it makes the kind of plan that a test needs."""
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        with thinning(sparse) as patch:
            if link_bytes_per_s:
                patch.setattr(Director, "_measure_link", lambda *_: link_bytes_per_s)
            yield None
