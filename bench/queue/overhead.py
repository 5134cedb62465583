"""What `cowatt run` costs per job, with trivial jobs on the simulated GPU.

The time includes starting each job's shells. It exits 1 at 5 ms a job or 100 MB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cowatt", type=Path)
    parser.add_argument("--jobs", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "jobs.txt").write_text("".join(f"true {n}\n" for n in range(arguments.jobs)))
        command = [arguments.cowatt.resolve(), "run", "jobs.txt", "--device", "sim", "--json"]
        began = time.monotonic()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        each_ms = 1e3 * (time.monotonic() - began) / arguments.jobs
    if status != 0:
        print("cowatt run failed", file=sys.stderr)
        return 1
    megabytes = usage.ru_maxrss * 1024 / 1e6
    print(f"Measured: {each_ms:.2f} ms a job, and {megabytes:.0f} MB at most.")
    return 0 if each_ms < 5 and megabytes < 100 else 1


if __name__ == "__main__":
    sys.exit(main())
