"""Fit the encoding on the base model's training rows, and write the base version of the data."""

import numpy as np

from xstab.data.dataset import HELD_OUT, LABEL, ROW
from xstab.data.encoding import Encoding, encode, fit_encoding
from xstab.errors import XstabError, listing
from xstab.plan.job import Job
from xstab.shifts.sides import Sides
from xstab.store.datasets import read_dataset
from xstab.store.versions import Sample, write_version

FEWEST_ROWS = 10


def run(job: Job) -> None:
    dataset = read_dataset(job.inputs["table"])
    table = dataset.table
    if "sides" in job.functions:
        table = table[job.function("sides")(table, **job.settings["shift"]).old]
    everything = np.ones(len(table), dtype=bool)
    sides = Sides(table, everything, ~everything)
    check_trainable(sides, everything, "old")

    features = [name for name in dataset.features if name != job.settings.get("ignore")]
    encoding = fit_encoding(table.loc[~table[HELD_OUT], features])
    if not encoding:
        raise XstabError("No feature varies among the training rows. Check `drop` and the shift.")
    notes = dataset.notes
    if constant := [name for name in features if name not in {e["name"] for e in encoding}]:
        notes.append(f"Left out, as constant among the base training rows: {listing(constant)}.")
    write(sides, everything, encoding, job.output, notes)


def check_trainable(sides: Sides, used: np.ndarray, side: str) -> None:
    labels = sides.table.loc[used & ~sides.table[HELD_OUT], LABEL]
    if len(labels) < FEWEST_ROWS:
        raise XstabError(
            f"The {side} data has {len(labels)} rows to train on, and needs {FEWEST_ROWS} or more."
        )
    if labels.nunique() < 2:
        raise XstabError(f"The {side} training rows have only one class. Choose another shift.")


def write(sides: Sides, used: np.ndarray, encoding: Encoding, path: str, notes: list[str]) -> None:
    """Write the held-out rows of either side, and the other `used` rows to train on."""
    table = sides.table
    labels, ids, held_out = (table[name].to_numpy() for name in (LABEL, ROW, HELD_OUT))
    rows = Sample(encode(table, encoding), labels, ids, sides.old, sides.new)
    either = sides.old | sides.new
    write_version(
        rows[held_out & either], [rows[used & ~held_out]], path, encoding=encoding, notes=notes
    )
