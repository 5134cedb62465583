"""Measures `cowatt.torch.place` against its targets, with all rivals in the same run.

    python bench/torch/place.py
    python bench/torch/place.py --part speed --model gpt2 --share 50 --time-limit 120
    python bench/torch/place.py --tiny

A step is forward, backward and AdamW, and ends by reading its loss. The language models are in
bfloat16, and ResNet-50 runs under autocast. The exit status is 1 if a target is missed or a
case fails.
"""

import argparse
import os
import statistics
import sys
import textwrap
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import claims
import models
import rivals
import transformers
import turns
from claims import Claim
from machines import Machine, opened
from rivals import Result

import cowatt
from cowatt._core.placement import bytes_text

PARTS = ("speed", "turns", "losses", "inference", "large", "overhead", "settling")
RIVALS = ("enough-blocks", "every-block", "save-on-cpu", "compile")

# The least share that counts, and the targets for the geometric mean and for the worst case.
TARGETS = {
    "enough-blocks": (0, 1.05, 1 / 1.02),
    "every-block": (50, 1.2, 0.0),
    "save-on-cpu": (0, 2.0, 2.0),
    "compile": (0, 0.0, 0.0),
}

T = TypeVar("T")
# By model, share in percent, and way.
Results = dict[tuple[str, int, str], Result]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--part", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--model", nargs="+", choices=models.NAMES, default=models.NAMES)
    parser.add_argument(
        "--share",
        nargs="+",
        type=int,
        default=[75, 50, 30],
        help="percent of the activation memory",
    )
    parser.add_argument(
        "--rival", nargs="*", choices=RIVALS, default=RIVALS, help="compile takes minutes"
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        default=1800,
        metavar="S",
        help="no case starts after this (default 1800)",
    )
    parser.add_argument(
        "--window", type=float, default=1.5, metavar="S", help="of each timing (default 1.5)"
    )
    parser.add_argument(
        "--steps", type=int, default=100, help="whose losses are compared (default 100)"
    )
    parser.add_argument("--no-energy", action="store_true", help="saves about 1.5 s a timing")
    parser.add_argument("--explain", action="store_true", help="prints each plan")
    parser.add_argument("--tiny", action="store_true", help="tiny models on the simulated GPU")
    return parser.parse_args()


class Bench:
    def __init__(self, machine: Machine, given: argparse.Namespace) -> None:
        self.machine, self.given = machine, given
        self.deadline_s = time.monotonic() + given.time_limit
        self.skipped = self.failed = 0

    def has_time(self) -> bool:
        late = time.monotonic() > self.deadline_s
        self.skipped += late
        return not late

    def tried(self, case: Callable[[], T]) -> T | None:
        """A case that fails is reported, and the others still run."""
        try:
            return case()
        except Exception:
            traceback.print_exc()
            self.failed += 1
            return None

    def show(self, name: str, share: str, way: str, result: Result) -> None:
        timing, note = result.timing, result.note
        if self.given.explain and result.explanation:
            note += "\n" + textwrap.indent(result.explanation, " " * 8)
        figures = ""
        if timing is not None:
            joules = "" if timing.energy_j is None else f"{timing.energy_j:.1f} J"
            figures = f"{timing.step_s * 1000:9.4g} ms {joules:>9} {bytes_text(result.peak):>12}  "
            figures += f"{timing.retries:.1f} allocator retries a step  " if timing.retries else ""
        print(f"{name:<9}{share:>5}  {way:<14}{figures}{note}".rstrip(), flush=True)

    def race(self, name: str, results: Results) -> Iterator[Claim]:
        machine = self.machine
        job = claims.new_job(machine, name)
        activations = claims.activation_bytes(machine, job)
        self.show(name, "", "uncapped", Result(machine.timing(job.step), machine.peak_reserved()))
        ways: dict[str, Callable[[int, int], Result]] = {
            "place": lambda budget, _: rivals.placed(machine, job, budget),
            "enough-blocks": lambda budget, _: rivals.enough_blocks(machine, job, budget),
            "every-block": lambda budget, _: rivals.every_block(machine, job, budget),
            "save-on-cpu": lambda budget, _: rivals.on_cpu(machine, job, budget),
            "compile": lambda budget, share: rivals.compiled(machine, job, budget, share / 100),
        }
        for share in self.given.share:
            budget = job.budget(activations, share)
            for way in ("place", *self.given.rival):
                if self.has_time():
                    machine.tidy()
                    result = self.tried(partial(ways[way], budget, share)) or Result(note="failed")
                    results[name, share, way] = result
                    job.optimizer.zero_grad()
                    self.show(name, f"{share}%", way, result)
            if (ours := results.get((name, share, "place"))) is not None:
                text = f"{name} at {share}%: peak {bytes_text(ours.peak)} of {bytes_text(budget)}"
                yield Claim(text, ours.timing is not None and ours.peak <= budget)

    def speed(self) -> Iterator[Claim]:
        results: Results = {}
        print(f"{'':<30}{'Step':>12} {'Energy':>9} {'Reserved':>12}")
        for name in self.given.model:
            if self.has_time():
                yield from [*self.race(name, results)]
        for rival in self.given.rival:
            yield _verdict(rival, _speed_ups(results, rival))

    def match(self, contest: turns.Contest, name: str, share: int) -> turns.Match | None:
        if (match := contest.match(share, 4 * self.given.window)) is None:
            self.show(name, f"{share}%", "enough-blocks", Result(note="does not fit"))
            return None
        note = f"{match.ours_s * 1000:.4g} against {match.theirs_s * 1000:.4g} ms with "
        note += f"{match.blocks} blocks: {match.speed_up:.3f}x +- {match.margin:.3f} "
        note += f"over {match.rounds} rounds, peak {bytes_text(match.result.peak)} of "
        note += f"{bytes_text(match.budget)}{match.result.note}"
        self.show(name, f"{share}%", "in turns", replace(match.result, note=note))
        return match

    def take_turns(self) -> Claim:
        given, matches = self.given, list[turns.Match]()
        with turns.rival_process(given.tiny) as rival:
            for name in (name for name in given.model if self.has_time()):
                if contest := self.tried(partial(turns.Contest, self.machine, rival, name)):
                    for share in (share for share in given.share if self.has_time()):
                        if match := self.tried(partial(self.match, contest, name, share)):
                            matches.append(match)
                del contest
        text, holds = _verdict("enough-blocks", [match.speed_up for match in matches])
        if any(match.result.peak > match.budget for match in matches):
            return Claim(f"in turns {text}, OVER THE BUDGET", False)
        return Claim(f"in turns {text}", holds)

    def claims(self) -> Iterator[Claim]:
        machine, given = self.machine, self.given
        if "speed" in given.part:
            yield from self.speed()
        cases: dict[str, list[Callable[[], Claim]]] = {part: [] for part in PARTS}
        for name in given.model:
            cases["losses"].append(
                partial(claims.same_losses, machine, name, given.share, given.steps)
            )
            cases["overhead"].append(partial(claims.overhead, machine, name, 4 * given.window))
            cases["settling"].append(partial(claims.settling, machine, name))
        cases["turns"].append(self.take_turns)
        cases["inference"].append(partial(claims.inference, machine))
        cases["large"].append(partial(claims.twice_the_budget, machine))
        for part in given.part:
            yield from filter(None, (self.tried(case) for case in cases[part] if self.has_time()))


def _speed_ups(results: Results, rival: str) -> list[float]:
    least_share, _, _ = TARGETS[rival]
    pairs = [
        (results[name, share, "place"].timing, result.timing)
        for (name, share, way), result in results.items()
        if way == rival and share >= least_share
    ]
    return [theirs.step_s / ours.step_s for ours, theirs in pairs if ours and theirs]


def _verdict(rival: str, speed_ups: list[float]) -> Claim:
    if not speed_ups:
        return Claim(f"against {rival}: no case ran", None)
    _, mean_target, worst_target = TARGETS[rival]
    mean, worst = statistics.geometric_mean(speed_ups), min(speed_ups)
    text = f"against {rival}: {mean:.3f}x over {len(speed_ups)} cases, {worst:.3f}x at worst"
    if not mean_target:
        return Claim(f"{text} (no target)", None)
    return Claim(f"{text} (target {mean_target}x)", mean >= mean_target and worst >= worst_target)


def main() -> int:
    given = options()
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    # From the start, so that the weights' segments are like the activations', for all rivals.
    os.environ.setdefault("PYTORCH_ALLOC_CONF", "expandable_segments:True")
    transformers.logging.set_verbosity_error()
    with opened(given.tiny, given.window, energy=not given.no_energy) as machine:
        print(f"{machine.device.origin.capitalize()} on {machine.name}")
        bench, missed = Bench(machine, given), 0
        for text, holds in bench.claims():
            print(f"{ {True: 'met', False: 'MISSED', None: '-'}[holds]:<7}{text}", flush=True)
            missed += holds is False
    if bench.skipped:
        print(f"{bench.skipped} cases were left out, as the time limit had passed")
    if bench.failed:
        print(f"{bench.failed} cases failed")
    return int(missed + bench.failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except cowatt.Error as error:
        sys.exit(f"place.py: {error}")
