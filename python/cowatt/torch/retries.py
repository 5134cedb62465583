"""Counts how often the allocator meets its limit in planned steps. Each time stops the GPU."""

from cowatt.torch.device import Device
from cowatt.torch.rooms import USUAL_RETRIES


class Retries:
    """The code between steps may meet the limit too. That is no fault of the plan, and neither is
    it if the next step has to take its pages back."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._at_begin = self._at_end = self._excused = 0

    def begin(self, *, clean: bool) -> bool:
        """`clean` if the allocator has just been tidied. Otherwise true if it has met its limit
        since the last planned step began."""
        before, self._at_begin = self._at_begin, self._device.memory().retries
        self._excused = 0 if clean or self._at_begin == self._at_end else USUAL_RETRIES
        return not clean and self._at_begin > before

    def end(self) -> int:
        """Those that count against the step's plan."""
        self._at_end = self._device.memory().retries
        own = self._at_end - self._at_begin
        return own if own > self._excused else 0
