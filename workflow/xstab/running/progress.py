"""How much of a run's work is done, and how long the rest will take."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from xstab.plan.job import Job, Plan

SECONDS_PER_JOB = 0.4  # to start even the smallest
MOST_CREDIT = 0.9  # of its work, for a job that takes longer than expected
SHARE_TO_ESTIMATE = 0.03  # before this much is done, the time left would be a guess


def weight(job: Job) -> float:
    return SECONDS_PER_JOB + job.seconds


class Progress:
    """Snakemake says how many jobs of each rule it will run, and names each as it starts.

    Those are the jobs whose outputs are missing, unless the user chose targets or forced a rule.
    So a job that has not started counts as the mean of the jobs that it might be.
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
        self._work = self._spent = 0.0  # of the finished jobs
        self._share = 0.0

    def start(self, job: Job, now: float) -> None:
        if job.name not in self.running:  # a retry has been counted
            self.waiting[job.rule] -= 1
            self.candidates.get(job.rule, {}).pop(job.name, None)
        self.running[job.name] = job, now

    def finish(self, job: Job, now: float) -> None:
        _, started = self.running.pop(job.name)
        self.finished += 1
        self._work += weight(job)
        self._spent += now - started

    def share(self, now: float) -> float:
        """The share of the work that is done. It never falls."""
        speed = (self._work + 30) / (self._spent + 30)  # as estimated, until jobs show otherwise
        done = self._work + sum(
            min(MOST_CREDIT * weight(job), speed * (now - started))
            for job, started in self.running.values()
        )
        total = self._work + sum(weight(job) for job, _ in self.running.values())
        for rule, count in (+self.waiting).items():
            total += count * fmean(self.candidates[rule].values() or [SECONDS_PER_JOB])
        self._share = max(self._share, done / total)
        return self._share

    def seconds_left(self, now: float) -> float | None:
        share = self.share(now)
        return now * (1 - share) / share if share >= SHARE_TO_ESTIMATE else None
