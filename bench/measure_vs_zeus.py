#!/usr/bin/env python3
"""Compares `cowatt measure` with Zeus on a real GPU, and times what measuring adds to a job.

Needs `pip install zeus`, and PyTorch unless a command is given. Exits with 1 if a target is missed.

Example: bench/measure_vs_zeus.py build/cowatt --rounds 3
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from zeus.monitor import ZeusMonitor

MOST_DISAGREEMENT = 0.02
MOST_SLOWDOWN = 0.01
JOB_S = 10
REST_S = 1

# It waits for the GPU every millisecond or two, so a delay on the host or in the driver shows.
JOB = """
import sys, time, torch
a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
b = torch.randn(2**27, device="cuda")
def step():
    (a @ a).sum().item()
    for _ in range(4):
        b.neg_()
step()
began = time.perf_counter()
for _ in range(int(sys.argv[1])):
    step()
print(time.perf_counter() - began)
"""


@dataclass
class Run:
    time_s: float
    zeus_j: float
    # With the time that a front such as `cowatt measure` takes before and after the job.
    whole_s: float
    output: str


def run(zeus: ZeusMonitor, front: list[str], job: list[str]) -> Run:
    """Runs `job` under `front`. A shell holds it at both ends, so that Zeus sees this very run."""
    time.sleep(REST_S)
    line = f"{shlex.join(job)} </dev/null"
    script = f"echo; read _ || exit; {line}; s=$?; echo; echo @end; read _; exit $s"
    launched_s = time.perf_counter()
    with subprocess.Popen(
        [*front, "sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        bufsize=1,
    ) as process:
        assert process.stdin and process.stdout
        if (complaint := process.stdout.readline()) != "\n":
            process.stdin.close()
            sys.exit(complaint + process.stdout.read())
        zeus.begin_window("job", sync_execution=False)
        began_s = time.perf_counter()
        process.stdin.write("\n")
        output = ""
        while (line := process.stdout.readline()) not in ("@end\n", ""):
            output += line
        time_s = time.perf_counter() - began_s
        zeus_j = zeus.end_window("job", sync_execution=False).total_energy
        output += process.communicate("\n")[0]
    if process.returncode != 0:
        sys.exit(output)
    return Run(time_s, zeus_j, time.perf_counter() - launched_s, output)


def default_job(zeus: ZeusMonitor) -> list[str]:
    """A fixed amount of work that takes about JOB_S on this GPU, Python's start included."""
    job, steps = [sys.executable, "-W", "ignore", "-c", JOB], 1000
    run(zeus, [], [*job, "1"])  # Fills the file cache.
    trial = run(zeus, [], [*job, str(steps)])
    loop_s = float(trial.output.split()[-1])
    work_s = max(JOB_S - (trial.time_s - loop_s), JOB_S / 2)
    return [*job, str(round(steps * work_s / loop_s))]


def summary(name: str, fractions: list[float]) -> str:
    median = statistics.median(fractions)
    return f"{name}: median {median:+.2%}, from {min(fractions):+.2%} to {max(fractions):+.2%}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cowatt", help="the built program")
    parser.add_argument("--gpu", default="0", help="its index in nvidia-smi (default: 0)")
    parser.add_argument("--rounds", type=int, default=5, help="pairs of runs (default: 5)")
    parser.add_argument("--command", help="a quoted job to use instead of the PyTorch one")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    # Zeus takes CUDA's indices for NVML's.
    os.environ.update(CUDA_DEVICE_ORDER="PCI_BUS_ID", CUDA_VISIBLE_DEVICES=options.gpu)
    zeus = ZeusMonitor(gpu_indices=[0], cpu_indices=[])
    job = ["sh", "-c", options.command] if options.command else default_job(zeus)

    disagreements, slowdowns, waits_s = [], [], []
    print("round  alone s  measured s  Zeus J  cowatt J")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "cost.json")
        front = [options.cowatt, "measure", "--no-store", "-o", str(file), "--"]
        for number in range(1, options.rounds + 1):
            # Each goes first in turn, so that a drift falls on both.
            if number % 2:
                alone, measured = run(zeus, [], job), run(zeus, front, job)
            else:
                measured, alone = run(zeus, front, job), run(zeus, [], job)
            cost = json.loads(file.read_text())
            if cost["energy_j"] is None:
                sys.exit(measured.output)
            disagreements.append(cost["energy_j"] / measured.zeus_j - 1)
            slowdowns.append(measured.time_s / alone.time_s - 1)
            waits_s.append(measured.whole_s - measured.time_s)
            print(
                f"{number:5}  {alone.time_s:7.3f}  {measured.time_s:10.3f}"
                f"  {measured.zeus_j:6.0f}  {cost['energy_j']:8.0f}",
                flush=True,
            )

    agrees = max(map(abs, disagreements)) <= MOST_DISAGREEMENT
    light = statistics.median(slowdowns) < MOST_SLOWDOWN
    verdict = {True: "met", False: "MISSED"}
    print(f"\nThe last run:\n{measured.output}\n{cost['gpu']}, {cost['origin']}")
    print(summary("Energy against Zeus", disagreements))
    print(f"  each within {MOST_DISAGREEMENT:.0%}: {verdict[agrees]}")
    print(summary("Added to the job's own time", slowdowns))
    print(f"  median under {MOST_SLOWDOWN:.0%}: {verdict[light]}")
    print(f"Waiting before and after the job: median {statistics.median(waits_s):.1f} s")
    return 0 if agrees and light else 1


if __name__ == "__main__":
    sys.exit(main())
