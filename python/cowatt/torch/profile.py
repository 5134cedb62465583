"""The record of an observed step, in terms that do not depend on what was moved meanwhile."""

import bisect
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

# A step's ticks are operators, boundaries, these, and for each unpacking the tick of its packing.
ENTER, PACK, EXIT, END = "enter", "pack", "exit", "end"
# In place of a value's number.
NO_VALUE = -1
# The name of the kernel that stands for the user's code after a call of the model.
OUTSIDE = "after the model"


@dataclass(slots=True)
class Value:
    """What one storage holds from one write to the next."""

    nbytes: int
    # The kernel that made it, or the weight that it is.
    maker: int | None = None
    weight: int | None = None
    # From this kernel on no tensor of the model or the user views it.
    free_at: int | None = None
    saved: bool = False
    # The kernels of the backward pass that use it, and the one in which autograd lets go of it.
    reads: list[int] = field(default_factory=list)
    dead_at: int | None = None
    overwritten: bool = False
    # It is changed or used in some way that the record does not show.
    odd: bool = False

    @property
    def lingers(self) -> bool:
        return self.saved and (not self.reads or self.dead_at != self.reads[-1])


@dataclass(slots=True)
class Kernel:
    """An operator or a module's boundary in the forward pass, the user's code after that, or the
    backward pass from one node with saved tensors to the next."""

    name: str
    tick: int
    backward: bool = False
    time_s: float = 0.0
    # The operators that the host dispatches for it, and the views that follow.
    calls: int = 0
    # The bytes in use that placement cannot move: at its start, and at most.
    rest: int = 0
    need: int = 0
    # Values: of an operator, in the order of its tensors; and saved ones that a node unpacks.
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()
    reads: list[int] = field(default_factory=list)
    # Weights: those that it reads, and those whose gradient it completes.
    weights: list[int] = field(default_factory=list)
    gradients: list[int] = field(default_factory=list)
    repeatable: bool = False
    # Of a module's boundary: whether no mode or hooks of the model's own are in force there, and
    # the autograd nodes that the call has made by then.
    clean: bool = False
    nodes: int = 0


class Ranges:
    """Sums of bytes over runs of kernels."""

    def __init__(self, count: int) -> None:
        self._rises = [0] * (count + 1)

    def add(self, first: int, last: int, nbytes: int) -> None:
        if first <= last:
            self._rises[first] += nbytes
            self._rises[last + 1] -= nbytes

    def levels(self) -> list[int]:
        return [*accumulate(self._rises[:-1])]


class Stretches:
    """The runs of the forward pass from one place at which it can change what is looked at to the
    next: a clean boundary, or either end of a call."""

    def __init__(self, ticks: list[Any], kernels: list[Kernel]) -> None:
        self.starts = [k.tick for k in kernels if k.clean or ticks[k.tick] in (ENTER, EXIT)]
        # Per stretch, its operators with views, and its saved tensors.
        self.calls, self.packs = [0] * len(self.starts), [0] * len(self.starts)
        for kernel in kernels:
            self.calls[self.at(kernel.tick)] += 0 if kernel.backward else kernel.calls
        for tick, what in enumerate(ticks):
            self.packs[self.at(tick)] += what is PACK

    def at(self, tick: int) -> int:
        return bisect.bisect(self.starts, tick) - 1


@dataclass
class Profile:
    # The bytes that placement cannot move when the step begins.
    base: int
    weight_bytes: list[int]
    # Values below this size are not moved.
    small: int
    ticks: list[Any] = field(default_factory=list)
    # By the tick of a PACK: its value, if that is large, and its number of elements.
    packs: dict[int, int] = field(default_factory=dict)
    elements: dict[int, int] = field(default_factory=dict)
    kernels: list[Kernel] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    calls: int = 0
    keeps_graph: bool = False
    # Whether the observation before had the same operators and sizes.
    is_steady: bool = False
    # A guess at what the backward pass would add, if there could have been one.
    unseen: int = 0

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches(self.ticks, self.kernels)

    @cached_property
    def managed(self) -> list[int]:
        """The values that a plan decides on."""
        return [
            key
            for key, value in enumerate(self.values)
            if value.saved and value.free_at is not None and value.reads
        ]

    @cached_property
    def idle(self) -> list[int]:
        """Per kernel, the bytes that autograd holds and will not use."""
        ranges, last = Ranges(len(self.kernels)), len(self.kernels) - 1
        for value in self.values:
            if value.lingers and value.free_at is not None:
                first = value.reads[-1] + 1 if value.reads else value.free_at
                ranges.add(first, last if value.dead_at is None else value.dead_at, value.nbytes)
        return ranges.levels()

    @cached_property
    def floor(self) -> list[int]:
        """Per kernel, what it needs with every other saved value away. Weights aside."""
        managed = set(self.managed)
        return [
            kernel.need + sum(self.values[key].nbytes for key in managed.intersection(kernel.reads))
            for kernel in self.kernels
        ]

    @cached_property
    def floor_peak(self) -> int:
        return max(self.floor)

    @cached_property
    def largest(self) -> int:
        """The bytes of the largest value that is not a weight."""
        return max((value.nbytes for value in self.values if value.weight is None), default=0)

    @cached_property
    def outside(self) -> int:
        """The most that the user's code adds after a call."""
        return max(k.need - k.rest for k in self.kernels if k.name == OUTSIDE)

    @cached_property
    def full(self) -> list[int]:
        """Per kernel, what it needs with every value kept. Weights aside."""
        ranges = Ranges(len(self.kernels))
        for value in (self.values[key] for key in self.managed):
            assert value.free_at is not None
            ranges.add(value.free_at, value.reads[-1], value.nbytes)
        parts = zip(self.kernels, ranges.levels(), self.idle, strict=True)
        return [kernel.need + kept + idle for kernel, kept, idle in parts]

    def gradient_bytes(self, away: frozenset[int] = frozenset()) -> list[int]:
        """Per kernel, those of the gradients that earlier kernels have left on the GPU."""
        ranges, seen = Ranges(len(self.kernels)), set(away)
        for k, kernel in enumerate(self.kernels):
            for weight in set(kernel.gradients) - seen:
                ranges.add(k + 1, len(self.kernels) - 1, self.weight_bytes[weight])
                seen.add(weight)
        return ranges.levels()

    @cached_property
    def trained(self) -> list[int]:
        return sorted({weight for kernel in self.kernels for weight in kernel.gradients})

    @cached_property
    def growth(self) -> int:
        """The most that the step adds to the memory in use, if nothing is moved."""
        peak = max(map(sum, zip(self.full, self.gradient_bytes(), strict=True)))
        return peak + self.unseen - self.base

    @cached_property
    def least(self) -> int:
        """What the step needs with everything away that can be."""
        return max(
            floor + sum(self.weight_bytes[weight] for weight in set(kernel.weights))
            for floor, kernel in zip(self.floor, self.kernels, strict=True)
        )

    def compare(self, earlier: "Profile", *, take_best_times: bool) -> None:
        """A first run of a kernel also loads and tunes it, and any run can be disturbed."""
        self.is_steady = earlier.ticks == self.ticks and earlier.elements == self.elements
        if take_best_times and earlier.ticks == self.ticks:
            for kernel, other in zip(self.kernels, earlier.kernels, strict=True):
                kernel.time_s = min(kernel.time_s, other.time_s)
