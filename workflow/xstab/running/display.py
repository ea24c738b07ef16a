"""A run's progress for people: one bar on a terminal, and elsewhere an occasional line."""

import sys
from pathlib import Path

from tqdm import tqdm

from xstab.plan.job import LOGS, Job, Plan
from xstab.running.progress import Progress

BAR = "{percentage:3.0f}%|{bar:20}| {desc}"
STEPS = 10  # off a terminal, a line for each tenth of the work
FEWEST_SECONDS, MOST_SECONDS = 5, 600  # between two such lines


def plan_line(plan: Plan, jobs: int) -> str:
    names = [*plan.config["studies"], *plan.config["surrogates"]]
    studies = f"the study {names[0]}" if len(names) == 1 else f"{len(names)} studies"
    rest = f" of {len(plan.jobs):,}" if jobs < len(plan.jobs) else ""
    return f"Running {jobs:,}{rest} job{'s' * (len(plan.jobs) > 1)} for {studies}."


class Display:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        # `disable=None` draws the bar only on a terminal.
        self.bar = tqdm(total=1, bar_format=BAR, dynamic_ncols=True, disable=None)
        self.step, self.shown_at = 0, 0.0

    def show(self, now: float) -> None:
        share, left = self.progress.share(now), self.progress.seconds_left(now)
        running = [job for job, _ in self.progress.running.values()]
        text = f"{self.progress.finished:,}/{self.progress.total:,} jobs, {_clock(now)}"
        if left is not None and share < 1:
            text += f", about {_clock(left)} left"
        if running:
            text += f". {_activity(max(running, key=lambda job: job.stage == 'download'))}"
        step, silence = int(share * STEPS), now - self.shown_at
        if not self.bar.disable:
            self.bar.n = share
            self.bar.set_description_str(text)
        elif (step > self.step and silence >= FEWEST_SECONDS) or silence >= MOST_SECONDS:
            print(f"{share:4.0%} {text}", file=sys.stderr, flush=True)
            self.step, self.shown_at = step, now

    def close(self, now: float) -> None:
        self.shown_at = -MOST_SECONDS  # the last state is always shown
        self.show(now)
        self.bar.close()


def _clock(seconds: float) -> str:
    return tqdm.format_interval(seconds)


def _activity(job: Job) -> str:
    """The job's label. A download draws its own bar in its log, and that says more."""
    log = Path(LOGS, "download", f"{job.name}.log")
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    return " ".join((f"Fetching {job.name}: {lines[-1]}" if lines[1:] else job.label).split())
