"""What a plan costs the host, and how that holds up the GPU.

Short kernels end before the host has launched the next. There, whatever placement does in Python
lengthens the step, so a few large tensors are cheaper to move or drop than many small ones.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from cowatt.torch.profile import Profile

# In ticks. PyTorch's own work for an operator, in the forward and in the backward pass:
_CALL, _BACKWARD_CALL = 2.7, 1.5
# Seeing an operator; a saved tensor, in both passes; and a module's boundary.
LOOK, SAVE, CROSS = 1.5, 1.2, 1.6
# Recording how to run an operator again; and running it, beside the call.
_RECORD, _RERUN = 1.0, 2.0
STORE, LEAVE, FETCH = 5.0, 1.0, 4.0
# Hosts differ in speed by a factor of two or more, and from one second to the next. So where
# kernels are short, a plan is charged this share of its work on the host, even if that should hide.
_DOUBT = 1.0


def stretched(gpu_s: Iterable[float], host_s: Iterable[float]) -> list[float]:
    """Each kernel's time with its wait for the host, which begins the step with no lead."""
    times_s, lead_s = [], 0.0
    for kernel_s, launch_s in zip(gpu_s, host_s, strict=True):
        times_s.append(max(kernel_s, launch_s - lead_s))
        lead_s = max(lead_s + kernel_s - launch_s, 0)
    return times_s


def _shares(profile: Profile) -> tuple[list[float], dict[int, float]]:
    """The ticks that it takes to see each operator, and each value where it is saved, if that is
    done only for them. Those within one stretch share its cost."""
    kernels, stretches = profile.kernels, profile.stretches
    operators = [k for k, kernel in enumerate(kernels) if kernel.outputs]
    makers = Counter(stretches.at(kernels[k].tick) for k in operators)
    looks = [0.0] * len(kernels)
    for k in operators:
        stretch = stretches.at(kernels[k].tick)
        looks[k] = (LOOK * stretches.calls[stretch] + CROSS) / makers[stretch]
    managed = set(profile.managed)
    packs = [(stretches.at(tick), key) for tick, key in profile.packs.items() if key in managed]
    savers = Counter(stretch for stretch, _ in packs)
    saves: defaultdict[int, float] = defaultdict(float)
    for stretch, key in packs:
        saves[key] += (SAVE * stretches.packs[stretch] + CROSS) / savers[stretch]
    return looks, saves


class Pace:
    def __init__(self, profile: Profile, tick_s: float, launch_s: float, *, may_thin: bool) -> None:
        self._kernels, self._tick_s = profile.kernels, tick_s
        # What one more operator costs the GPU at least.
        self.launch_s = launch_s
        plain_s = [
            k.calls * tick_s * (_BACKWARD_CALL if k.backward else _CALL) for k in self._kernels
        ]
        dense_s = self._plus(plain_s, LOOK + SAVE)
        # Whether only the modules with something to do should be looked at.
        self.sparse = may_thin and is_worth_thinning(self._step_s(plain_s), self._step_s(dense_s))
        self._always_s = plain_s if self.sparse else dense_s
        self._doubt = _DOUBT * self.sparse
        # The share of further work in the forward pass by which the step grows.
        more_s = self._plus(self._always_s, LOOK + SAVE)
        grown_s = self._step_s(more_s) - self._step_s(self._always_s)
        self._share = grown_s / (sum(more_s) - sum(self._always_s) or 1)
        looks, saves = _shares(profile) if self.sparse else ([0.0] * len(plain_s), {})
        self._saves = saves
        self._records_s = [
            tick_s * (_RECORD + look + sum(saves.get(key, 0) for key in kernel.outputs))
            for look, kernel in zip(looks, self._kernels, strict=True)
        ]

    def _plus(self, host_s: list[float], ticks: float) -> list[float]:
        """With that many more for each call of the forward pass."""
        return [
            before_s + (0 if kernel.backward else kernel.calls * ticks * self._tick_s)
            for before_s, kernel in zip(host_s, self._kernels, strict=True)
        ]

    def _step_s(self, host_s: list[float]) -> float:
        return sum(stretched((kernel.time_s for kernel in self._kernels), host_s))

    def rerun_prices_s(self) -> list[float]:
        """Per kernel, what it adds to the step to drop its results."""
        each_s = self.launch_s + self._doubt * self._tick_s * (_BACKWARD_CALL + _RERUN)
        return [
            kernel.time_s + each_s + (self._share + self._doubt) * record_s
            for kernel, record_s in zip(self._kernels, self._records_s, strict=True)
        ]

    @property
    def copy_price_s(self) -> float:
        """What it adds to offload a tensor, if the link is free."""
        return self._tick_s * (self._share * STORE + self._doubt * (STORE + LEAVE + FETCH))

    def surcharge_s(self, host_s: list[float]) -> float:
        """For the chance that the host is slower than it is taken to be."""
        return self._doubt * (sum(host_s) - sum(self._always_s))

    def store_s(self, key: int) -> float:
        return self._tick_s * (STORE + self._saves.get(key, 0))

    def host_s(self, reruns: dict[int, list[int]]) -> list[float]:
        """Per kernel. `reruns` has the operators that run again before each."""
        host_s = [*self._always_s]
        for k, makers in reruns.items():
            host_s[k] += len(makers) * self._tick_s * (_BACKWARD_CALL + _RERUN)
            for maker in makers:
                host_s[maker] += self._records_s[maker]
        return host_s


def is_worth_thinning(plain_s: float, dense_s: float) -> bool:
    """From the step's times with no operator looked at, and with all."""
    return dense_s > 1.01 * plain_s
