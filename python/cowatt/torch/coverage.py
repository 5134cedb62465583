"""Which parts of a step pass through Python."""

from itertools import product
from typing import TypeAlias

from cowatt.torch.boundaries import Boundary, Pair
from cowatt.torch.pace import CROSS, LOOK, SAVE
from cowatt.torch.profile import END, ENTER, EXIT, PACK, Profile
from cowatt.torch.step import Sight

_SIGHTS = [Sight(*flags) for flags in product((False, True), repeat=2)]
_Path: TypeAlias = "tuple[Sight, _Path] | None"


class Coverage:
    def __init__(self, profile: Profile, *, sparse: bool) -> None:
        self._ticks, self._kernels = profile.ticks, profile.kernels
        self._stretches = profile.stretches
        self._starts, self._stretch = self._stretches.starts, self._stretches.at
        self._boundaries: set[Boundary] = set()
        everywhere = () if sparse else range(len(self._starts))
        self._operators, self._saves = set(everywhere), set(everywhere)

    def sight_at(self, tick: int) -> Sight:
        stretch = self._stretch(tick)
        return Sight(stretch in self._operators, stretch in self._saves)

    def sees(self, tick: int) -> bool:
        what = self._ticks[tick]
        if isinstance(what, Boundary):
            return what in self._boundaries
        if what is PACK or isinstance(what, int):
            return self._stretch(what if isinstance(what, int) else tick) in self._saves
        return what in (ENTER, EXIT, END) or self._stretch(tick) in self._operators

    def show(self, tick: int) -> None:
        what = self._ticks[tick]
        if self.sees(tick):
            return
        if isinstance(what, Boundary):
            self._boundaries.add(what)
            return
        stretch = self._stretch(what if isinstance(what, int) else tick)
        (self._saves if what is PACK or isinstance(what, int) else self._operators).add(stretch)
        for edge in self._starts[stretch : stretch + 2]:
            self.show(edge)

    def settle_on(self, near: range, far: range) -> int:
        """The first of these kernels that is seen, after making one so: a boundary if there is one
        among the far ones, and otherwise the first."""
        ticks = {k: self._kernels[k].tick for k in (near[0], *near, *far)}
        chosen = next((k for k in near if self.sees(ticks[k])), None)
        if chosen is None:
            chosen = next((k for k in far if isinstance(self._ticks[ticks[k]], Boundary)), near[0])
            self.show(ticks[chosen])
        return chosen

    def keep_boundaries(self, busy: set[int]) -> None:
        """Only those at which the sight changes, or one of these ticks lies."""
        for stretch, sight in enumerate(self._cheapest_sights(busy)):
            for looked_at, looks in zip((self._operators, self._saves), sight, strict=True):
                if looks:
                    looked_at.add(stretch)
        changes = {t for t in self._starts[1:] if self.sight_at(t) != self.sight_at(t - 1)}
        kept = (self._ticks[tick] for tick in changes | busy)
        self._boundaries = {what for what in kept if isinstance(what, Boundary)}

    def _cheapest_sights(self, busy: set[int]) -> list[Sight]:
        """Per stretch. Where there is little to see, looking on costs less than looking away."""
        calls, packs = self._stretches.calls, self._stretches.packs
        # By the latest sight: the least cost, and the sights that have it, as a linked list.
        best: dict[Sight, tuple[float, _Path]] = {_SIGHTS[0]: (0, None)}
        for stretch, start in enumerate(self._starts):
            change = CROSS * (isinstance(self._ticks[start], Boundary) and start not in busy)
            least, before, best = self.sight_at(start), best, {}
            for sight in _SIGHTS:
                if sight.operators >= least.operators and sight.saves >= least.saves:
                    costs = {last: before[last][0] + change * (last != sight) for last in before}
                    last = min(costs, key=costs.__getitem__)
                    own = LOOK * calls[stretch] * sight.operators
                    own += SAVE * packs[stretch] * sight.saves
                    best[sight] = costs[last] + own, (sight, before[last][1])
        sights, (_, path) = [], min(best.values(), key=lambda pair: pair[0])
        while path is not None:
            sight, path = path
            sights.append(sight)
        return sights[::-1]

    def pairs(self) -> list[Pair]:
        ways: dict[object, dict[bool, Boundary]] = {}
        for boundary in self._boundaries:
            ways.setdefault(boundary.module, {})[boundary.entering] = boundary
        return [(found.get(True), found.get(False)) for found in ways.values()]
