"""Decides how each step runs: untouched, observed, by a plan, or with none."""

import functools
import warnings
from dataclasses import dataclass, field

from cowatt._core.placement import free_host_bytes
from cowatt.errors import CowattWarning
from cowatt.torch.errors import too_small
from cowatt.torch.homes import Away
from cowatt.torch.observer import ObservedStep
from cowatt.torch.planner import Plan, Planner, Stock
from cowatt.torch.profile import Profile
from cowatt.torch.retries import Retries
from cowatt.torch.scheduled import ScheduledStep
from cowatt.torch.script import Script
from cowatt.torch.search import Setting
from cowatt.torch.shapes import Shape
from cowatt.torch.step import Site, Step
from cowatt.torch.watch import Watch

_MOST_SHAPES = 64
_MOST_PLANS = 4
# Both directions at once are slower than one, and a late copy costs more than an idle link.
_LINK_SHARE = 0.9


@dataclass
class _Entry:
    plan: Plan
    script: Script | None
    retries: Retries
    # For a step like the one before it, in which the allocator had room to spare.
    unguarded: Script | None = None
    # The bytes of weights, gradients and state on the GPU when its step begins.
    resident: int = 0
    steps: int = 0

    def serves(self, base: int, has_gradients: bool) -> bool:
        stock, leeway = self.plan.stock, self.plan.leeway
        return (
            stock.has_gradients == has_gradients
            and base <= stock.base + leeway
            and (self.plan.fits or max(base, self.plan.profile.base) >= stock.base - 4 * leeway)
        )


@dataclass
class _Known:
    shape: Shape
    profile: Profile
    watch: Watch
    # A first observation gives true sizes, but its times include warming up.
    is_warm: bool = False
    # The share of the activations' room that its plans leave for holes.
    holes: float = 0.0
    entries: list[_Entry] = field(default_factory=list)


@dataclass
class Counts:
    steps: int = 0
    observed: int = 0
    plans: int = 0
    fallbacks: int = 0


class Director:
    def __init__(self, site: Site, *, recompute: bool, optimizer_bytes: tuple[int, int]) -> None:
        """`optimizer_bytes` is what the optimizer needs at least: while it runs, and for good."""
        self._site, self._device, self._homes = site, site.device, site.homes
        self._recompute, self._optimizer_bytes = recompute, optimizer_bytes
        self._known: dict[Shape, _Known] = {}
        self._guides: dict[Shape, tuple[_Known, float] | None] = {}
        # Shapes that could not follow the plan of another.
        self._misfits: set[Shape] = set()
        self._shape: Shape | None = None
        self._guide: _Known | None = None
        self._room, self._remap_s_per_byte = 0, 0.0
        # Whether the step that has just ended followed a plan to its end.
        self._kept_to_plan = False
        # Further calls that belong to a step that fits.
        self._free_calls = 0
        self._untidy = False
        # Whether a sparse step has met a surprise.
        self._wary = False
        self.link_bytes_per_s: float | None = None
        self.counts = Counts()
        # Of the latest step.
        self.state = "new"
        self.plan: Plan | None = None
        self.sparse = False
        self.unplaced = 0
        self.deviation: str | None = None

    @property
    def profile(self) -> Profile | None:
        return self._guide.profile if self._guide else None

    @property
    def step_s(self) -> float | None:
        return self._guide.watch.last_s if self._guide and self.state == "planned" else None

    def forget(self) -> None:
        self._known.clear()
        self._guides.clear()
        self._guide = self.plan = self.link_bytes_per_s = None

    def begin(self, shape: Shape, *, trains: bool) -> Step | None:
        """Nothing if the call should run untouched."""
        if self._free_calls > 0:
            self._free_calls -= 1
            return None
        self.counts.steps += 1
        repeats, self._shape = shape == self._shape, shape
        kept_to_plan, self._kept_to_plan = self._kept_to_plan, False
        guide, growth = self._guide_for(shape) or (None, 1.0)
        if guide is None:
            return self._observe(shape)
        self._guide = guide
        # Attention grows with the square of a length.
        need = self._device.memory().allocated + guide.profile.growth * growth**2
        if need <= self._site.capacity and self._gather(self._site.capacity - need):
            return self._let_pass(guide, int(need))
        if guide.shape != shape:
            # A backward pass cannot always recover if memory runs out.
            if shape in self._misfits or growth > (1 if trains else 1.5):
                return self._observe(shape)
            if repeats:
                vouches = kept_to_plan and guide.profile.is_steady
                return self._observe(shape, lender=guide if vouches else None)
        elif guide.watch.is_stale():
            self.link_bytes_per_s = None
            return self._observe(shape)
        elif not guide.is_warm and any(entry.script for entry in guide.entries):
            return self._observe(shape)
        return self._follow(guide, shape, repeats=repeats and guide.shape == shape)

    def _gather(self, room: float) -> bool:
        """Brings back all that is away, if it fits in that room."""
        homes = self._homes
        if not homes.all_here and homes.arranged != Away():
            if homes.away_bytes > room:
                return False
            homes.arrange(Away())
        return True

    def _guide_for(self, shape: Shape) -> tuple[_Known, float] | None:
        if shape in self._known:
            return self._known[shape], 1.0
        if shape not in self._guides:
            if len(self._guides) > 64 * _MOST_SHAPES:
                self._guides.clear()
            self._guides[shape] = min(
                (
                    (known, shape.growth_from(known.shape))
                    for known in self._known.values()
                    if known.shape.family == shape.family
                ),
                key=lambda pair: (pair[1], abs(pair[0].shape.elements - shape.elements)),
                default=None,
            )
        return self._guides[shape]

    def _let_pass(self, guide: _Known, need: int) -> Step | None:
        self.state, self.plan, self.unplaced = "fits", None, need
        self._free_calls = guide.profile.calls - 1
        self._tidy()
        return None

    def _take_stock(self) -> Stock | None:
        """Nothing if the model is no longer the one observed."""
        homes = self._homes
        if homes.refresh():
            self.forget()
            return None
        return Stock(
            self._device.memory().allocated - homes.resident,
            self._has_gradients(),
            tuple(sum(t.nbytes for t in homes.state_of(weight)) for weight in homes.weights),
        )

    def _has_gradients(self) -> bool:
        return any(weight.parameter.grad is not None for weight in self._homes.weights)

    def _follow(self, guide: _Known, shape: Shape, *, repeats: bool) -> Step | None:
        homes, ledger, before = self._homes, self._site.ledger, self.plan
        # What is left of earlier steps is in no plan.
        ledger.evict(ledger.held)
        entry = self._ready_entry(guide)
        if entry is None:
            if (stock := self._take_stock()) is None:
                return self._observe(shape)
            entry = self._entry_for(guide, stock, may_wait=guide.shape == shape)
            if entry is None:
                return self._observe(shape)
            homes.arrange(entry.plan.away)
            entry.resident = homes.resident
        entry.steps += 1
        if entry.steps == 3:
            self._tidy()
        if entry.plan.fits:
            return self._let_pass(guide, entry.plan.full_bytes)
        self.plan, self.unplaced = entry.plan, entry.plan.full_bytes
        if entry.script is None:
            self.state = "unplanned"
            return Step(self._site, lambda _: None, guide.profile.outside)
        self.state, self.sparse = "planned", entry.script.sparse
        if entry.steps == 1:
            self._device.gather()
        follows_itself = repeats and before is entry.plan
        retried = entry.retries.begin(entry.steps, follows_itself=follows_itself)
        script = entry.script
        if script.sparse and follows_itself and not retried:
            script = entry.unguarded = entry.unguarded or Script(
                entry.plan, sparse=True, guarded=False
            )
        at_risk = retried or entry.steps == 1
        on_end = functools.partial(self._on_scheduled, entry=entry)
        return ScheduledStep(self._site, on_end, script, at_risk=at_risk)

    def _ready_entry(self, guide: _Known) -> _Entry | None:
        """One for which nothing has to be looked at or moved."""
        allocated = self._device.memory().allocated
        has_gradients = self._has_gradients()
        for entry in guide.entries:
            base = allocated - entry.resident
            if (
                entry.plan.away == self._homes.arranged
                and entry.serves(base, has_gradients)
                and base >= 0
            ):
                return entry
        return None

    def _entry_for(self, guide: _Known, stock: Stock, *, may_wait: bool) -> _Entry | None:
        """Nothing if the step should be observed first."""
        guide.entries = [e for e in guide.entries if e.plan.stock.states == stock.states]
        for entry in guide.entries:
            if entry.serves(stock.base, stock.has_gradients):
                return entry
        start, planner = self._device.mark(), Planner(guide.profile, stock, self._setting(guide))
        # The memory that has been freed since may have been the step's own or not.
        shrunk = stock.base < guide.profile.base - self._site.budget // 10
        if may_wait and not planner.fits and (shrunk or not guide.is_warm):
            return None
        if not planner.fits and self.link_bytes_per_s is None:
            self._calibrate()
            planner = Planner(guide.profile, stock, self._setting(guide))
        plan = planner.plan()
        self.counts.plans += 1
        guide.watch.reset()
        entry = _Entry(plan, self._script_for(plan), Retries(self._device))
        guide.watch.planning_s = self._device.seconds(start, self._device.mark())
        guide.entries = [entry, *guide.entries[: _MOST_PLANS - 1]]
        return entry

    def _script_for(self, plan: Plan) -> Script | None:
        """A sparse one cannot retry every operator, so it is only for jobs that keep to form."""
        if plan.moves is None:
            return None
        return Script(plan, sparse=plan.sparse and not self._wary)

    def _setting(self, guide: _Known) -> Setting:
        host_bytes = int(free_host_bytes() or 1 << 50) + self._site.ledger.pool.nbytes
        link = _LINK_SHARE * (self.link_bytes_per_s or 1)
        return Setting(
            self._site.capacity,
            self._room,
            guide.holes,
            host_bytes,
            link,
            self._remap_s_per_byte,
            self._device.launch_s,
            self._device.tick_s,
            guide.profile.is_steady and not self._wary,
            self._recompute,
        )

    def _calibrate(self) -> None:
        device, nbytes = self._device, min(self._site.capacity // 32, 128 << 20)
        self._homes.evict(device.memory().allocated + nbytes - self._site.capacity)
        self.link_bytes_per_s = self._measure_link(min(nbytes, 64 << 20))
        self._remap_s_per_byte = min(device.remap_s(nbytes) for _ in range(2)) / nbytes

    def _measure_link(self, nbytes: int) -> float:
        """The slower direction."""
        device = self._device
        storage, block = device.allocate(nbytes), self._site.ledger.pool.take(nbytes)
        times_s = []
        for outward in (True, False) * 3:
            start = device.mark(lead_s=1e-3)
            device.wait(
                device.copy_out(storage, 0, block.address, nbytes)
                if outward
                else device.copy_in(block.address, storage)
            )
            times_s.append(device.seconds(start, device.mark()))
        return nbytes / max(min(times_s[0::2]), min(times_s[1::2]))

    def _tidy(self) -> None:
        """Unpins what an observed step took and no plan needs."""
        if self._untidy:
            self._untidy = False
            plans = [entry.plan for known in self._known.values() for entry in known.entries]
            self._site.ledger.pool.trim(keep=max(map(Plan.host_bytes, plans), default=0))

    def _mind_fragmentation(self, entry: _Entry, *, as_planned: bool) -> None:
        """After its step. An allocator that keeps meeting its limit is left more room."""
        plan, retries = entry.plan, entry.retries.end(as_planned=as_planned)
        if retries is None:
            return
        if retries > plan.usual_retries and plan.more_holes:
            for known in self._known.values():
                if known.profile is plan.profile:
                    known.holes, known.entries = plan.more_holes, []
        elif plan.more_room:
            self._room = plan.more_room
            for known in self._known.values():
                known.entries.clear()

    def _observe(self, shape: Shape, lender: _Known | None = None) -> Step:
        """If the step before had this shape and kept to the plan of a steady `lender`, it has
        warmed the kernels up, and one observation will do."""
        self._take_stock()
        self._site.ledger.evict(self._site.ledger.held)
        self.state, self.plan, self._shape = "observing", None, shape
        self.counts.observed += 1
        self._untidy, self.unplaced = True, 0
        known = self._known.get(shape)
        on_end = functools.partial(self._on_observed, lender=lender)
        return ObservedStep(self._site, on_end, known.profile.outside if known else None)

    def _on_observed(self, step: ObservedStep, lender: _Known | None) -> None:
        if step.failed or self._shape is None:
            return
        if step.overflowed or (step.overran and step.profile.least > self._site.capacity):
            raise self._too_small(step)
        if step.overran:
            text = (
                "the code between forward and backward went over the budget while it was observed"
            )
            warnings.warn(f"{text}; later steps leave it room", CowattWarning, stacklevel=2)
        earlier = self._known.pop(self._shape, None)
        known = _Known(self._shape, step.profile, earlier.watch if earlier else Watch(self._device))
        known.watch.observing_s = self._device.seconds(step.start, self._device.mark())
        if earlier is not None:
            known.is_warm = True
            known.profile.compare(earlier.profile, take_best_times=not earlier.is_warm)
            known.holes = earlier.holes if known.profile.is_steady else 0.0
        elif lender is not None and lender.profile.ticks == known.profile.ticks:
            known.is_warm = known.profile.is_steady = True
        self._guide = self._known[self._shape] = known
        if len(self._known) > _MOST_SHAPES:
            del self._known[next(iter(self._known))]
        self._guides.clear()

    def _too_small(self, step: ObservedStep) -> Exception:
        profile, site = step.profile, self._site
        running, lasting = self._optimizer_bytes if profile.trained else (0, 0)
        # A loop holds a step's results until the next has made its own.
        results = max(step.output_bytes, step.left_bytes)
        need = max(profile.least, profile.kernels[-1].need + running) + lasting + results
        least = site.budget_for(max(need, site.capacity) * 51 // 50)
        name = max(zip(profile.floor, (k.name for k in profile.kernels), strict=True))[1]
        return too_small(site.budget, least, f"'{name}' does not fit with all else moved away")

    def _on_scheduled(self, step: ScheduledStep, entry: _Entry) -> None:
        self._kept_to_plan = step.deviation is None and not step.failed
        self._mind_fragmentation(entry, as_planned=self._kept_to_plan)
        if step.script.sparse and not self._kept_to_plan:
            self._wary = True
            for each in (each for known in self._known.values() for each in known.entries):
                each.script = self._script_for(each.plan)
        if step.failed or self._guide is None or self._shape is None:
            return
        if step.deviation is not None:
            self.counts.fallbacks += 1
            self.deviation = step.deviation
        if self._guide.shape != self._shape:
            if step.deviation is not None:
                self._misfits.add(self._shape)
        elif step.deviation is None:
            self._guide.watch.add(step.start)
        else:
            self._guide.watch.add_miss()
