"""Decides what is away for good, what is computed again, and what is offloaded and when."""

import math
import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

from cowatt.torch.chains import Chain
from cowatt.torch.homes import Away
from cowatt.torch.moves import Move, Verb, bytes_in_use
from cowatt.torch.pace import Pace
from cowatt.torch.profile import Profile
from cowatt.torch.rooms import HOLES, ROOMS, SPACED_RISK, USUAL_RETRIES, clear_of_peak, spacers_for
from cowatt.torch.search import Search, Setting

# The share of the activations' room.
_NEARLY_FULL = 0.08


class Stock(NamedTuple):
    """What there is when a step begins."""

    # Bytes that placement cannot move.
    base: int
    has_gradients: bool
    # Per weight, the bytes of its optimizer state.
    states: tuple[int, ...]


# The share of a step that an allocator costs at least, if it keeps meeting its limit. A sparse plan
# loses more: the host's lead, and the time to look where memory is tight.
_LEAST_STALL = {False: 0.03, True: 0.15}


@dataclass
class Plan:
    profile: Profile
    stock: Stock
    # The peak if nothing were moved.
    full_bytes: int
    # How much larger a step's base may be.
    leeway: int = 0
    # The room to ask for if the allocator struggles. Nothing if more would not pay.
    more_room: int | None = None
    # The share to ask for if it meets its limit more often in a step than `usual_retries`. Nothing
    # if that would not help.
    more_holes: float | None = None
    usual_retries: int = USUAL_RETRIES
    away: Away = field(default_factory=Away)
    # Gradients on their way to the host hold up to this many bytes.
    window: int = 0
    chain: Chain = field(default_factory=Chain)
    # Per kernel. Nothing if the step fits as it is, or if no plan does.
    moves: list[list[Move]] | None = None
    # The kernels during which memory is nearly full.
    tight: list[int] = field(default_factory=list)
    # By kernel, the bytes that are taken while it allocates its result.
    spacers: dict[int, int] = field(default_factory=dict)
    fits: bool = False
    step_s: float | None = None
    # Of that: operators that run again, and the GPU's waits for the host.
    rerun_s: float = 0.0
    launching_s: float = 0.0
    # On top of it, when plans are compared.
    surcharge_s: float = 0.0
    # Whether only the modules with something to do should be looked at.
    sparse: bool = False

    def offloaded(self) -> list[int]:
        moves = (move for moves in self.moves or () for move in moves)
        return [move.subject.number for move in moves if move.verb is Verb.STORE]

    def host_bytes(self) -> int:
        """What a step pins beyond weights and state."""
        activations = sum(self.profile.values[key].nbytes for key in self.offloaded())
        return activations + sum(self.profile.weight_bytes[i] for i in self.away.gradients)


def _evenly(order: list[int], sizes: list[int], nbytes: int) -> list[int]:
    """At least that many bytes if there are, spread over the order so that the link stays busy."""
    total, seen, taken, chosen = sum(sizes[i] for i in order), 0, 0, []
    for i in order:
        seen += sizes[i]
        if taken < nbytes and (taken + sizes[i]) * total <= nbytes * seen:
            chosen.append(i)
            taken += sizes[i]
    for i in sorted(set(order).difference(chosen), key=sizes.__getitem__):
        if taken < nbytes and sizes[i] > 0:
            chosen.append(i)
            taken += sizes[i]
    return chosen


class Planner:
    def __init__(self, profile: Profile, stock: Stock, setting: Setting) -> None:
        self._profile, self._setting = profile, setting
        self._stock = stock._replace(base=max(stock.base, profile.base))
        full = zip(profile.full, self.fixed(Away()), strict=True)
        self._full_bytes = max(map(sum, full)) + profile.unseen
        self.fits = self._full_bytes <= setting.capacity

    def fixed(self, away: Away, *, has_gradients: bool = False) -> list[int]:
        """Per kernel, the bytes of all that is on the GPU for good."""
        profile, stock = self._profile, self._stock
        sizes = profile.weight_bytes
        always = stock.base - profile.base
        always += sum(n for i, n in enumerate(sizes) if i not in away.weights)
        always += sum(n for i, n in enumerate(stock.states) if i not in away.states)
        gradients = profile.gradient_bytes(away.gradients)
        if stock.has_gradients or has_gradients:
            held = profile.trained or range(len(sizes) * stock.has_gradients)
            gradients = [sum(sizes[i] for i in held if i not in away.gradients)] * len(gradients)
        window = self._window(away)
        return [
            always + n + window * k.backward
            for n, k in zip(gradients, profile.kernels, strict=True)
        ]

    def _window(self, away: Away) -> int:
        sizes = [self._profile.weight_bytes[i] for i in away.gradients]
        return 2 * int(statistics.median(sizes)) if sizes and self._profile.trained else 0

    def _lack(self, away: Away, *, has_gradients: bool) -> int:
        """The bytes by which the step is too large with all activations away."""
        profile = self._profile
        fixed = self.fixed(away, has_gradients=has_gradients)
        return -self._setting.capacity + max(
            sum(parts) + sum(profile.weight_bytes[i] for i in away.weights.intersection(k.weights))
            for k, *parts in zip(profile.kernels, profile.floor, profile.idle, fixed, strict=True)
        )

    def _choose_away(self) -> Away:
        """State goes first, as it crosses the link once each way; then gradients; then weights."""
        profile, away = self._profile, Away()
        if self._lack(away, has_gradients=False) <= 0:
            return away
        sizes, everyone = profile.weight_bytes, [*range(len(profile.weight_bytes))]
        saved = max(full - floor for full, floor in zip(profile.full, profile.floor, strict=True))
        room = min(saved, self._setting.capacity // 8) + self._setting.capacity // 50

        def lack() -> int:
            # As if gradients were there, so that steps that accumulate them agree with the first.
            return max(self._lack(away, has_gradients=True) + room, 0)

        away = Away(states=frozenset(_evenly(everyone, [*self._stock.states], lack())))
        graded = profile.trained or everyone * self._stock.has_gradients
        if (missing := lack()) > 0:
            missing += self._window(Away(gradients=frozenset(graded)))
            away = away._replace(gradients=frozenset(_evenly(graded, sizes, missing)))
        read = [*dict.fromkeys(i for kernel in profile.kernels for i in kernel.weights)]
        unread = sorted(set(everyone).difference(read))
        away = away._replace(weights=frozenset(_evenly(unread, sizes, lack())))
        if (missing := lack()) > 0 and read:
            # Room for the weight in use and for those on their way.
            missing += max(sizes[i] for i in read) + 2 * int(
                statistics.median(sizes[i] for i in read)
            )
            away = away._replace(weights=away.weights.union(_evenly(read, sizes, missing)))
        return away

    def plan(self) -> Plan:
        """With the room at which the step and the allocator's likely stalls take least time."""
        profile, setting = self._profile, self._setting
        if self.fits:
            leeway = setting.capacity - self._full_bytes
            return Plan(profile, self._stock, self._full_bytes, leeway, fits=True)
        away = self._choose_away()
        tight = self._plan_with(away, 0)
        if tight.step_s is None:
            return tight
        stall_s = USUAL_RETRIES * profile.largest * setting.remap_s_per_byte
        at_risk = stall_s > tight.step_s / 100 and profile.largest > 2 * tight.leeway
        known_s = max(stall_s, _LEAST_STALL[tight.sparse] * tight.step_s)

        def stalls_s(room: int) -> float:
            if room < setting.room:
                return known_s * (setting.room - room + 1) / 2
            risk = ROOMS[room].risk * (SPACED_RISK if plans[room].spacers else 1)
            return at_risk * risk * stall_s

        def cost_s(room: int) -> float:
            return (plans[room].step_s or math.inf) + plans[room].surcharge_s

        plans, chosen = [tight], 0
        for room in range(1, len(ROOMS)):
            # More room makes no step faster.
            if cost_s(chosen) + stalls_s(chosen) <= cost_s(-1) + stall_s / 10:
                break
            plans.append(self._plan_with(away, room))
            chosen = min(range(len(plans)), key=lambda r: cost_s(r) + stalls_s(r))
        next_s = cost_s(min(chosen + 1, len(plans) - 1))
        plan = plans[chosen]
        # Room for holes is of no use to a tensor that is larger.
        holes_help = profile.largest <= HOLES * self._for_activations(self.fixed(away))
        if setting.room <= chosen < len(ROOMS) - 1 and next_s < cost_s(chosen) + known_s:
            plan.more_room = chosen + 1
            plan.more_holes = plan.more_holes if holes_help else None
        elif holes_help:
            plan.usual_retries = 0
        return plan

    def _for_activations(self, fixed: list[int]) -> int:
        return self._setting.capacity - min(fixed) - self._profile.base

    def _plan_with(self, away: Away, room: int) -> Plan:
        profile, setting = self._profile, self._setting
        plan = Plan(profile, self._stock, self._full_bytes, away=away)
        plan.window = self._window(away)
        fixed = self.fixed(away)
        spare = -self._lack(away, has_gradients=False)
        if spare < 0:
            plan.leeway = setting.capacity // 50
            return plan
        of_activations, of_largest, clears_peak, _ = ROOMS[room]
        activations = self._for_activations(fixed)
        clear = clear_of_peak(profile) if clears_peak else [0] * len(fixed)
        usual = int(ROOMS[0].of_activations * activations)
        cushion = int(of_activations * activations + of_largest * profile.largest)
        cushion = max(cushion, usual - max(clear))
        plan.leeway = min(cushion, usual, spare // 2) // 2
        plan.spacers = spacers_for(profile) if clears_peak else {}
        most = spare * 4 // 5
        cushion += int(setting.holes * activations)
        cushion = min(cushion, most if of_largest or setting.holes else spare // 2)
        plan.more_holes = setting.holes + HOLES if cushion < most else None
        capacity = setting.capacity - cushion
        pace = Pace(
            profile,
            setting.tick_s,
            setting.launch_s,
            may_thin=setting.may_thin
            and not (away.weights or away.gradients or profile.keeps_graph),
        )
        taken = [a + b for a, b in zip(fixed, clear, strict=True)]
        best = Search(
            profile, setting._replace(capacity=capacity), pace, taken, away.weights
        ).best()
        if best is not None:
            plan.chain, plan.moves, plan.sparse = best.chain, best.moves, pace.sparse
            plan.rerun_s, plan.launching_s = best.program.rerun_s, best.launching_s
            plan.surcharge_s = best.surcharge_s
            plan.step_s = best.step_s + self._wait_for_gradients_s(plan.away)
            nearly = capacity - _NEARLY_FULL * (capacity - min(fixed) - profile.base)
            in_use = bytes_in_use(best.program, plan.moves)
            plan.tight = [
                k
                for k, kernel in enumerate(profile.kernels)
                if in_use[k] - clear[k] > min(nearly, capacity - 3 * (kernel.need - kernel.rest))
            ]
        return plan

    def _wait_for_gradients_s(self, away: Away) -> float:
        """They leave as the backward pass completes them, which the solver does not see."""
        profile = self._profile
        nbytes = sum(profile.weight_bytes[i] for i in away.gradients.intersection(profile.trained))
        backward_s = sum(kernel.time_s for kernel in profile.kernels if kernel.backward)
        return max(nbytes / self._setting.link_bytes_per_s - backward_s, 0)
