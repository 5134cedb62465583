"""Weighs how often the allocator meets its limit in one plan's steps. Each time stops the GPU."""

from cowatt.torch.device import Device
from cowatt.torch.rooms import USUAL_RETRIES

# The steps in a row with retries that count against a plan: as a rule, and if all are excused.
_IN_A_ROW, _EXCUSED_IN_A_ROW = 2, 3


class Retries:
    """What runs between the plan's steps may meet the limit too. That is no fault of the plan, and
    it excuses a few retries of the next step, which has to take its pages back."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._at_begin = self._at_end = self._excused = 0
        self._in_a_row = 0
        self._is_first = self._is_clean_second = False

    def begin(self, step: int, *, follows_itself: bool) -> bool:
        """Of the plan's step with that number, from 1. True if the allocator has met its limit
        since the last began. Before the first, it has been tidied."""
        before, self._at_begin = self._at_begin, self._device.memory().retries
        self._is_first = step == 1
        if self._is_first:
            return False
        self._excused = USUAL_RETRIES if self._at_begin > self._at_end else 0
        self._is_clean_second = step == 2 and follows_itself and not self._excused
        return self._at_begin > before

    def end(self, *, as_planned: bool) -> int | None:
        """If the plan should leave more room, the retries of this step that have no excuse."""
        self._at_end = self._device.memory().retries
        own = self._at_end - self._at_begin
        self._in_a_row = self._in_a_row + 1 if own else 0
        if own <= self._excused:
            return 0 if self._in_a_row >= _EXCUSED_IN_A_ROW else None
        # The first step has a clean start, and the second has only what the plan itself left.
        is_proof = self._is_first or (self._is_clean_second and as_planned)
        return own - self._excused if is_proof or self._in_a_row >= _IN_A_ROW else None
