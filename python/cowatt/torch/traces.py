"""A profile as a trace for the solver, with the chosen reruns written into the backward pass."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from cowatt._core.placement import Trace
from cowatt.torch.chains import Chain
from cowatt.torch.pace import Pace, stretched
from cowatt.torch.profile import NO_VALUE, Profile, Ranges

# The order of a solution's events is read from their times.
_SHORTEST_S = 1e-9


class Subject(NamedTuple):
    """What a tensor of the trace stands for: a weight, or else a value."""

    is_weight: bool
    number: int
    nbytes: int


@dataclass
class Program:
    trace: Trace
    # Of the first tensors. The rest are the kernels' own memory, which cannot move.
    subjects: list[Subject]
    # Per kernel: the bytes alive, and the least that it needs.
    live: list[int]
    floor: list[int]
    # Per kernel, with its reruns: the GPU's time, and the host's with no copy.
    gpu_s: list[float]
    host_s: list[float]
    rerun_s: float


class _Reruns:
    """When each dropped value comes back, and which kernels then use each value."""

    def __init__(self, profile: Profile, dropped: frozenset[int]) -> None:
        self._profile, self._dropped = profile, dropped
        self.born: dict[int, int] = {}
        self.uses: defaultdict[int, list[int]] = defaultdict(list)
        # Per kernel of the backward pass, the operators that run again first, in order.
        self.at: defaultdict[int, list[int]] = defaultdict(list)
        for k, kernel in enumerate(profile.kernels):
            for key in kernel.reads:
                self._use(key, k)

    def _use(self, key: int, k: int) -> None:
        if key in self._dropped and key not in self.born:
            maker = self._profile.values[key].maker
            assert maker is not None
            operator = self._profile.kernels[maker]
            for source in operator.inputs:
                if source != NO_VALUE:
                    self._use(source, k)
            self.at[k].append(maker)
            self.born.update(dict.fromkeys(self._dropped.intersection(operator.outputs), k))
        if k not in self.uses[key][-1:]:
            self.uses[key].append(k)

    def is_passing(self, key: int) -> bool:
        """Whether it comes and goes among one kernel's reruns."""
        k = self.born.get(key)
        return k is not None and self.uses[key] == [k] and key not in self._profile.kernels[k].reads

    def passing_bytes(self, k: int) -> int:
        """The most that kernel's reruns hold at once, beside the values that outlast them."""
        values, most = self._profile.values, 0
        alive: set[int] = set()
        for operator in (self._profile.kernels[maker] for maker in reversed(self.at[k])):
            outputs = set(operator.outputs)
            alive |= set(filter(self.is_passing, operator.inputs))
            lasting = (key for key in outputs & self._dropped if key not in alive)
            alive -= outputs
            own = operator.need - operator.rest - sum(values[key].nbytes for key in lasting)
            most = max(most, max(own, 0) + sum(values[key].nbytes for key in alive))
        return most


def program_of(
    profile: Profile,
    chain: Chain,
    fixed: list[int],
    away: frozenset[int],
    *,
    pace: Pace,
    least: int,
    fence: int = 0,
) -> Program:
    """`fixed` is each kernel's share of what stays for good, and `away` are the weights that do
    not. Values under `least` bytes cannot move. The first kernel takes `fence` bytes, which can
    keep the weights out between steps."""
    kernels, values, count = profile.kernels, profile.values, len(profile.kernels)
    reruns, trace = _Reruns(profile, chain.dropped), Trace()
    subjects: list[Subject] = []
    reads: list[list[int]] = [[] for _ in kernels]
    writes: list[list[int]] = [[] for _ in kernels]
    own = [kernel.need for kernel in kernels]
    for k in reruns.at:
        own[k] = max(own[k], kernels[k].rest + reruns.passing_bytes(k))
    alive, unmoved = Ranges(count), Ranges(count)

    weight_uses: defaultdict[int, set[int]] = defaultdict(set)
    for k, kernel in enumerate(kernels):
        for weight in away.intersection(kernel.weights):
            weight_uses[weight].add(k)
    for key, uses in reruns.uses.items():
        value = values[key]
        if value.weight is not None:
            if value.weight in away:
                weight_uses[value.weight].update(uses)
            continue
        if key in chain.dropped:
            if reruns.is_passing(key):
                continue
            first = reruns.born[key]
        elif value.free_at is not None:
            first = value.free_at - 1
            own[first] -= value.nbytes
        else:
            continue
        if value.nbytes < least:
            unmoved.add(first, uses[-1], value.nbytes)
            continue
        alive.add(first, uses[-1], value.nbytes)
        writes[first].append(len(subjects))
        for k in uses:
            if k != first:
                reads[k].append(len(subjects))
        maker = "input" if value.maker is None else kernels[value.maker].name
        trace.add_tensor(f"{maker} {key}", value.nbytes, False)
        subjects.append(Subject(False, key, value.nbytes))
    for weight, kernels_using in weight_uses.items():
        nbytes = profile.weight_bytes[weight]
        alive.add(0, count - 1, nbytes)
        for k in kernels_using:
            reads[k].append(len(subjects))
        trace.add_tensor(f"weight {weight}", nbytes, True)
        subjects.append(Subject(True, weight, nbytes))

    own = [
        max(sum(parts), 0) for parts in zip(own, fixed, profile.idle, unmoved.levels(), strict=True)
    ]
    floor = [own[k] + sum(subjects[t].nbytes for t in reads[k] + writes[k]) for k in range(count)]
    own[0] = max(own[0], fence)
    gpu_s, host_s = [kernel.time_s for kernel in kernels], pace.host_s(reruns.at)
    for k, makers in reruns.at.items():
        gpu_s[k] += sum(kernels[maker].time_s + pace.launch_s for maker in makers)
    for k, time_s in enumerate(stretched(gpu_s, host_s)):
        trace.add_tensor(f"rest {k}", own[k], False)
        written = [*writes[k], len(subjects) + k]
        trace.add_kernel(kernels[k].name, max(time_s, _SHORTEST_S), reads[k], written, False)
    live = [a + b for a, b in zip(own, alive.levels(), strict=True)]
    rerun_s = sum(gpu_s) - sum(kernel.time_s for kernel in kernels)
    return Program(trace, subjects, live, floor, gpu_s, host_s, rerun_s)
