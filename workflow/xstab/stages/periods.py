"""Write the versions of the data in a rolling chain.

Each is named by a hash of its own rows, so a period that is added to the table reruns no other.
"""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.dataset import ENTITY, LABEL, ROW, Dataset
from xstab.data.raw import extended
from xstab.errors import XstabError
from xstab.plan.job import Job
from xstab.shifts.natural import edge_of
from xstab.shifts.rolling import Period, chain, roles
from xstab.stages import download, prepare
from xstab.stages.shift import fitted, sample_of
from xstab.store.versions import Version, write_version


def survey(
    table: Job, downloads: list[Job], directory: Path, options: dict[str, Any]
) -> dict[str, Any]:
    """What planning must know of the table, as JSON. It runs before any job, and stores nothing."""
    for job in downloads:
        if not (directory / job.output).exists():
            download.run(replace(job, output=str(directory / job.output)))
    paths = {name: str(directory / path) for name, path in table.paths.items()}
    if (directory / table.output).exists():
        dataset = prepare.read_dataset(directory / table.output)
    else:
        dataset = prepare.dataset_of(replace(table, paths=paths))
    split = {key: table.settings[key] for key in ("held_out", "seed")}
    found = chain(dataset.table, roles(dataset.table, **split), **options)
    hashes, times = _hashes(dataset), dataset.table[options["column"]]

    def described(period: Period, part: str) -> dict[str, Any]:
        ends = times.iloc[period.rows].agg(["min", "max"]).tolist()
        rows = {"column": options["column"], "part": part, "split": split}
        rows["between"] = [end.isoformat() if hasattr(end, "isoformat") else end for end in ends]
        rows["content"] = _content(dataset, hashes[period.rows])
        return {"name": period.name, "count": len(period.rows), "rows": rows}

    return {
        "trained": [described(period, "trained") for period in found.trained],
        "judged": [described(period, "judged") for period in found.judged],
        "added": found.added,
        "notes": found.notes,
        "features": dataset.features,
        "classes": dataset.label.get("classes", {}),
    }


def run(job: Job) -> None:
    """Write the rows that one model trains on, or those that it is judged on."""
    settings, dataset = job.settings, prepare.read_dataset(job.sources["table"])
    times = dataset.table[settings["column"]]
    wanted = times.between(*(edge_of(times, each) for each in settings["between"])).to_numpy()
    wanted = wanted & roles(dataset.table, **settings["split"])[settings["part"]]
    if _content(dataset, _hashes(dataset)[wanted]) != settings["content"]:
        raise XstabError("The table's rows are not those that were planned. Run again.")
    table = dataset.table[wanted]
    notes: list[str] = []
    if "before" in job.inputs:
        before = Version(job.inputs["before"])
        encoding, outcome = extended(before.header["encoding"], table), before.outcome
    else:
        encoding, notes = fitted(table[dataset.features], settings["raw"])
        outcome = dataset.outcome.measured(table[LABEL].to_numpy())
    is_new = np.full(len(table), settings["part"] == "judged")
    rows = sample_of(table, encoding, ~is_new, is_new)
    write_version(
        rows[is_new], [rows[~is_new]], job.output, outcome, encoding=encoding, notes=notes
    )


def _hashes(dataset: Dataset) -> np.ndarray:
    columns = [*dataset.features, *(name for name in (ROW, LABEL, ENTITY) if name in dataset.table)]
    return pd.util.hash_pandas_object(dataset.table[columns], index=False).to_numpy()


def _content(dataset: Dataset, hashes: np.ndarray) -> str:
    columns = [(name, str(dataset.table[name].dtype)) for name in dataset.features]
    return hashlib.sha256(repr([columns, dataset.outcome]).encode() + hashes.tobytes()).hexdigest()
