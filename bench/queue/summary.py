"""Medians for each way, and whether the jobs' results agree."""

from collections import Counter, defaultdict
from statistics import median
from typing import Any

from records import BASELINE, COWATT, Run


def disagreements(runs: list[Run]) -> list[str]:
    ways_by_result: dict[tuple[str, int], dict[str | None, set[str]]] = defaultdict(dict)
    for run in runs:
        repeats: Counter[str] = Counter()
        for job in run.jobs:
            command = job.command.strip()
            repeats[command] += 1
            if job.succeeded:
                ways_by_result[command, repeats[command]].setdefault(job.result, set()).add(run.way)
    return [
        f"{command} gave "
        + " but ".join(f"{result} ({', '.join(sorted(ways))})" for result, ways in results.items())
        for (command, _), results in ways_by_result.items()
        if len(results) > 1
    ]


def figures_of(runs: list[Run]) -> dict[str, Any]:
    energies_j = [run.energy_j for run in runs]
    failures = {
        job.command: f"status {job.exit_code}" if job.exit_code != 0 else "no result line"
        for run in runs
        for job in run.jobs
        if not job.succeeded
    }
    return {
        "runs": len(runs),
        "time_s": median(run.time_s for run in runs),
        "energy_j": median(energies_j),
        "least_j": min(energies_j),
        "most_j": max(energies_j),
        "failures": failures,
    }


def summarise(runs: list[Run], runs_left: int) -> dict[str, Any]:
    names = sorted(dict.fromkeys(run.way for run in runs), key=lambda way: way == COWATT)
    ways = {name: figures_of([run for run in runs if run.way == name]) for name in names}
    # A way that lost jobs did less work, so its energy is compared with no other's.
    whole = {name: way["energy_j"] for name, way in ways.items() if not way["failures"]}

    def ratio(name: str, other: str | None) -> float | None:
        return whole[name] / whole[other] if name in whole and other in whole else None

    for name, way in ways.items():
        way["energy_ratio"] = ratio(name, BASELINE)
    rival = min((name for name in whole if name != COWATT), key=whole.__getitem__, default=None)
    return {
        "origin": "measured",
        "gpu": runs[0].gpu if runs else None,
        "cards": len({run.uuid for run in runs}),
        "ways": ways,
        "best_rival": rival,
        "cowatt_to_best_rival": ratio(COWATT, rival),
        "disagreements": disagreements(runs),
        "runs_left": runs_left,
    }


def as_text(summary: dict[str, Any]) -> str:
    ways = summary["ways"]
    lines = []
    if ways:
        lines += [
            f"{summary['gpu']}: medians of the board's energy (measured)",
            f"  {'Way':<13}Runs  Time s  Energy J   Least J    Most J  Against {BASELINE}",
        ]
    for name, way in ways.items():
        verdict = "" if way["energy_ratio"] is None else f"{way['energy_ratio'] - 1:+.1%}"
        if way["failures"]:
            verdict = f"failed jobs: {len(way['failures'])}"
        lines.append(
            f"  {name:<13}{way['runs']:>4}{way['time_s']:>8.1f}{way['energy_j']:>10.0f}"
            f"{way['least_j']:>10.0f}{way['most_j']:>10.0f}  {verdict}".rstrip()
        )
    if (ratio := summary["cowatt_to_best_rival"]) is not None:
        lines.append(f"cowatt against the best rival, {summary['best_rival']}: {ratio - 1:+.1%}")
    for name, way in ways.items():
        lines += [f"Failed in {name}: {job} ({why})" for job, why in way["failures"].items()]
    lines += [f"Results differ: {text}" for text in summary["disagreements"]]
    if not summary["disagreements"] and sum(way["runs"] for way in ways.values()) > 1:
        lines.append("Each job gave one and the same result in every run that it finished.")
    if summary["cards"] > 1:
        lines.append(f"The runs are from {summary['cards']} cards, whose power may differ.")
    if summary["runs_left"]:
        lines.append(f"Runs left: {summary['runs_left']}. Repeat the command to go on.")
    return "\n".join(lines)
