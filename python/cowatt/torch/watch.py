"""Watches planned steps for signs that the plan has gone stale. It never waits for the GPU."""

import statistics
from collections import deque

from cowatt.torch.device import Device, Mark

_DRIFT = 1.25
_IN_A_ROW = 3


class Watch:
    """A busy host also changes the time of a step, and no plan mends that. So a drift must add up
    to the price of observing and planning again, and each alarm doubles the evidence that the next
    one takes."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._caution = 1
        # What the latest observed step took, and the latest plan.
        self.observing_s = self.planning_s = 0.0
        self.reset()

    @property
    def _price_s(self) -> float:
        return self.observing_s + self.planning_s

    def reset(self) -> None:
        self._pending: deque[tuple[Mark, Mark]] = deque()
        self._first_s: list[float] = []
        self._strikes, self._drift_s = 0, 0.0
        self.last_s: float | None = None

    def add(self, start: Mark) -> None:
        """A step that kept to its plan."""
        self._pending.append((start, self._device.mark()))

    def add_miss(self) -> None:
        """One that did not, which no host explains."""
        self._strikes += 2
        self._drift_s += self._price_s

    def _weigh(self, step_s: float) -> None:
        if len(self._first_s) < _IN_A_ROW:
            self._first_s.append(step_s)
        usual_s = statistics.median(self._first_s)
        if len(self._first_s) < _IN_A_ROW or usual_s / _DRIFT <= step_s <= usual_s * _DRIFT:
            self._strikes, self._drift_s = 0, 0.0
        else:
            self._strikes += 1
            self._drift_s += abs(step_s - usual_s)

    def is_stale(self) -> bool:
        while self._pending and self._device.reached(self._pending[0][1]):
            self.last_s = self._device.seconds(*self._pending.popleft())
            self._weigh(self.last_s)
        caution = self._caution
        if self._strikes < caution * _IN_A_ROW or self._drift_s < caution * self._price_s:
            return False
        self._caution *= 2
        self.reset()
        return True
