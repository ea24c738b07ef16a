"""Drives the real `snakemake` in a folder of its own."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import yaml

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

    def pending(self, *options):
        """How many jobs of each rule a run would start."""
        table = (
            self.run("--dry-run", *options).stdout.partition("Job stats:")[2].partition("total")[0]
        )
        counts = Counter({rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", table, re.M)})
        return counts - Counter(all=1, stamp=counts["stamp"])

    def summary(self, study):
        return pd.read_parquet(self.results / study / "summary.parquet")

    def pairs(self, study):
        return pd.read_parquet(self.results / study / "pairs.parquet")
