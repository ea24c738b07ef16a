"""Whole runs, from the command to the report, beside the same runs by the first release."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.bundle import ROOT
from xstab.stages import receipts

RELEASE = "ad3daa4"
STARTER_ROWS = 2000


def measure() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        release = exported(RELEASE, top / "release")
        rows = f"on {STARTER_ROWS:,} rows"
        return [
            compare("The default study", ROOT / "config.yaml", release),
            compare(f"The first release's starter {rows}", starter(release, top / "old"), release),
            compare(f"Today's starter {rows}", starter(ROOT, top / "new")),
        ]


def compare(work: str, config: Path, release: Path | None = None) -> dict[str, Any]:
    """Without a `release` there is no peer, as for a config that the first release cannot run."""
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        seconds = run(ROOT, config, ours)
        useful = sum(
            receipts.read(path)["seconds"] for path in Path(ours, receipts.RECEIPTS).iterdir()
        )
        return {
            "work": work,
            "seconds": seconds,
            "peer": f"commit {RELEASE}",
            "peer_seconds": release and run(release, config, theirs),
            "note": f"{1 - useful / seconds:.0%} is not the jobs' own work",
        }


def run(checkout: Path, config: Path, folder: str) -> float:
    """The processor seconds of `xstab run` on two cores, with every process that it starts."""
    before = os.times()
    xstab(checkout, "run", str(config), "--cores", "2", folder=Path(folder))
    after = os.times()
    if not Path(folder, "results/report.html").exists():
        raise RuntimeError(f"{checkout} wrote no report")
    return sum(after[2:4]) - sum(before[2:4])


def xstab(checkout: Path, *words: str, folder: Path) -> None:
    environment = os.environ | {"PYTHONPATH": str(checkout / "workflow")}
    command = [sys.executable, "-m", "xstab", *words]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])


def exported(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", commit])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def starter(checkout: Path, folder: Path) -> Path:
    """What `xstab init` writes for a table of loans with a date, ten numbers and two categories."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((STARTER_ROWS, 10)).round(3)).add_prefix("x")
    risk = table["x0"] - table["x1"] + 0.5 * table["x2"] * table["x3"]
    table = table.assign(
        home=rng.choice(["own", "rent", "other"], STARTER_ROWS),
        purpose=rng.choice(["car", "house", "study", "travel"], STARTER_ROWS),
        opened=pd.Timestamp("2019") + pd.to_timedelta(rng.integers(0, 1400, STARTER_ROWS), "D"),
        status=np.where(risk + rng.logistic(size=STARTER_ROWS) > 0.5, "late", "paid"),
    )
    folder.mkdir()
    table.to_csv(folder / "loans.csv", index=False)
    xstab(checkout, "init", "loans.csv", "--label", "status", folder=folder)
    return folder / "config.yaml"
