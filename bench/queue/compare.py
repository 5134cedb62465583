"""Runs a job list in several ways, and compares their GPU energy and the jobs' results.

Jobs run in the list's folder, and each must print a line that starts with "result". Finished runs
are kept in --results, and the same command goes on from there. Ctrl-C stops after the current run.
Exits with 1 if results differ, or if a job fails back-to-back or under cowatt.

Example: python3 bench/queue/compare.py examples/queue/jobs.txt --results jobs.jsonl --limit 540
"""

import argparse
import hashlib
import json
import re
import shlex
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from board import Board
from records import (
    BASELINE,
    COWATT,
    INPUT,
    WORKLOAD,
    BenchError,
    Run,
    append_run,
    read_jobs,
    read_runs,
)
from summary import as_text, summarise
from ways import Queue

AT_ONCE = "at-once"
# How much longer than ever before a run is taken to last.
MARGIN = 1.2


def way_list(text: str) -> list[str]:
    ways = text.split(",")
    for way in ways:
        if not re.fullmatch(f"{BASELINE}|{AT_ONCE}|{COWATT}|mps-(all|[1-9][0-9]*)", way):
            raise argparse.ArgumentTypeError(f"'{way}' is no way; see --help")
    return list(dict.fromkeys(ways))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("jobs", type=Path, help="one command a line, or TOML")
    add("--results", type=Path, required=True, metavar="FILE", help="gets a line for each run")
    add("--runs", type=int, default=3, metavar="N", help="of each way; default: 3")
    add("--ways", type=way_list, help="some of back-to-back,at-once,mps-N,mps-all,cowatt")
    add("--limit", type=float, metavar="S", help="start no run that would end later than this")
    add("--guess", type=float, default=10, metavar="S", help="a job's time until known: 10")
    add("--rest", type=float, default=1, metavar="S", help="the pause before a run: 1")
    add("--no-warm-up", action="store_true", help="skip the first, unmeasured run")
    add("--device", metavar="GPU", help="a UUID, or an index as nvidia-smi has it")
    add("--cowatt", type=Path, default=Path(__file__).parents[2] / "build/cowatt", metavar="FILE")
    add("--cowatt-flags", type=shlex.split, default=[], metavar="TEXT", help="as ='--retries 1'")
    add("--logs", type=Path, metavar="FOLDER", help="keep the jobs' output here")
    add("--report", action="store_true", help="only summarise --results; needs no GPU")
    add("--json", action="store_true", help="print JSON")
    args = parser.parse_args()
    if args.runs < 1 or not all(value >= 0 for value in (args.limit or 0, args.guess, args.rest)):
        parser.error("--runs must be at least 1, and no time may be negative")
    return args


def default_ways(jobs: int) -> list[str]:
    """Without those that come to the same as another for so few jobs."""
    widths = [f"mps-{width}" for width in (2, 4, 8) if width < jobs]
    return [BASELINE, *([AT_ONCE] if jobs > 1 else []), *widths, "mps-all", COWATT]


def ways_left(ways: list[str], rounds: int, runs: list[Run]) -> list[str]:
    """Each round starts further on, so that heat and drift do not fall on one way."""
    left = []
    for turn in range(rounds):
        first = turn * len(ways) // rounds
        order = ways[first:] + ways[:first]
        left += [way for way in order if sum(run.way == way for run in runs) <= turn]
    return left


def expected_s(way: str, runs: list[Run], guess_s: float) -> float:
    """A way that has not run yet is taken to be no quicker than back-to-back."""
    for like in (way, BASELINE):
        if times_s := [run.time_s for run in runs if run.way == like]:
            return MARGIN * max(times_s)
    return guess_s


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def measure(args: argparse.Namespace, known: list[Run], logs: Path) -> tuple[list[Run], int]:
    """Returns the runs that count, old and new, and how many are still to be made."""
    began_s = time.monotonic()
    jobs = read_jobs(args.jobs)
    job_list = digest(repr(jobs).encode())
    ways = args.ways or default_ways(len(jobs))
    build = last_build(known)
    if COWATT in ways:
        build = digest(args.cowatt.read_bytes() + repr(args.cowatt_flags).encode())
    board = Board(args.device)
    if any((run.job_list, run.gpu) != (job_list, board.name) for run in known):
        raise BenchError(
            INPUT,
            f"{args.results} has runs of other jobs or of another GPU model",
            "name another file with --results",
        )
    args.results.touch()
    runs = of_build(known, build)
    if len(runs) < len(known):
        say(f"Runs of another cowatt or other flags, which do not count: {len(known) - len(runs)}")
    queue = Queue(args.jobs.absolute(), jobs, board.uuid, args.cowatt.absolute(), args.cowatt_flags)

    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: signals.append(caught))

    def fits(*planned: str) -> bool:
        needed_s = sum(args.rest + expected_s(way, runs, args.guess * len(jobs)) for way in planned)
        ends_s = time.monotonic() - began_s + needed_s
        return not signals and (args.limit is None or ends_s <= args.limit)

    def run_once(way: str) -> Run:
        folder = Path(tempfile.mkdtemp(prefix=f"{way}-", dir=logs))
        board.await_idle()
        time.sleep(args.rest)
        with board.measuring() as cost:
            endings, detail = queue.run(way, folder)
        for job in endings:
            if not job.succeeded:
                say(f"{way}: {job.command} failed with status {job.exit_code}: {job.last_words}")
        own_build = build if way == COWATT else None
        setting = (board.name, board.uuid, job_list, own_build)
        return Run(way, cost.time_s, cost.energy_j, endings, *setting, detail)

    # Libraries that are read from a cold disk would slow whichever way comes first.
    warm = args.no_warm_up
    left = ways_left(ways, args.runs, runs)
    for way in left:
        if not warm and fits(AT_ONCE, way):
            say(f"warm-up: {run_once(AT_ONCE).time_s:.1f} s")
            warm = True
        if warm and fits(way):
            run = run_once(way)
            if way == BASELINE and not all(job.succeeded for job in run.jobs):
                raise BenchError(
                    WORKLOAD,
                    "a job fails even alone, so nothing can be compared",
                    "mend it; it must exit with 0 and print a line that starts with 'result'",
                )
            append_run(args.results, run)
            runs.append(run)
            say(f"{way}: {run.time_s:.1f} s, {run.energy_j:.0f} J")
    still_left = ways_left(ways, args.runs, runs)
    if left and still_left == left and not signals:
        say("No run fits. Raise --limit, or lower --guess if the jobs are shorter than that.")
    return runs, len(still_left)


def last_build(runs: list[Run]) -> str | None:
    return next((run.build for run in reversed(runs) if run.build), None)


def of_build(runs: list[Run], build: str | None) -> list[Run]:
    return [run for run in runs if run.build in (None, build)]


def compare(args: argparse.Namespace) -> int:
    known = read_runs(args.results)
    if args.report and not known:
        raise BenchError(INPUT, f"{args.results} has no run", "leave out --report")
    if args.report:
        runs, left = of_build(known, last_build(known)), 0
    else:
        with ExitStack() as stack:
            logs = args.logs or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            logs.mkdir(parents=True, exist_ok=True)
            runs, left = measure(args, known, logs.absolute())
    summary = summarise(runs, left)
    print(json.dumps(summary, indent=2) if args.json else as_text(summary))
    failures = summary["ways"].get(COWATT, {}).get("failures")
    return WORKLOAD if failures or summary["disagreements"] else 0


if __name__ == "__main__":
    try:
        sys.exit(compare(parse_arguments()))
    except BenchError as error:
        say(f"compare: {error}")
        sys.exit(error.status)
    except OSError as error:
        say(f"compare: {error}\n  -> check the paths given, and the free space")
        sys.exit(INPUT)
