"""A plan as the list of ticks that a step will see, each with its task.

Seeing an operator or a saved tensor from Python costs about as much as launching a kernel. Where
that would hold up the GPU, a script is *sparse*: it looks only between the boundaries of modules
in which there is something to drop or to move. The rest runs untouched.
"""

import bisect
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from cowatt.torch.boundaries import Boundary, Pair
from cowatt.torch.coverage import Coverage
from cowatt.torch.moves import Move, Verb
from cowatt.torch.operators import kind_of
from cowatt.torch.planner import Plan
from cowatt.torch.profile import ENTER, EXIT, Kernel
from cowatt.torch.step import EVERYTHING, Sight

# A move may shift by this share of the step, to a tick that is seen anyway.
_SHIFT = 0.01


@dataclass(slots=True)
class Task:
    moves: list[Move] = field(default_factory=list)
    # For an operator that runs again: its values, and the places of those that are dropped.
    inputs: tuple[int, ...] = ()
    dropped: tuple[tuple[int, int], ...] = ()
    # Whether the operator reads a weight that is away, or draws random numbers.
    careful: bool = False
    # The bytes to take while it runs, so that its result lands beyond them.
    spacer: int = 0
    # For a boundary: what to look at from here, and the autograd nodes that the call has made.
    sight: Sight = EVERYTHING
    nodes: int = 0


def _placed(plan: Plan, coverage: Coverage) -> list[list[Move]]:
    """The plan's moves at kernels that are seen. Memory is freed no later and taken no earlier."""
    assert plan.moves is not None
    profile, kernels = plan.profile, plan.profile.kernels
    start_s = [0.0, *accumulate(kernel.time_s for kernel in kernels)]
    shift_s = _SHIFT * start_s[-1]
    moves = [(k, move) for k, due in enumerate(plan.moves) for move in due]
    stored = {move.subject: k for k, move in moves if move.verb is Verb.STORE}
    places: dict[int, int] = {}
    for i, (k, move) in enumerate(moves):
        if move.verb is Verb.LEAVE:
            # Nothing is allocated at a boundary.
            while isinstance(profile.ticks[kernels[k].tick], Boundary):
                k += 1
            least = k if kernels[k].backward else stored.get(move.subject, k)
            near = max(bisect.bisect_left(start_s, start_s[k] - shift_s), least)
            places[i] = coverage.settle_on(range(k, min(near, k) - 1, -1), range(k, least - 1, -1))
    for i, (k, move) in enumerate(moves):
        if move.verb is not Verb.LEAVE:
            end = min(max(bisect.bisect(start_s, start_s[k] + shift_s), k + 1), len(kernels))
            seen = (j for j in range(k, len(kernels)) if coverage.sees(kernels[j].tick))
            places[i] = coverage.settle_on(range(k, end), range(k, next(seen, k) + 1))
    placed: list[list[Move]] = [[] for _ in kernels]
    for i, (_, move) in enumerate(moves):
        placed[places[i]].append(move)
    return placed


class Script:
    def __init__(self, plan: Plan, *, sparse: bool, guarded: bool = True) -> None:
        """Only what is seen can be retried. So one that is `guarded` also looks where memory is
        nearly full. Its moves are the same."""
        profile = plan.profile
        self.plan, self.sparse = plan, sparse
        # The values that are dropped, offloaded or away. All others are merely held.
        self.moved = {*plan.chain.dropped, *plan.offloaded()}
        self.moved |= {k for k, v in enumerate(profile.values) if v.weight in plan.away.weights}
        coverage = Coverage(profile, sparse=sparse)
        needed = [tick for tick, key in profile.packs.items() if key in self.moved]
        needed += [k.tick for k in profile.kernels if plan.chain.dropped.intersection(k.outputs)]
        needed += [profile.kernels[k].tick for k in plan.spacers]
        needed += [kernel.tick for kernel in profile.kernels if kernel.backward][:1]
        for tick in needed:
            coverage.show(tick)
        placed = [*zip(profile.kernels, _placed(plan, coverage), strict=True)]
        for kernel in (profile.kernels[k] for k in plan.tight) if guarded else ():
            if kernel.outputs:
                coverage.show(kernel.tick)
        coverage.keep_boundaries({kernel.tick for kernel, moves in placed if moves})
        tasks = {kernel.tick: self._task(kernel, moves, coverage) for kernel, moves in placed}
        for k, nbytes in plan.spacers.items():
            task = tasks[profile.kernels[k].tick] = tasks[profile.kernels[k].tick] or Task()
            task.spacer = nbytes
        self.boundaries: list[Pair] = coverage.pairs()
        seen = {tick: i for i, tick in enumerate(filter(coverage.sees, range(len(profile.ticks))))}
        whats = (profile.ticks[tick] for tick in seen)
        self.ticks: list[Any] = [seen[what] if isinstance(what, int) else what for what in whats]
        self.tasks = [tasks.get(tick) for tick in seen]
        # By the tick of a PACK: its value if that is moved, and the most elements that it may have.
        self.packs = {
            seen[tick]: (key if (key := profile.packs.get(tick)) in self.moved else None, elements)
            for tick, elements in profile.elements.items()
            if tick in seen
        }

    def _task(self, kernel: Kernel, moves: list[Move], coverage: Coverage) -> Task | None:
        plan, what = self.plan, self.plan.profile.ticks[kernel.tick]
        if what is ENTER or isinstance(what, Boundary):
            return Task(moves, sight=coverage.sight_at(kernel.tick), nodes=kernel.nodes)
        if what is EXIT:
            return Task(moves, nodes=kernel.nodes)
        if isinstance(what, int):
            return Task(moves) if moves else None
        kind = kind_of(what)
        dropped = tuple(pair for pair in enumerate(kernel.outputs) if pair[1] in plan.chain.dropped)
        careful = kind.random or bool(plan.away.weights.intersection(kernel.weights))
        if moves or dropped or careful or kind.changes:
            return Task(moves, kernel.inputs, dropped, careful)
        return None
