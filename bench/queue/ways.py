"""The ways to run a job list. Every child has its own session, and none is ever killed."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from records import BASELINE, COWATT, MACHINE, WORKLOAD, BenchError, Ending, Job

CONTROL = "nvidia-cuda-mps-control"
PIPE = "CUDA_MPS_PIPE_DIRECTORY"
NO_MPS = "/dev/null/no-mps"

# Quits the daemon once its own input ends, even if this program was killed. `quit` lets the
# attached clients finish.
GUARD = f"""
{CONTROL} -f </dev/null &
read -r _
echo quit | {CONTROL} || kill $!
wait
rm -rf "${PIPE}"
"""

Environment = dict[str, str]


def ask(env: Environment, command: str) -> list[str] | None:
    try:
        reply = subprocess.run(
            [CONTROL],
            input=command + "\n",
            env=env,
            capture_output=True,
            text=True,
            timeout=5,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        return None
    return reply.stdout.split() if reply.returncode == 0 else None


def clients_of(env: Environment) -> set[str]:
    servers = filter(str.isdecimal, ask(env, "get_server_list") or [])
    listed = (pid for server in servers for pid in ask(env, f"get_client_list {server}") or [])
    return set(filter(str.isdecimal, listed))


@contextmanager
def private_daemon(env: Environment, log: Path) -> Iterator[Environment]:
    """Yields the environment of its clients."""
    if not shutil.which(CONTROL):
        raise BenchError(MACHINE, f"{CONTROL} is not in PATH", "leave MPS out of --ways")
    folder = tempfile.mkdtemp(prefix="mps-")
    env = {**env, PIPE: folder, "CUDA_MPS_LOG_DIRECTORY": folder}
    with (
        log.open("w") as output,
        subprocess.Popen(
            GUARD,
            shell=True,
            env=env,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ),
    ):
        end_s = time.monotonic() + 10
        while not Path(folder, "control").exists() or ask(env, "get_server_list") is None:
            if time.monotonic() > end_s:
                raise BenchError(
                    MACHINE,
                    f"the MPS daemon did not start: {last_words(log)}",
                    "leave MPS out of --ways",
                )
            time.sleep(0.005)
        yield env


def text_of(log: Path) -> str:
    return log.read_text(errors="replace") if log.is_file() else ""


def last_words(log: Path) -> str:
    return " ".join(text_of(log).split())[-400:] or "it printed nothing"


def ending_of(command: str, code: int | None, log: Path, time_s: float | None = None) -> Ending:
    lines = [line for line in text_of(log).splitlines() if line.startswith("result ")]
    ending = Ending(command, code, lines[-1].removeprefix("result ") if lines else None, time_s)
    if not ending.succeeded:
        ending.last_words = last_words(log)
    return ending


@dataclass
class Queue:
    path: Path
    jobs: list[Job]
    uuid: str
    cowatt: Path
    cowatt_flags: list[str]

    def run(self, way: str, logs: Path) -> tuple[list[Ending], dict[str, Any]]:
        """Returns how each job ended, and what else this way has to tell."""
        env = {**os.environ, "CUDA_VISIBLE_DEVICES": self.uuid}
        env.pop("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", None)
        if way == COWATT:
            return self._with_cowatt(env, logs)
        if way.startswith("mps-"):
            return self._with_mps(way.removeprefix("mps-"), env, logs)
        width = 1 if way == BASELINE else len(self.jobs)
        return self._in_order(width, {**env, PIPE: NO_MPS}, logs), {}

    def _in_order(
        self, width: int, env: Environment, logs: Path, watch: Callable[[], None] = lambda: None
    ) -> list[Ending]:
        """As `xargs -P width` does: the next job starts as soon as one ends."""

        def run_job(job: Job, log: Path) -> Ending:
            began_s = time.monotonic()
            with log.open("w") as output:
                code = subprocess.call(
                    job.command,
                    shell=True,
                    cwd=self.path.parent,
                    env={**env, **job.env},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            return ending_of(job.command, code, log, time.monotonic() - began_s)

        with ThreadPoolExecutor(width) as pool:
            runs = [pool.submit(run_job, j, logs / f"{n}.log") for n, j in enumerate(self.jobs, 1)]
            while wait(runs, timeout=0.2).not_done:
                watch()
        return [run.result() for run in runs]

    def _with_mps(
        self, width: str, env: Environment, logs: Path
    ) -> tuple[list[Ending], dict[str, Any]]:
        clients: set[str] = set()
        with private_daemon(env, logs / "daemon.log") as shared:
            endings = self._in_order(
                len(self.jobs) if width == "all" else int(width),
                shared,
                logs,
                lambda: clients.update(clients_of(shared)),
            )
        # A program that cannot reach the daemon runs without it, and says nothing.
        if not clients and any(ending.succeeded for ending in endings):
            raise BenchError(
                MACHINE,
                "no job was seen among the MPS daemon's clients",
                "check that the jobs use CUDA for a second or more, and that MPS works here",
            )
        return endings, {"mps_clients": len(clients)}

    def _with_cowatt(self, env: Environment, logs: Path) -> tuple[list[Ending], dict[str, Any]]:
        """With an empty store, so it sees the jobs for the first time."""
        command: list[str | Path] = [self.cowatt, "run", self.path, "--json"]
        command += ["--logs", logs / "jobs", "--db", logs / "fresh.db", *self.cowatt_flags]
        with (logs / "cowatt.log").open("w") as errors:
            done = subprocess.run(
                command,
                cwd=self.path.parent,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        try:
            report = json.loads(done.stdout)
            endings = [
                ending_of(job["command"], job["exit_code"], self.path.parent / (job["log"] or ""))
                for job in report["jobs"]
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise BenchError(
                WORKLOAD,
                f"cowatt gave status {done.returncode} and no report: "
                + last_words(logs / "cowatt.log"),
                "check --cowatt and --cowatt-flags",
            ) from error
        if sorted(e.command.strip() for e in endings) != sorted(j.command for j in self.jobs):
            raise BenchError(
                WORKLOAD, "cowatt reports other jobs than the list has", "check --cowatt-flags"
            )
        return endings, {"report": report}
