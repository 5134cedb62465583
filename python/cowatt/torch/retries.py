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
        self._steps = self._in_a_row = 0
        self._follows_itself = False

    def begin(self, *, follows_itself: bool) -> bool:
        """True if the allocator has met its limit since the plan's last step began. Before the
        first, it has been tidied."""
        self._steps += 1
        self._follows_itself = follows_itself
        before, self._at_begin = self._at_begin, self._device.memory().retries
        if self._steps == 1:
            return False
        self._excused = USUAL_RETRIES if self._at_begin > self._at_end else 0
        return self._at_begin > before

    def end(self, *, as_planned: bool) -> int | None:
        """If the plan should leave more room, the retries of this step that have no excuse."""
        self._at_end = self._device.memory().retries
        own = self._at_end - self._at_begin
        self._in_a_row = self._in_a_row + 1 if own else 0
        if own <= self._excused:
            return 0 if self._in_a_row >= _EXCUSED_IN_A_ROW else None
        # The first step has a clean start, and the second has only what the plan itself left.
        is_undisturbed = self._follows_itself and as_planned and not self._excused
        is_proof = self._steps == 1 or (self._steps == 2 and is_undisturbed)
        return own - self._excused if is_proof or self._in_a_row >= _IN_A_ROW else None
