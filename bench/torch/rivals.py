"""The ways to train within a budget."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from machines import Machine, Timing
from models import Job

import cowatt.torch

# A plan is in force from the third step, and has tidied up after the fifth.
SETTLING_STEPS = 6
_MOST_STEPS = 20


@dataclass
class Result:
    # Nothing if it does not run.
    timing: Timing | None = None
    peak: int = 0
    note: str = ""
    explanation: str = ""
    # Those that are checkpointed, if it is to be just enough.
    blocks: int | None = None


def _fits(job: Job, step: Callable[[], object], count: int = 2) -> bool:
    try:
        for _ in range(count):
            step()
    except torch.OutOfMemoryError:
        job.optimizer.zero_grad()
        return False
    return True


def _timed(machine: Machine, job: Job, step: Callable[[], object], note: str = "") -> Result:
    if not _fits(job, step):
        return Result(note="does not fit")
    try:
        return Result(machine.timing(step), machine.peak_reserved(), note)
    except torch.OutOfMemoryError:
        job.optimizer.zero_grad()
        return Result(note="does not keep fitting")


def _capped(machine: Machine, job: Job, budget: int, step: Callable[[], object]) -> Result:
    """If it does not fit, its time with no limit is still a rival's best case."""
    with machine.capped(budget):
        result = _timed(machine, job, step)
    machine.tidy()
    return result if result.timing else _timed(machine, job, step, "over the budget")


def stage_of(placement: cowatt.torch.Placement) -> tuple[str, int, int]:
    summary = placement.summary()
    return summary.state, summary.plans, summary.observed_steps


def changes(before: cowatt.torch.Summary, after: cowatt.torch.Summary) -> str:
    """While it was timed, to be appended to a note."""
    counts = {
        "observed": after.observed_steps - before.observed_steps,
        "planned": after.plans - before.plans,
        "left its plan": after.fallbacks - before.fallbacks,
    }
    return "".join(f", {what} {n}x while timed" for what, n in counts.items() if n)


def settle(
    placement: cowatt.torch.Placement, step: Callable[[], object], quiet_steps: int = 4
) -> int:
    """Steps until the plan has held for that many. Returns the step from which it has."""
    stages: list[tuple[str, int, int]] = []
    while len(stages) < _MOST_STEPS:
        step()
        stages.append(stage_of(placement))
        if stages.count(stages[-1]) == quiet_steps:
            break
    return stages.index(stages[-1]) + 1


def placement_of(machine: Machine, job: Job, budget: int | None) -> cowatt.torch.Placement:
    placement = cowatt.torch.place(
        job.model, budget, optimizer=job.optimizer, device=machine.device
    )
    machine.reset_peaks()
    return placement


def placed(machine: Machine, job: Job, budget: int) -> Result:
    with placement_of(machine, job, budget) as placement:
        try:
            note = f"settled at step {settle(placement, job.step)}"
        except cowatt.torch.BudgetError as error:
            job.optimizer.zero_grad()
            return Result(note=f"needs {error.least_bytes} bytes")
        before, timing = placement.summary(), machine.timing(job.step)
        if before.fallbacks:
            note += f", left its plan {before.fallbacks}x before"
        note = f"{before.state}, {note}{changes(before, placement.summary())}"
        return Result(timing, machine.peak_reserved(), note, placement.explain())


def every_block(machine: Machine, job: Job, budget: int) -> Result:
    with job.checkpointing(len(job.blocks)):
        return _capped(machine, job, budget, job.step)


def enough_blocks(machine: Machine, job: Job, budget: int, least: int = 0) -> Result:
    """The fewest that fit, or more for as long as the allocator struggles and more are faster."""

    def fits(count: int) -> bool:
        with job.checkpointing(count), machine.capped(budget):
            return _fits(job, job.step)

    best, most = Result(), len(job.blocks)
    for count in range(bisect.bisect_left(range(most), True, least, key=fits), most + 1):
        with job.checkpointing(count), machine.capped(budget):
            result = _timed(machine, job, job.step, f"{count} of {most} blocks")
        if best.timing and (not result.timing or result.timing.step_s >= best.timing.step_s):
            break
        best = replace(result, blocks=count if result.timing else None)
        if result.timing and result.timing.retries == 0:
            break
    return best


def on_cpu(machine: Machine, job: Job, budget: int) -> Result:
    if machine.tiny:
        return Result(note="needs a GPU")

    def call(*args: object, **kwargs: object) -> object:
        with torch.autograd.graph.save_on_cpu(pin_memory=True):
            return job.model(*args, **kwargs)

    return _capped(machine, job, budget, lambda: job.step(call))


def compiled(machine: Machine, job: Job, budget: int, share: float) -> Result:
    """Its budget is a share of what the compiled graph would save. It gets the same share."""
    if machine.tiny:
        return Result(note="needs a GPU")
    torch.compiler.reset()
    with torch._functorch.config.patch(activation_memory_budget=share):
        model = torch.compile(job.model)
        job.step(model)
        return _capped(machine, job, budget, lambda: job.step(model))
