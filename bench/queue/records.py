"""Job lists, and the file that keeps the finished runs."""

import json
import os
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

WORKLOAD, INPUT, MACHINE = 1, 2, 3
BASELINE, COWATT = "back-to-back", "cowatt"


class BenchError(Exception):
    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}\n  -> {remedy}")
        self.status = status


@dataclass
class Job:
    command: str
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Ending:
    command: str
    exit_code: int | None
    # What follows "result" on the last line that starts with it.
    result: str | None
    time_s: float | None = None
    last_words: str = ""

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and self.result is not None


@dataclass
class Run:
    way: str
    time_s: float
    energy_j: float
    jobs: list[Ending]
    gpu: str
    uuid: str
    # Digests: of the job list, and in cowatt's way of the program and its flags.
    job_list: str
    build: str | None
    detail: dict[str, Any]


def read_jobs(path: Path) -> list[Job]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".toml":
            jobs = [
                Job(table["command"].strip(), {k: str(v) for k, v in table.get("env", {}).items()})
                for table in tomllib.loads(text).get("job", [])
            ]
        else:
            lines = (line.strip() for line in text.splitlines())
            jobs = [Job(line) for line in lines if line and not line.startswith("#")]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(
            INPUT,
            f"cannot read {path}: {type(error).__name__}: {error}",
            "give one command a line, or [[job]] tables that each have a command",
        ) from error
    if not jobs:
        raise BenchError(INPUT, f"{path} has no job", "give one command a line")
    return jobs


def read_runs(path: Path) -> list[Run]:
    runs = []
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            fields = json.loads(line)
            runs.append(Run(**{**fields, "jobs": [Ending(**job) for job in fields["jobs"]]}))
        except (ValueError, KeyError, TypeError) as error:
            raise BenchError(
                INPUT,
                f"line {number} of {path} is not a run",
                "delete that line, or name another file with --results",
            ) from error
    return runs


def append_run(path: Path, run: Run) -> None:
    unfinished = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
    with path.open("a", encoding="utf-8") as file:
        file.write(("\n" if unfinished else "") + json.dumps(asdict(run)) + "\n")
        file.flush()
        os.fsync(file.fileno())
