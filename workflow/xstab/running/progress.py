"""How much of a run's work is done and how long the rest will take, as a bar or as lines."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from xstab.plan.job import LOGS, Job, Plan

SECONDS_PER_JOB = 0.4  # to start even the smallest
LEAST_LEFT = 0.1  # of its work, for a job that takes longer than expected
TRUST_SECONDS = 10  # a rule's finished jobs outweigh the plan's estimate after this much work
SHARE_TO_ESTIMATE = 0.03  # before this much is done, the time left would be a guess
BAR = "{percentage:3.0f}%|{bar:20}| {desc}"
STEPS = 10  # off a terminal, a line for each tenth of the work
FEWEST_SECONDS, MOST_SECONDS = 5, 600  # between two such lines


def weight(job: Job) -> float:
    return SECONDS_PER_JOB + job.seconds


class Progress:
    """Snakemake says how many jobs of each rule it will run, and names each as it starts.

    Those are the jobs whose outputs are missing, unless the user chose targets or forced a rule.
    So a job that has not started counts as the mean of the jobs that it might be.
    The plan's estimates of work are corrected by how long each rule's finished jobs took.
    Times are seconds since the run began.
    """

    def __init__(self, plan: Plan, counts: Mapping[str, int]) -> None:
        self.waiting: Counter[str] = Counter()
        self.candidates: dict[str, dict[str, float]] = {}
        for rule, count in counts.items():
            if jobs := [job for job in plan.jobs.values() if job.rule == rule]:
                missing = [job for job in jobs if not Path(job.output).exists()]
                likely = missing if len(missing) >= count else jobs
                self.candidates[rule] = {job.name: weight(job) for job in likely}
                self.waiting[rule] = count
        self.total = self.waiting.total()
        self.running: dict[str, tuple[Job, float]] = {}  # with the time when each started
        self.finished = 0
        self._expected: defaultdict[str, float] = defaultdict(float)  # of a rule's finished jobs
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._share = 0.0

    def start(self, job: Job, now: float) -> None:
        if job.name not in self.running:  # a retry has been counted
            self.waiting[job.rule] -= 1
            self.candidates.get(job.rule, {}).pop(job.name, None)
        self.running[job.name] = job, now

    def finish(self, job: Job, now: float) -> None:
        _, started = self.running.pop(job.name)
        self.finished += 1
        self._expected[job.rule] += weight(job)
        self._spent[job.rule] += now - started

    def share(self, now: float) -> float:
        """The share of the work that is done. It never falls."""
        done, left = self._work(now)
        self._share = max(self._share, done / (done + left) if left else 1)
        return self._share

    def seconds_left(self, now: float) -> float | None:
        """At the pace so far, but no less than a running job needs, which has only its own core."""
        done, left = self._work(now)
        if done <= SHARE_TO_ESTIMATE * (done + left):
            return None
        return max([now * left / done, *self._left_of_running(now)])

    def _work(self, now: float) -> tuple[float, float]:
        """The seconds that jobs have taken, and those that they will still take."""
        done = sum(self._spent.values()) + sum(now - start for _, start in self.running.values())
        left = sum(self._left_of_running(now))
        for rule, count in (+self.waiting).items():
            each = fmean(self.candidates[rule].values() or [SECONDS_PER_JOB])
            left += count * each * self._slowness(rule)
        return done, left

    def _left_of_running(self, now: float) -> Iterator[float]:
        for job, started in self.running.values():
            expected = weight(job) * self._slowness(job.rule)
            yield max(expected - (now - started), LEAST_LEFT * expected)

    def _slowness(self, rule: str) -> float:
        return (self._spent[rule] + TRUST_SECONDS) / (self._expected[rule] + TRUST_SECONDS)


def plan_line(plan: Plan, jobs: int) -> str:
    names = [*plan.config["studies"], *plan.config["surrogates"]]
    studies = f"the study {names[0]}" if len(names) == 1 else f"{len(names)} studies"
    if own := list(plan.config.get("histories", ())):
        histories = f"the history {own[0]}" if len(own) == 1 else f"{len(own)} histories"
        studies = f"{studies} and {histories}" if names else histories
    rest = f" of {len(plan.jobs):,}" if jobs < len(plan.jobs) else ""
    return f"Running {jobs:,}{rest} {'jobs' if len(plan.jobs) > 1 else 'job'} for {studies}."


class Display:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        # `disable=None` draws the bar only on a terminal.
        self.bar = tqdm(total=1, bar_format=BAR, dynamic_ncols=True, disable=None)
        self.step, self.shown_at = 0, 0.0

    def show(self, now: float) -> None:
        clock = tqdm.format_interval
        share, left = self.progress.share(now), self.progress.seconds_left(now)
        running = [job for job, _ in self.progress.running.values()]
        text = f"{self.progress.finished:,}/{self.progress.total:,} jobs, {clock(now)}"
        if left is not None and share < 1:
            text += f", about {clock(left)} left"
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


def _activity(job: Job) -> str:
    """The job's label. A download draws its own bar in its log, and that says more."""
    log = Path(LOGS, "download", f"{job.name}.log")
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    return " ".join((f"Fetching {job.name}: {lines[-1]}" if lines[1:] else job.label).split())
