"""Write the encoded versions of a dataset: the base version, and one for each shift."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xstab.data.dataset import HELD_OUT, LABEL, ROW, entities_of
from xstab.data.encoding import Encoding, fit_encoding
from xstab.data.outcome import Outcome
from xstab.data.raw import extended, fit_raw, matrix_of
from xstab.errors import XstabError, counted, listing
from xstab.plan.job import Job
from xstab.seeds import stream
from xstab.shifts.natural import Sides, deal
from xstab.stages.prepare import read_dataset
from xstab.store.versions import Sample, Version, write_version

FEWEST_ROWS = 10
SIMULATED = ("rows", "features", "correlation")


def encode(job: Job) -> None:
    """Fit the encoding on the base model's training rows, and write the base version."""
    dataset = read_dataset(job.inputs["table"])
    table = dataset.table
    if "sides" in job.functions:
        table = table[job.function("sides")(table, **job.settings["shift"]).old]
    labels = table.loc[~table[HELD_OUT], LABEL]
    _check_trainable(labels, "old")

    features = [name for name in dataset.features if name != job.settings.get("ignore")]
    encoding, notes = fitted(table.loc[~table[HELD_OUT], features], job.settings.get("raw", False))
    old = np.ones(len(table), dtype=bool)
    sides = Sides(table, old, ~old, dataset.notes + notes)
    _write(sides, old, encoding, dataset.outcome.measured(labels.to_numpy()), job.output)


def fitted(training: pd.DataFrame, raw: bool) -> tuple[Encoding, list[str]]:
    """The encoding of a base model's training rows, and what the user should know of it."""
    encoding, notes = (fit_raw if raw else fit_encoding)(training), []
    if not encoding:
        raise XstabError("No feature varies among the training rows. Check `drop` and the shift.")
    if constant := [name for name in training if name not in {e["name"] for e in encoding}]:
        notes.append(f"Left out, as constant among the base training rows: {listing(constant)}.")
    if squeezed := [entry["name"] for entry in encoding if "knots" in entry]:
        notes.append(
            "Squeezed before scaling, in a way that keeps their order, since a few values dwarf "
            f"the rest: {listing(squeezed)}."
        )
    return encoding, notes


def divide(job: Job) -> None:
    """Write the version after a natural shift, in the base version's encoding."""
    table = read_dataset(job.inputs["table"]).table
    extract = [read_dataset(job.inputs["extract"])] if "extract" in job.inputs else []
    sides = job.function("sides")(table, *extract, **job.settings["shift"])
    used = sides.new if job.settings["mode"] == "replace" else sides.old | sides.new
    _check_trainable(sides.table.loc[used & ~sides.table[HELD_OUT], LABEL], "new")
    base = Version(job.inputs["base"])
    _write(sides, used, base.header["encoding"], base.outcome, job.output)


def perturb(job: Job) -> None:
    """Write the draws of a synthetic shift. The held-out rows stay as they are."""
    base = Version(job.inputs["base"])
    rows, numeric, shift = base.training(), base.features.numeric, job.function("shift")
    if not numeric.any():
        raise XstabError(
            "Synthetic shifts and the rounding control change only numbers, and every feature is "
            "a category. Use a temporal, group or file shift, with `controls: [resample, order]`."
        )

    def shifted(draw: int) -> Sample:
        values = rows.values.copy()
        rng = stream(job.settings["seed"], "shift", draw)
        if not base.features.are_raw:
            values[:, numeric] = shift(values[:, numeric], rng, **job.settings["shift"])
            return replace(rows, values=values)
        mean, scale = base.features.reference[numeric], base.features.scale[numeric]
        before = (values[:, numeric] - mean) / scale
        after = shift(before, rng, **job.settings["shift"])
        moved = (after != before) & ~np.isnan(before)  # a gap stays one
        values[:, numeric] = np.where(moved, after * scale + mean, values[:, numeric])
        return replace(rows, values=values)

    draws = map(shifted, range(job.settings["draws"]))
    encoding = base.header["encoding"]
    write_version(base.unshifted(), draws, job.output, base.outcome, encoding=encoding)


def transform(job: Job) -> None:
    """Write the draws of a user's own shift, which works on the training rows as they were read."""
    dataset, base = read_dataset(job.inputs["table"]), Version(job.inputs["base"])
    training, shift = dataset.table[~dataset.table[HELD_OUT]], job.function("shift")
    encoding, draws = base.header["encoding"], []
    for draw in range(job.settings["draws"]):
        rng = stream(job.settings["seed"], "shift", draw)
        table = shift(training, dataset.features, rng, **job.settings["shift"])
        _check_trainable(table[LABEL], "shifted")
        old = np.ones(len(table), dtype=bool)
        encoding = extended(encoding, table)
        draws.append(sample_of(table, encoding, old, ~old))
    write_version(base.unshifted(), draws, job.output, base.outcome, encoding=encoding)


def resample(job: Job) -> None:
    """Split a natural shift's training rows at random. One side of each split becomes a draw."""
    settings, (base, shifted) = job.settings, (Version(job.inputs[n]) for n in ("base", "shifted"))
    before, after = base.training(), shifted.training()
    gone = before[~np.isin(before.ids, after.ids)]
    rows = Sample(*map(np.concatenate, zip(vars(gone).values(), vars(after).values(), strict=True)))
    first, second = (np.isin(rows.ids, side.ids) for side in (before, after))

    def dealt(number: int) -> Sample:
        rng = stream(settings["seed"], "deal", number)
        old, new = deal(first, second, rows.labels, rng, rows.entities)
        is_old = np.isin(np.arange(len(rows)), old)
        return replace(rows, old=is_old, new=~is_old)[old if settings["side"] == "old" else new]

    draws = map(dealt, range(settings["deals"]))
    header = {"encoding": shifted.header["encoding"], "notes": [], "dealt": True}
    write_version(shifted.unshifted(), draws, job.output, base.outcome, **header)


def simulate(job: Job) -> None:
    """Write simulated rows, with a draw for each trial."""
    settings, count = job.settings, job.settings["rows"]

    def drawn(draw: int) -> Sample:
        rng = stream(settings["seed"], "simulate", draw)
        rows, labels = job.function("simulate")(rng, **{key: settings[key] for key in SIMULATED})
        old, ids = np.ones(count, dtype=bool), np.arange(count)
        return Sample(rows.astype(np.float32), labels, ids, old, ~old, ids)

    encoding = [
        {"name": f"x{column + 1}", "median": 0.0, "mean": 0.0, "scale": 1.0}
        for column in range(settings["features"])
    ]
    nothing = drawn(0)[np.arange(0)]  # fidelity needs no labels, so it uses fresh rows
    draws = map(drawn, range(settings["draws"]))
    write_version(nothing, draws, job.output, Outcome(), encoding=encoding)


def sample_of(table: pd.DataFrame, encoding: Encoding, old: np.ndarray, new: np.ndarray) -> Sample:
    labels, ids = (table[name].to_numpy() for name in (LABEL, ROW))
    return Sample(matrix_of(table, encoding), labels, ids, old, new, entities_of(table))


def _check_trainable(labels: pd.Series, side: str) -> None:
    if len(labels) < FEWEST_ROWS:
        raise XstabError(
            f"The {side} data has {counted(len(labels), 'row')} to train on, and needs "
            f"{FEWEST_ROWS} or more."
        )
    if labels.nunique() < 2:
        raise XstabError(
            f"The {side} training rows have only one class or value. Choose another shift."
        )


def _write(sides: Sides, used: np.ndarray, encoding: Encoding, outcome: Outcome, path: str) -> None:
    """Write the held-out rows of either side, and the other `used` rows to train on."""
    table, encoding = sides.table, extended(encoding, sides.table)
    rows, is_held = sample_of(table, encoding, sides.old, sides.new), table[HELD_OUT].to_numpy()
    held_out, training = rows[is_held & (sides.old | sides.new)], rows[used & ~is_held]
    write_version(held_out, [training], path, outcome, encoding=encoding, notes=sides.notes)
