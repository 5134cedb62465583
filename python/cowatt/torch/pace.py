"""What a plan costs the host, and how that holds up the GPU.

Short kernels end before the host has launched the next. There, whatever placement does in Python
lengthens the step, so a few large tensors are cheaper to move or drop than many small ones.
"""

from collections.abc import Iterable

from cowatt.torch.profile import Kernel, Profile

# In ticks. PyTorch's own work for an operator, in the forward and in the backward pass:
_CALL, _BACKWARD_CALL = 2.5, 1.5
# Seeing an operator; a saved tensor, in both passes; and a module's boundary.
LOOK, SAVE, CROSS = 1.5, 1.2, 1.0
# Recording how to run an operator again, with the saving of its results; and running it.
_RECORD, _RERUN = 3.0, 3.5
# A store includes seeing the module that saves the tensor.
STORE, LEAVE, FETCH = 6.0, 1.0, 4.0


def stretched(gpu_s: Iterable[float], host_s: Iterable[float]) -> list[float]:
    """Each kernel's time with its wait for the host, which begins the step with no lead."""
    times_s, lead_s = [], 0.0
    for kernel_s, launch_s in zip(gpu_s, host_s, strict=True):
        times_s.append(max(kernel_s, launch_s - lead_s))
        lead_s = max(lead_s + kernel_s - launch_s, 0)
    return times_s


class Pace:
    def __init__(self, profile: Profile, tick_s: float, launch_s: float, *, may_thin: bool) -> None:
        self._kernels, self._tick_s = profile.kernels, tick_s
        # What one more operator costs the GPU at least.
        self.launch_s = launch_s
        self._plain_s = [
            k.calls * tick_s * (_BACKWARD_CALL if k.backward else _CALL) for k in self._kernels
        ]
        looks_s = [k.calls * tick_s * LOOK for k in self._kernels]
        plain_s, dense_s = self._step_s([0.0] * len(looks_s)), self._step_s(looks_s)
        # Whether only the modules with something to do should be looked at.
        self.sparse = may_thin and is_worth_thinning(plain_s, dense_s)
        self._always_s = [0.0] * len(looks_s) if self.sparse else looks_s
        # The share of further work in the forward pass by which the step grows.
        trial_s = [0 if k.backward else k.calls * tick_s * _RECORD for k in self._kernels]
        grown_s = self._step_s([*map(sum, zip(trial_s, self._always_s, strict=True))])
        self.share = (grown_s - self._step_s(self._always_s)) / (sum(trial_s) or 1)

    def _step_s(self, extra_s: list[float]) -> float:
        host_s = map(sum, zip(self._plain_s, extra_s, strict=True))
        return sum(stretched((kernel.time_s for kernel in self._kernels), host_s))

    def _record_s(self, kernel: Kernel) -> float:
        return self._tick_s * (_RECORD + LOOK * kernel.calls * self.sparse)

    def price_s(self, kernel: Kernel) -> float:
        """Of dropping an operator's results, beside the time of its rerun on the GPU."""
        return self.launch_s + self.share * self._record_s(kernel)

    @property
    def copy_s(self) -> float:
        """The same for offloading a tensor."""
        return self.share * self._tick_s * STORE

    def host_s(self, reruns: dict[int, list[int]]) -> list[float]:
        """Per kernel. `reruns` has the operators that run again before each."""
        host_s = [*map(sum, zip(self._plain_s, self._always_s, strict=True))]
        for k, makers in reruns.items():
            host_s[k] += len(makers) * self._tick_s * _RERUN
            for maker in makers:
                host_s[maker] += self._record_s(self._kernels[maker])
        return host_s


def is_worth_thinning(plain_s: float, dense_s: float) -> bool:
    """From the step's times with no operator looked at, and with all."""
    return dense_s > 1.01 * plain_s
