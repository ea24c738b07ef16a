"""Runs a config in a folder of its own: by the real `snakemake`, or faster, in this process."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import yaml

from xstab.plan import digest
from xstab.plan.run import plan_file
from xstab.report.stability.results import load_study
from xstab.stages import record
from xstab.store.manifest import read_manifest

ROOT = Path(__file__).parents[1]


def needs(available, what):
    """Skip where something is missing, except in CI, which installs it."""
    optional = not os.environ.get("XSTAB_TESTS_NEED_ALL")
    return pytest.mark.skipif(optional and not available, reason=f"needs {what}")


def study(**changes):
    """A config with one very small study, `s`."""
    settings = {
        "dataset": "normal",
        "shifts": {"gaussian": {"sigma": 0.1}},
        "models": {"net": {"kind": "mlp", "depth": 2, "width": 12, "epochs": 3}},
        "explainers": {"saliency": {"rows": 40}},
        "top_k": [3],
        "controls": [],
    }
    return {"trials": 2, "draws": 2, "studies": {"s": settings | changes}}


def loans(rows=600, seed=0, positives=0.4):
    """A table in which `status` depends on `income`, `debt` and `home`, and not on `age`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "opened": pd.Timestamp("2019-01-01")
            + pd.to_timedelta(rng.integers(0, 1400, rows), "D"),
            "region": rng.choice(["north", "south", "west"], rows, p=[0.6, 0.2, 0.2]),
            "income": rng.normal(50, 10, rows).round(2),
            "debt": rng.normal(20, 5, rows).round(2),
            "age": rng.integers(20, 70, rows),
            "home": rng.choice(["own", "rent"], rows),
        }
    )
    risk = 0.4 * table.debt - 0.2 * table.income + (table.home == "rent") + rng.logistic(size=rows)
    return table.assign(status=np.where(risk > risk.quantile(1 - positives), "late", "paid"))


def snapshots(customers=300, seed=0):
    """Ten months of each customer, who hardly changes, and whose `status` is a coin's toss."""
    rng = np.random.default_rng(seed)
    people = loans(customers, seed).drop(columns=["id", "opened", "region"])
    people = people.assign(
        customer=np.arange(customers) + 1, status=rng.choice(["late", "paid"], customers)
    )
    table = people.merge(
        pd.date_range("2021", periods=10, freq="MS").to_frame(name="month"), "cross"
    )
    return table.assign(debt=(table["debt"] + rng.normal(0, 0.1, len(table))).round(2))


def with_table(config, **changes):
    """The config with all its studies on `loans.csv`."""
    table = {
        "path": "loans.csv",
        "label": {"column": "status", "positive": "late"},
        "drop": ["id", "region"],
    }
    studies = {name: entry | {"dataset": "loans"} for name, entry in config["studies"].items()}
    return config | {"datasets": {"loans": table | changes}, "studies": studies}


def checkout(folder):
    """A copy of the workflow, to edit."""
    for name in ("workflow", "profiles", "resources", "envs", "studies"):
        ignored = shutil.ignore_patterns("downloads", "__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=ignored)
    for name in ("Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


class Workspace:
    def __init__(self, folder, root=ROOT):
        self.folder, self.root = Path(folder), root
        self.folder.mkdir(parents=True, exist_ok=True)
        self.results = self.folder / "results"
        self.config = self.folder / "config.yaml"

    def write(self, config):
        self.config.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
        return self

    def command(self, *options, cores=2):
        return [
            *(sys.executable, "-m", "snakemake", *options),
            *("--snakefile", str(self.root / "Snakefile"), "--configfile", str(self.config)),
            *(["--cores", str(cores)] if cores else []),
        ]

    def run(self, *options, cores=2, check=True, env=None, **popen):
        """The finished process, with both streams in `stdout`."""
        done = subprocess.run(
            self.command(*options, cores=cores),
            cwd=self.folder,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1500,
            **popen,
        )
        assert not check or done.returncode == 0, done.stdout[-4000:]
        return done

    def plan(self):
        digest.of_file.cache_clear()
        return plan_file(yaml.safe_load(self.config.read_bytes()), self.config, self.folder)

    def run_here(self, until="plot"):
        """Run the jobs without Snakemake, and so import torch only once. `None` runs them all."""
        plan = self.plan()
        stages = ("plot", "report", "gate")
        later = stages[stages.index(until) :] if until else ()
        with chdir(self.folder), mock.patch.dict(os.environ):
            record.begin(plan)
            for job in plan.jobs.values():  # a job is planned after its inputs
                done = "_store" in job.output and Path(job.output).exists()
                if not done and not job.stage.startswith(later):
                    job.work()(job)
        return self

    def study(self, name="s"):
        return load_study(self.results, read_manifest(self.results, name))

    def stored(self, pattern="*/*.*"):
        """When each stored file was written."""
        files = (self.results / "_store").glob(pattern)
        return {path: path.stat().st_mtime_ns for path in files if not path.name.startswith(".")}

    def pending(self, *options):
        """How many jobs of each rule a run would start."""
        table = (
            self.run("--dry-run", *options).stdout.partition("Job stats:")[2].partition("total")[0]
        )
        counts = Counter({rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", table, re.M)})
        return counts - Counter(all=1, stamp=counts["stamp"])

    def summary(self, study="s"):
        return pd.read_parquet(self.results / study / "summary.parquet")

    def pairs(self, study="s"):
        return pd.read_parquet(self.results / study / "pairs.parquet")
