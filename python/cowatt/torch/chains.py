"""Ranks saved values by what it costs to compute them again, through chains of operators."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from cowatt.torch.pace import Pace
from cowatt.torch.profile import NO_VALUE, Profile

_DEEPEST = 8
# A rerun calls its inputs' reruns, on Python's stack.
_MOST_JOINED = 48
# The price of a byte rises by this factor, from this share of the dearest at the least.
_PRICE_STEP = 1.4
_CHEAPEST = 1e-6


class Chain(NamedTuple):
    """Values that are computed again, and those that are then held though autograd saves none."""

    dropped: frozenset[int] = frozenset()
    held: frozenset[int] = frozenset()


class Ranking:
    """Each chain builds on those that it has given before."""

    def __init__(self, profile: Profile, pace: Pace, most_bytes: int) -> None:
        """No chain brings back more than `most_bytes` at once."""
        self._costs_s, self._discount = pace.rerun_prices_s(), 2 if pace.sparse else 1
        self._most_bytes, self._small = most_bytes, profile.small
        self._values, self._kernels = profile.values, profile.kernels
        self._stretches = profile.stretches
        self._dropped: set[int] = set()
        self._held = {key for key, value in enumerate(self._values) if value.saved}
        # Per kernel that runs again, all those whose reruns hang together with it.
        self._groups: dict[int, frozenset[int]] = {}
        self._readers: defaultdict[int, set[int]] = defaultdict(set)

    def _makers(self, chain: Chain) -> set[int]:
        return {maker for key in chain.dropped if (maker := self._values[key].maker) is not None}

    def _cost_s(self, chain: Chain, price: float) -> float:
        new = self._makers(chain).difference(self._groups)
        held = sum(self._values[key].nbytes for key in chain.held)
        return sum(self._costs_s[k] for k in new) + price * held

    def _remake(
        self, key: int, price: float, depth: int, memo: dict[int, Chain | None]
    ) -> Chain | None:
        value = self._values[key]
        if value.maker is None or value.odd or value.lingers or depth == 0:
            return None
        kernel = self._kernels[value.maker]
        if not kernel.repeatable:
            return None
        dropped, held = {key}, set[int]()
        for source in set(kernel.inputs) - {NO_VALUE}:
            if source not in memo:
                memo[source] = self._supply(source, price, depth - 1, memo)
            if (chain := memo[source]) is None:
                return None
            dropped |= chain.dropped
            held |= chain.held
        return Chain(frozenset(dropped), frozenset(held))

    def _supply(
        self, key: int, price: float, depth: int, memo: dict[int, Chain | None]
    ) -> Chain | None:
        """The cheapest way to have an input in the backward pass."""
        value = self._values[key]
        if key in self._dropped:
            return Chain()
        ways = []
        if not (value.overwritten or value.odd or value.lingers):
            if key in self._held or value.free_at is None:
                return Chain()
            ways.append(Chain(held=frozenset([key])))
        if (chain := self._remake(key, price, depth, memo)) is not None:
            ways.append(chain)
        return min(ways, key=lambda way: self._cost_s(way, price), default=None)

    def _offer(self, key: int, price: float) -> Chain | None:
        """Drops the value if that costs less than its bytes at that price."""
        chain = self._remake(key, price, _DEEPEST, {})
        if chain is None or self._cost_s(chain, price) >= price * self._values[key].nbytes:
            return None
        makers = self._makers(chain)
        inputs = {source for k in makers for source in self._kernels[k].inputs} - {NO_VALUE}
        touched = (
            makers | self._makers(Chain(frozenset(inputs & self._dropped))) | self._readers[key]
        )
        group = frozenset(touched).union(*(self._groups.get(k, ()) for k in touched))
        # A group's saved values may all come back at once.
        nbytes = sum(
            self._values[output].nbytes
            for k in group
            for output in self._kernels[k].outputs
            if (output == key or output in self._dropped) and self._values[output].saved
        )
        if len(group) > _MOST_JOINED or nbytes > max(self._most_bytes, self._values[key].nbytes):
            return None
        self._groups.update(dict.fromkeys(group, group))
        for k in makers:
            for source in self._kernels[k].inputs:
                self._readers[source].add(k)
        self._dropped |= chain.dropped
        self._held = (self._held | chain.held) - chain.dropped
        return chain

    def _stretch_of(self, key: int) -> int:
        return self._stretches.at(self._kernels[self._values[key].maker or 0].tick)

    def chains(self, candidates: list[int], dearest_s_per_byte: float) -> Iterator[Chain]:
        """Cheapest first, up to that price. Among the like, the latest come first, as a copy of
        theirs would have the least time."""
        values = self._values
        alone = (
            self._costs_s[maker] / values[key].nbytes
            for key in candidates
            if (maker := values[key].maker) is not None and self._kernels[maker].repeatable
        )
        price = max(min(alone, default=dearest_s_per_byte), dearest_s_per_byte * _CHEAPEST)
        while (price := price * _PRICE_STEP) <= dearest_s_per_byte:
            for _, group in groupby(sorted(candidates, reverse=True), self._stretch_of):
                for chain in self._offer_all([*group], price):
                    candidates = candidates + [
                        key for key in chain.held if values[key].nbytes >= self._small
                    ]
                    yield chain

    def _offer_all(self, keys: list[int], price: float) -> Iterator[Chain]:
        """Of one stretch. Once that has to be looked at, the rest of it is cheaper."""
        count = len(self._dropped)
        for bid in (price, price * self._discount):
            for key in keys:
                if key not in self._dropped and (chain := self._offer(key, bid)) is not None:
                    yield chain
            if len(self._dropped) == count:
                break


def joined(chains: list[Chain]) -> Chain:
    dropped = frozenset[int]().union(*(chain.dropped for chain in chains))
    return Chain(dropped, frozenset[int]().union(*(chain.held for chain in chains)) - dropped)
