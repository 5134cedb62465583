"""Tells what a placement is doing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from cowatt._core.placement import bytes_text
from cowatt.torch.director import Director
from cowatt.torch.planner import Plan
from cowatt.torch.step import Site

_STATES = {
    "new": "The model has not been called yet.",
    "observing": "Observing: tensors are offloaded when memory runs short.",
    "fits": "The step fits, and runs untouched.",
    "planned": "The step follows a plan.",
    "unplanned": "No plan fits: tensors are offloaded when memory runs short.",
}


@dataclass(frozen=True)
class Summary:
    """Of the latest step."""

    # "new", "observing", "fits", "planned" or "unplanned".
    state: str
    budget_bytes: int
    # Pinned.
    host_bytes: int
    steps: int
    observed_steps: int
    plans: int
    fallbacks: int
    # Of `step_s` and of the times behind `predicted_s`: "measured" or "simulated".
    origin: str
    # From the call of the model to the end of its backward pass.
    step_s: float | None = None
    predicted_s: float | None = None
    # What the step would need with nothing moved.
    unplaced_bytes: int = 0
    # Saved activations.
    kept_bytes: int = 0
    offloaded_bytes: int = 0
    recomputed_bytes: int = 0
    # On the host between their uses.
    weights_away_bytes: int = 0
    gradients_away_bytes: int = 0
    state_away_bytes: int = 0


def _fates(plan: Plan) -> dict[str, list[int]]:
    profile = plan.profile
    recomputed = [key for key in profile.managed if key in plan.chain.dropped]
    offloaded = [key for key in plan.offloaded() if key not in plan.chain.dropped]
    kept = {*profile.managed, *plan.chain.held}.difference(recomputed, offloaded)
    return {"kept": sorted(kept), "offloaded": offloaded, "recomputed": recomputed}


def summary_of(site: Site, director: Director) -> Summary:
    counts, plan = director.counts, director.plan
    sizes = {}
    if plan is not None:
        profile, away = plan.profile, plan.away
        sizes = {
            f"{fate}_bytes": sum(profile.values[key].nbytes for key in keys)
            for fate, keys in _fates(plan).items()
        }
        sizes.update(
            weights_away_bytes=sum(profile.weight_bytes[i] for i in away.weights),
            gradients_away_bytes=sum(profile.weight_bytes[i] for i in away.gradients),
            state_away_bytes=sum(plan.stock.states[i] for i in away.states),
        )
    return Summary(
        director.state,
        site.budget,
        site.ledger.pool.nbytes,
        counts.steps,
        counts.observed,
        counts.plans,
        counts.fallbacks,
        site.device.origin,
        director.step_s,
        plan.step_s if plan else None,
        director.unplaced,
        **sizes,
    )


def _makers(plan: Plan, keys: Iterable[int]) -> str:
    nbytes: Counter[str] = Counter()
    for value in (plan.profile.values[key] for key in keys):
        maker = "inputs" if value.maker is None else plan.profile.kernels[value.maker].name
        nbytes[maker] += value.nbytes
    return ", ".join(f"{name} {bytes_text(n)}" for name, n in nbytes.most_common(4))


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.4g} ms"


def explanation_of(site: Site, director: Director) -> str:
    summary, plan = summary_of(site, director), director.plan
    rows = [("Budget", bytes_text(summary.budget_bytes))]
    if summary.unplaced_bytes:
        rows.append(("Unplaced need", bytes_text(summary.unplaced_bytes)))
    if plan is not None and plan.step_s is not None and summary.state == "planned":
        for fate, keys in _fates(plan).items():
            if keys:
                size = bytes_text(getattr(summary, f"{fate}_bytes"))
                rows.append((fate.capitalize(), f"{size} in {len(keys)} ({_makers(plan, keys)})"))
        rows.append(("Looked at", "some modules" if director.sparse else "every operator"))
        compute_s = sum(kernel.time_s for kernel in plan.profile.kernels)
        times_s = {"kernels": compute_s, "reruns": plan.rerun_s, "for Python": plan.launching_s}
        times_s["for copies"] = max(plan.step_s - sum(times_s.values()), 0)
        shown = {name: time_s for name, time_s in times_s.items() if time_s > plan.step_s / 1000}
        parts = " + ".join(f"{_ms(time_s)} {name}" for name, time_s in shown.items())
        rows.append(("Step, predicted", f"{_ms(plan.step_s)} = {parts}"))
    if summary.step_s is not None:
        rows.append((f"Step, {summary.origin}", _ms(summary.step_s)))
    if director.link_bytes_per_s is not None:
        rows.append((f"Link, {summary.origin}", f"{director.link_bytes_per_s / 1e9:.3g} GB/s"))
    sizes = {
        "Weights away": summary.weights_away_bytes,
        "Gradients away": summary.gradients_away_bytes,
        "State away": summary.state_away_bytes,
        "Pinned on the host": summary.host_bytes,
    }
    rows += [(name, bytes_text(nbytes)) for name, nbytes in sizes.items() if nbytes]
    rows.append(("Steps", f"{summary.steps}, of which {summary.observed_steps} observed"))
    if summary.fallbacks:
        rows.append(("Left the plan", f"in {summary.fallbacks}; last because {director.deviation}"))
    return "\n".join([_STATES[summary.state], *(f"  {name:<20}{text}" for name, text in rows)])
