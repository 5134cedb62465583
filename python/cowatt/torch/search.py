"""Searches for the activations to compute again, and has the solver schedule the others' copies."""

import bisect
import statistics
from itertools import accumulate
from typing import NamedTuple

from cowatt._core.placement import solve
from cowatt.errors import InputError
from cowatt.torch.chains import Chain, Ranking, joined
from cowatt.torch.moves import Move, Verb, moves_of
from cowatt.torch.pace import FETCH, LEAVE, Pace, stretched
from cowatt.torch.profile import Profile, Value
from cowatt.torch.traces import Program, program_of

_FINAL_TRIES = 100
# A copy is small if the host's part takes more than this share of its time on the link.
_SMALL_COPY = 0.1


class Setting(NamedTuple):
    capacity: int
    # The room that the allocator has shown that it needs: 0, or a plan's `more_room`.
    room: int
    # The share of the activations' room that it loses to holes: 0, or a plan's `more_holes`.
    holes: float
    host_bytes: int
    link_bytes_per_s: float
    remap_s_per_byte: float
    launch_s: float
    tick_s: float
    # Whether modules may run untouched.
    may_thin: bool
    recompute: bool


class Outcome(NamedTuple):
    step_s: float
    # The part of it in which the GPU waits for the host.
    launching_s: float
    surcharge_s: float
    chain: Chain
    program: Program
    moves: list[list[Move]]

    @property
    def cost_s(self) -> float:
        """What plans are compared by."""
        return self.step_s + self.surcharge_s


class Search:
    def __init__(
        self,
        profile: Profile,
        setting: Setting,
        pace: Pace,
        fixed: list[int],
        away: frozenset[int],
    ) -> None:
        """`fixed` is each kernel's share of what stays for good, and `away` are the weights that
        do not."""
        self._profile, self._setting, self._pace = profile, setting, pace
        self._fixed, self._away, self._capacity = fixed, away, setting.capacity
        # By the size from which a tensor may be offloaded; and by that and the number of chains.
        self._chains: dict[int, list[Chain]] = {}
        self._outcomes: dict[tuple[int, int], Outcome | None] = {}

    def best(self) -> Outcome | None:
        """Over the number of chains, with small copies and without."""
        for least in (self._profile.small, *self._large()):
            self._chains[least] = self._rank(least) if self._setting.recompute else []
        count, least = min(
            ((self._best_count(least), least) for least in self._chains),
            key=lambda pair: self._cost_s(*pair),
        )
        if (rough := self._outcomes[count, least]) is None:
            return None
        fine = self._outcome(count, least, _FINAL_TRIES)
        return fine if fine is not None and fine.cost_s <= rough.cost_s else rough

    def _large(self) -> list[int]:
        """The size from which a copy is not small, if some are. Half of the bytes may go anyway."""
        sizes = sorted(self._profile.values[key].nbytes for key in self._profile.managed)
        if not sizes:
            return []
        totals = [*accumulate(sizes)]
        large = int(self._pace.copy_price_s / _SMALL_COPY * self._setting.link_bytes_per_s)
        large = min(large, sizes[bisect.bisect(totals, totals[-1] // 2)])
        return [large] if large > sizes[0] else []

    def _best_count(self, least: int) -> int:
        def cost_s(count: int) -> float:
            return self._cost_s(count, least)

        most = len(self._chains[least])
        stride = max(-(-most // 5), 1)
        best = min([*range(0, most, stride), most], key=cost_s)
        while stride > max(most // 40, 1):
            stride = -(-stride // 2)
            best = min([max(best - stride, 0), best, min(best + stride, most)], key=cost_s)
        return best

    def _cost_s(self, count: int, least: int) -> float:
        if (count, least) not in self._outcomes:
            self._outcomes[count, least] = self._outcome(count, least, 0)
        outcome = self._outcomes[count, least]
        return float("inf") if outcome is None else outcome.cost_s

    def _program(self, chain: Chain, least: int) -> Program:
        fence = self._capacity if self._away else 0
        return program_of(
            self._profile, chain, self._fixed, self._away, pace=self._pace, least=least, fence=fence
        )

    def _outcome(self, count: int, least: int, tries: int) -> Outcome | None:
        setting, capacity = self._setting, self._capacity
        chain = joined(self._chains[least][:count])
        program = self._program(chain, least)
        if max(program.floor) > capacity:
            return None
        link = setting.link_bytes_per_s, setting.launch_s
        try:
            timetable = solve(program.trace, capacity, setting.host_bytes, *link, tries)
        except InputError:
            return None
        moves = moves_of(program, timetable, capacity)
        host_s = [
            launch_s + sum(map(self._move_s, due)) if due else launch_s
            for launch_s, due in zip(program.host_s, moves, strict=True)
        ]
        busy_s = sum(stretched(program.gpu_s, host_s))
        step_s = max(timetable.step_s, busy_s)
        surcharge_s = self._pace.surcharge_s(host_s)
        return Outcome(step_s, busy_s - sum(program.gpu_s), surcharge_s, chain, program, moves)

    def _move_s(self, move: Move) -> float:
        """The host's time."""
        if move.verb is Verb.STORE:
            return self._pace.store_s(move.subject.number)
        return self._setting.tick_s * (FETCH if move.verb is Verb.FETCH else LEAVE)

    def _rank(self, least: int) -> list[Chain]:
        """Cheapest first, but for as many values under that size as must go in any case."""
        profile, setting, capacity = self._profile, self._setting, self._capacity
        need = [a + b for a, b in zip(profile.full, self._fixed, strict=True)]

        def helps(value: Value) -> bool:
            """Not if it is back before memory is at its tightest."""
            while_back = max(need[value.reads[0] : value.reads[-1] + 1])
            return max(need[value.free_at : value.reads[0]], default=0) > max(capacity, while_back)

        candidates = [key for key in profile.managed if helps(profile.values[key])]
        floors = [
            a + b
            for a, b, k in zip(profile.floor, self._fixed, profile.kernels, strict=True)
            if k.backward
        ]
        most_bytes = (capacity - int(statistics.median(floors or [0]))) // 3
        # A copy out and back that hides behind nothing costs as much.
        dearest = 2 / setting.link_bytes_per_s
        ranking, chains = Ranking(profile, self._pace, most_bytes), []
        small = {key for key in candidates if profile.values[key].nbytes < least}
        lack = max(self._program(Chain(), least).floor) - capacity if small else 0
        for chain in ranking.chains([*small], dearest) if lack > 0 else ():
            chains.append(chain)
            if (lack := lack - sum(profile.values[k].nbytes for k in chain.dropped & small)) <= 0:
                break
        return [*chains, *ranking.chains(candidates, dearest)]
