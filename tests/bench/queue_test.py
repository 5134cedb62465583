"""bench/queue/compare.py, on a fake board, a fake MPS daemon and a fake cowatt."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FAKES = ROOT / "tests/bench/fakes"


class QueueBench(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "tmp").mkdir()
        control = self.folder / "nvidia-cuda-mps-control"
        control.write_text(
            f"#!/bin/sh\n'{ROOT}/tests/fakes/{control.name}' \"$@\" | tee -a '{self.folder}/listed'"
        )
        control.chmod(0o755)
        self.env = {
            "PATH": f"{self.folder}:{FAKES}:/usr/bin:/bin",
            "PYTHONPATH": str(FAKES),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TMPDIR": str(self.folder / "tmp"),
            "COWATT_FAKE_MPS_LOG": str(self.folder / "mps"),
        }
        self.list = self.folder / "jobs.txt"
        self.results = self.folder / "runs.jsonl"

    def jobs(self, *lines):
        self.list.write_text("".join(line + "\n" for line in lines))

    def start(self, flags, warm_up=False):
        command = [sys.executable, ROOT / "bench/queue/compare.py", self.list, "--rest=0"]
        command += ["--results", self.results, "--cowatt", FAKES / "cowatt.sh", "--runs=1"]
        return subprocess.Popen(
            command + flags.split() + ([] if warm_up else ["--no-warm-up"]),
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def text(self, flags, status=0, warm_up=False):
        program = self.start(flags, warm_up)
        out, self.errors = program.communicate(timeout=120)
        self.assertEqual(program.returncode, status, self.errors)
        self.assertNotIn("Traceback", self.errors)
        return out

    def summary(self, flags, status=0, warm_up=False):
        return json.loads(self.text(flags + " --json", status, warm_up))

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def runs(self):
        return [json.loads(line) for line in self.lines(self.results.name)]

    def wait_until(self, condition):
        end_s = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), end_s)
            time.sleep(0.02)

    def test_runs_every_way_on_one_meter_and_leaves_nothing_behind(self):
        self.jobs("job.sh a", "job.sh b", "job.sh c")
        summary = self.summary("", warm_up=True)
        ways = ["back-to-back", "at-once", "mps-2", "mps-all", "cowatt"]
        self.assertEqual(list(summary["ways"]), ways)
        self.assertEqual(self.lines("events").count("end b"), len(ways) + 1)
        for run in self.runs():
            self.assertGreaterEqual(run["energy_j"], 100 * run["time_s"] - 2)
            self.assertLess(run["energy_j"], 100 * (run["time_s"] + 5))
            self.assertEqual(sorted(job["result"] for job in run["jobs"]), ["a", "b", "c"])
        self.assertEqual(
            [line.split()[0] for line in self.lines("mps")], ["start", "quit", "end"] * 2
        )
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_each_way_runs_as_many_jobs_at_once_as_it_says(self):
        for way, width in {"back-to-back": 1, "mps-2": 2, "mps-all": 3, "at-once": 3}.items():
            self.results.unlink(missing_ok=True)
            (self.folder / "events").unlink(missing_ok=True)
            self.jobs(*(f"job.sh {name} {width}" for name in "abc"))
            self.assertEqual(self.summary(f"--ways={way}")["ways"][way]["failures"], {})
            changes = (1 if line.startswith("start") else -1 for line in self.lines("events"))
            self.assertEqual(max(accumulate(changes)), width, way)

    def test_a_result_that_differs_or_is_missing_fails(self):
        self.jobs("echo result same", "echo result 1$UNDER_COWATT")
        text = self.text("--ways=back-to-back,cowatt", status=1)
        self.assertIn("echo result 1$UNDER_COWATT gave 1 (back-to-back) but 11 (cowatt)", text)
        self.assertNotIn("same", text)
        self.results.unlink()
        self.jobs("true")
        self.assertIn("true (no result line)", self.text("--ways=cowatt", status=1))

    def test_stops_at_a_job_that_fails_alone(self):
        self.jobs("echo no data; exit 4")
        self.text("--ways=back-to-back,at-once", status=1)
        self.assertIn("status 4: no data", self.errors)
        self.assertEqual(self.runs(), [])

    def test_takes_medians_and_no_way_that_lost_a_job_for_the_best_rival(self):
        self.jobs("echo result 1")
        self.text("--ways=back-to-back")
        [run] = self.runs()
        lost = [{**run["jobs"][0], "exit_code": 1}]
        made = [{**run, "energy_j": joules} for joules in (100, 900, 200)]
        made += [
            {**run, "way": "mps-2", "energy_j": 160},
            {**run, "way": "cowatt", "energy_j": 120},
        ]
        made += [{**run, "way": "at-once", "energy_j": 10, "jobs": lost}]
        self.results.write_text("".join(json.dumps(run) + "\n" for run in made))
        summary = self.summary("--report")
        self.assertEqual(summary["ways"]["cowatt"]["energy_ratio"], 0.6)
        self.assertIsNone(summary["ways"]["at-once"]["energy_ratio"])
        self.assertIn("best rival, mps-2: -25.0%", self.text("--report"))

    def test_starts_no_run_that_would_pass_the_limit_and_goes_on_later(self):
        self.jobs("job.sh a")
        flags = "--ways=back-to-back,cowatt --runs=2"
        self.assertEqual(self.summary(f"{flags} --limit=100 --guess=101")["runs_left"], 4)
        self.assertIn("Raise --limit", self.errors)
        self.assertEqual(self.lines("events"), [])
        self.text("--ways=back-to-back,cowatt")
        slow, quick = self.runs()
        self.results.write_text(f"{json.dumps({**slow, 'time_s': 90})}\n{json.dumps(quick)}")
        self.assertEqual(self.summary(f"{flags} --limit=100")["runs_left"], 1)
        self.assertEqual(self.summary(flags)["runs_left"], 0)
        ways = [run["way"] for run in self.runs()]
        self.assertEqual(ways, ["back-to-back", "cowatt", "cowatt", "back-to-back"])

    def test_mixes_no_runs_of_other_jobs_gpus_or_flags(self):
        self.jobs("echo result 1")
        self.text("--ways=back-to-back,cowatt")
        summary = self.summary("--ways=back-to-back,cowatt --cowatt-flags=--retries=1")
        self.assertEqual(summary["ways"]["cowatt"]["runs"], 1)
        self.env["FAKE_NAME"] = "Another GPU"
        self.text("", status=2)
        del self.env["FAKE_NAME"]
        self.jobs("echo result 2")
        self.text("", status=2)
        self.assertEqual([run["way"] for run in self.runs()], ["back-to-back", "cowatt", "cowatt"])

    def test_jobs_get_their_variables_and_no_share_or_foreign_daemon(self):
        self.list = self.folder / "jobs.toml"
        self.jobs(
            "[[job]]",
            'command = "echo result $A $CUDA_VISIBLE_DEVICES $CUDA_MPS_PIPE_DIRECTORY'
            ' $CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"',
            'env = { A = "7" }',
        )
        self.env["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] = "30"
        self.text("--ways=at-once")
        self.assertEqual(self.runs()[0]["jobs"][0]["result"], "7 GPU-fake /dev/null/no-mps")

    def test_keeps_no_run_that_would_mislead(self):
        self.jobs("echo result 1")
        self.text("--ways=mps-all", status=3)
        self.assertIn("no job was seen", self.errors)
        self.text("--ways=cowatt --cowatt=/bin/false", status=1)
        self.assertIn("no report", self.errors)
        self.env["FAKE_FOREIGN"] = "77"
        self.text("--ways=at-once", status=3)
        self.assertIn("process 77", self.errors)
        self.assertEqual(self.runs(), [])

    def test_names_bad_input(self):
        self.text("", status=2)
        self.assertIn("cannot read", self.errors)
        self.jobs("# Nothing yet.")
        self.text("", status=2)
        self.jobs("job.sh a")
        for flags in ("--ways=mps-0", "--runs=0", "--limit=-1", "--cowatt=none", "--report"):
            self.text(flags, status=2)
        self.text("--device=1", status=3)
        self.results.write_text("{")
        self.text("", status=2)
        self.assertIn("line 1", self.errors)
        self.assertEqual(self.lines("events"), [])

    def interrupt(self, number):
        self.jobs("job.sh a 2")
        program = self.start("--ways=mps-all --runs=2")
        self.wait_until(lambda: self.lines("events"))
        os.killpg(program.pid, number)
        return program

    def release_job(self):
        with (self.folder / "events").open("a") as events:
            events.write("start of company\n")

    def test_ctrl_c_lets_the_run_finish_and_starts_no_other(self):
        program = self.interrupt(signal.SIGINT)
        self.release_job()
        self.assertIn("Runs left: 1", program.communicate(timeout=60)[0])
        self.assertEqual([run["jobs"][0]["exit_code"] for run in self.runs()], [0])

    def test_the_daemon_quits_even_after_kill_9(self):
        self.interrupt(signal.SIGKILL).communicate(timeout=60)
        self.wait_until(lambda: not list((self.folder / "tmp").glob("mps-*")))
        self.assertEqual([line.split()[0] for line in self.lines("mps")], ["start", "quit", "end"])
        self.release_job()
        self.wait_until(lambda: "end a" in self.lines("events"))


if __name__ == "__main__":
    unittest.main()
