"""How the pipeline's time and memory grow with rows, networks and jobs."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from xstab.config.bundle import ROOT
from xstab.plan.job import Job, Plan
from xstab.plan.run import plan_file

ADULT_ROWS, ADULT_FEATURES = 32_561, 6
MODEL = {"kind": "mlp", "weight_decay": 0.001, "epochs": 10}
TRIVIAL_WORKFLOW = """
rule all:
    input: expand("out/{{n}}", n=range({jobs}))
rule make:
    output: "out/{{n}}"
    shell: "touch {{output}}"
"""


def measure() -> list[dict[str, Any]]:
    results = []
    for part in (dag, growth, reading):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            results += part()
    return results


def growth() -> list[dict[str, Any]]:
    """Every job from reading to scoring, at Adult's size and at ten times its rows or networks."""

    def study(rows: int, trials: int) -> tuple[float, float]:
        name = f"{rows}-{trials}.parquet"
        apart(partial(write_table, name, rows, ADULT_FEATURES, seed=trials))
        plan = plan_for(name, trials=trials)
        costs = [job_cost(job) for job in plan.jobs.values() if "_store" in job.output]
        return sum(seconds for seconds, _ in costs), max(peak for _, peak in costs)

    base_seconds, base_peak = study(ADULT_ROWS, 10)
    cases = {"rows": study(10 * ADULT_ROWS, 10), "networks": study(ADULT_ROWS, 100)}
    return [
        {
            "work": f"A study with ten times the {name}",
            "seconds": seconds,
            "peer": "ten times the study",
            "peer_seconds": 10 * base_seconds,
            "note": f"largest job {peak:.0f} MB, from {base_peak:.0f} MB",
        }
        for name, (seconds, peak) in cases.items()
    ]


def reading() -> list[dict[str, Any]]:
    apart(partial(write_table, "large.csv", 1_000_000, 29, text=5))
    jobs = plan_for("large.csv", trials=1).jobs.values()
    costs = [job_cost(job) for job in jobs if job.stage in ("prepare", "shift:encode")]
    return [
        {
            "work": "Reading and preparing a CSV of 1,000,000 x 30",
            "seconds": sum(seconds for seconds, _ in costs),
            "peer": "pandas.read_csv alone",
            "peer_seconds": apart(partial(pd.read_csv, "large.csv"))[0],
            "note": f"peak {max(peak for _, peak in costs):.0f} MB",
        }
    ]


def dag() -> list[dict[str, Any]]:
    """Dry runs of the paper's figures with enough sigmas for 2,000 jobs; empty files stand in."""
    config = yaml.safe_load((ROOT / "studies/paper-figures.yaml").read_bytes())
    config["studies"]["heloc-retrain"]["shifts"]["gaussian"]["sigma"] += [0.4, 0.5, 0.6]
    Path("config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    plan = plan_file(config, Path("config.yaml"))
    Path("trivial.smk").write_text(TRIVIAL_WORKFLOW.format(jobs=len(plan.jobs)))
    ours = ["--snakefile", str(ROOT / "Snakefile"), "--configfile", "config.yaml"]
    theirs = ["--snakefile", "trivial.smk"]

    def timed(work: str, *, expect: str) -> dict[str, Any]:
        return {
            "work": work.format(f"{len(plan.jobs):,}"),
            "seconds": dry_run(ours, expect),
            "peer": "as many jobs of one trivial rule",
            "peer_seconds": dry_run(theirs, expect),
            "note": "",
        }

    built = timed("Building a DAG of {} jobs", expect="Job stats")
    tables = ("pairs.parquet", "summary.parquet", "summary.csv", "effects.csv", "features.csv")
    outputs = [job.output for job in plan.jobs.values()] + ["results/summary.txt"]
    outputs += [f"results/{study}/{name}" for study in config["studies"] for name in tables]
    for path in map(Path, outputs + [f"out/{n}" for n in range(len(plan.jobs))]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir() if path.name == "figures" else path.touch()
    return [built, timed("Finding {} jobs up to date", expect="Nothing to be done")]


def dry_run(options: list[str], expect: str) -> float:
    before = os.times()
    command = [sys.executable, "-m", "snakemake", *options, "--dry-run", "--cores", "2"]
    if expect not in (
        said := subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    ):
        raise RuntimeError(said[-2000:])
    return sum(os.times()[2:4]) - sum(before[2:4])


def write_table(name: str, rows: int, features: int, *, text: int = 0, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((rows, features)).round(4)).add_prefix("x")
    table["y"] = (table["x0"] - table["x1"] + rng.logistic(size=rows) > 0).astype(int)
    for column in table.columns[:text]:
        table[column] = pd.qcut(table[column], 20, labels=[f"level {n}" for n in range(20)])
    (table.to_csv if name.endswith(".csv") else table.to_parquet)(name, index=False)


def plan_for(table: str, *, trials: int) -> Plan:
    study = {
        "dataset": "table",
        "shifts": {"gaussian": {"sigma": 0.1}},
        "models": {"relu": MODEL},
        "explainers": {"saliency": {"rows": "all"}},
        "controls": [],
    }
    config = {"datasets": {"table": {"path": table, "label": "y"}}, "studies": {"scale": study}}
    return plan_file(config | {"trials": trials, "draws": 1}, Path("config.yaml"))


def job_cost(job: Job) -> tuple[float, float]:
    """Imports are left out of the time, or their fixed cost would hide any growth."""
    for role in job.functions:
        job.function(role)
    return apart(partial(job.work(), job))


def apart(work: Callable[[], Any]) -> tuple[float, float]:
    """Processor seconds and peak megabytes of `work`, in a forked process."""
    context = get_context("fork")
    answers = context.SimpleQueue()

    def run() -> None:
        work()
        answers.put(
            (time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        )

    process = context.Process(target=run)
    process.start()
    process.join()
    if process.exitcode:
        raise RuntimeError(f"{work} failed")
    return answers.get()
