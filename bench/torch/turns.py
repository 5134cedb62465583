"""Placement and checkpointing enough blocks take turns, four steps at a time.

Where steps wait for the host, its speed drifts by more than the two differ, so one timing after
another cannot rank them. The rival has a process of its own, as the allocator's limit and its holes
belong to the process.
"""

import math
import multiprocessing
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import rivals
import torch
import transformers
from claims import activation_bytes, new_job
from machines import Machine, opened
from models import Job, job_named

# Each side has two turns in a row.
_STEPS_A_TURN = 2
_LEAST_ROUNDS = 2
# Of the rival's timings, by which it chooses among numbers of blocks that fit.
_CHOOSING_S = 1.0


class Match(NamedTuple):
    ours_s: float
    theirs_s: float
    # Two standard errors of the speed-up.
    margin: float
    rounds: int
    blocks: int
    budget: int
    # Placement's peak, and what it did meanwhile.
    result: rivals.Result

    @property
    def speed_up(self) -> float:
        return self.theirs_s / self.ours_s


def _turn_s(machine: Machine, job: Job) -> float:
    return statistics.mean(machine.seconds(job.step) for _ in range(_STEPS_A_TURN))


class _Rival:
    """The state of the other process."""

    machine: Machine
    job: Job
    lasting, case = ExitStack(), ExitStack()

    @classmethod
    def start(cls, tiny: bool) -> None:
        transformers.logging.set_verbosity_error()
        cls.machine = cls.lasting.enter_context(opened(tiny, _CHOOSING_S, energy=False))

    @classmethod
    def load(cls, name: str) -> None:
        cls.case.close()
        cls.job = job_named(name, cls.machine.device.torch_device, cls.machine.tiny)
        cls.machine.tidy()
        cls.job.step()

    @classmethod
    def prepare(cls, budget: int, least: int) -> int | None:
        """The blocks that it checkpoints. Nothing if no number fits."""
        cls.case.close()
        cls.job.optimizer.zero_grad()
        blocks = rivals.enough_blocks(cls.machine, cls.job, budget, least).blocks
        if blocks is not None:
            cls.case.enter_context(cls.job.checkpointing(blocks))
            cls.case.enter_context(cls.machine.capped(budget))
        return blocks

    @classmethod
    def turn_s(cls) -> float:
        """Infinite if memory runs out. Its error would hold on to the step's tensors."""
        try:
            return _turn_s(cls.machine, cls.job)
        except torch.OutOfMemoryError:
            return math.inf


@contextmanager
def rival_process(tiny: bool) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _Rival.start, (tiny,)) as process:
        yield process


class Contest:
    """Over one model."""

    def __init__(self, machine: Machine, rival: Executor, name: str) -> None:
        self._machine, self._rival = machine, rival
        loaded = rival.submit(_Rival.load, name)
        self._job = new_job(machine, name)
        self._activations = activation_bytes(machine, self._job)
        loaded.result()

    def match(self, share: int, window_s: float) -> Match | None:
        """Nothing if the rival does not fit."""
        machine, job = self._machine, self._job
        budget = job.budget(self._activations, share)
        blocks = self._rival.submit(_Rival.prepare, budget, 0).result()
        if blocks is None:
            return None
        job.optimizer.zero_grad()
        machine.tidy()
        with rivals.placement_of(machine, job, budget) as placement:
            rivals.settle(placement, job.step)
            before = placement.summary()
            while not (rounds := self._rounds(window_s)):
                blocks = self._rival.submit(_Rival.prepare, budget, blocks + 1).result()
                if blocks is None:
                    return None
            note = rivals.changes(before, placement.summary())
            result = rivals.Result(None, machine.peak_reserved(), note, placement.explain())
        ours_s, theirs_s = map(statistics.mean, zip(*rounds, strict=True))
        misfits = [theirs / ours_s - ours * theirs_s / ours_s**2 for ours, theirs in rounds]
        margin = 2 * statistics.stdev(misfits) / math.sqrt(len(rounds))
        return Match(ours_s, theirs_s, margin, len(rounds), blocks, budget, result)

    def _rounds(self, window_s: float) -> list[tuple[float, float]]:
        """None at all if the rival does not keep fitting. Its first turn warms it up."""
        rounds: list[tuple[float, float]] = []
        fits = math.isfinite(self._rival.submit(_Rival.turn_s).result())
        end_s = time.monotonic() + window_s
        while fits and (len(rounds) < _LEAST_ROUNDS or time.monotonic() < end_s):
            rounds.append(self._round())
            fits = math.isfinite(rounds[-1][1])
        return rounds if fits else []

    def _round(self) -> tuple[float, float]:
        """Ours, theirs twice, and ours again, so that a steady drift cancels."""
        first_s = _turn_s(self._machine, self._job)
        theirs_s = statistics.mean(self._rival.submit(_Rival.turn_s).result() for _ in range(2))
        return (first_s + _turn_s(self._machine, self._job)) / 2, theirs_s
