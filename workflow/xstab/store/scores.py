"""Scores of pairs of models or of surrogates, kept as the means that intervals are made from."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xstab.store.header import naming
from xstab.store.tables import from_matrix, open_table, to_numpy, write_groups


class Quantity(NamedTuple):
    """What was measured."""

    metric: str
    k: int | None = None
    epoch: int | None = None
    feature: str | None = None


class Margins(NamedTuple):
    """A quantity averaged both ways. NaN marks what is undefined or diverged."""

    pairs: np.ndarray  # (trials, draws) the mean over rows
    rows: np.ndarray  # (rows,) the mean over pairs; empty for a quantity of the pair as a whole
    splits: int = 1  # of the held-out rows. Their trials take turns in `pairs`, and `rows` is empty


def write_scores(scores: dict[Quantity, Margins], path: str | Path, **header: Any) -> None:
    """One column holds each quantity's pairs and then its rows; the header says where."""
    index = [
        {**quantity._asdict(), "pairs": margins.pairs.shape, "rows": len(margins.rows)}
        for quantity, margins in scores.items()
    ]
    values = np.concatenate([part.ravel() for margins in scores.values() for part in margins[:2]])
    write_groups([from_matrix({}, ["value"], values[:, None])], path, index=index, **header)


def read_scores(path: str | Path) -> tuple[dict[Quantity, Margins], dict[str, Any]]:
    """The scores and the header."""
    file, header = open_table(path)
    with file, naming(path):
        values, scores = to_numpy(file.read()["value"]), {}
        for entry in header.pop("index"):
            (trials, draws), count = entry.pop("pairs"), entry.pop("rows")
            pairs, rows, values = np.split(values, [trials * draws, trials * draws + count])
            scores[Quantity(**entry)] = Margins(pairs.reshape(trials, draws), rows)
    return scores, header


class Key(NamedTuple):
    """Which score of a surrogate. Methods and shifts are numbered; the manifest has the names."""

    method: int
    shift: int | None  # None for a structural match
    metric: str


def write_surrogates(scores: dict[Key, Margins], path: str | Path, **header: Any) -> None:
    records = [
        key._asdict() | {"by_trial": each.pairs.ravel().tolist(), "by_row": each.rows.tolist()}
        for key, each in scores.items()
    ]
    numbers = pa.list_(pa.float64())
    types = [pa.int32(), pa.int32(), pa.string(), numbers, numbers]
    schema = pa.schema(zip([*Key._fields, "by_trial", "by_row"], types, strict=True))
    write_groups([pa.Table.from_pylist(records, schema)], path, **header)


def read_surrogates(path: str | Path) -> tuple[dict[Key, Margins], dict[str, Any]]:
    file, header = open_table(path)
    with file, naming(path):
        records = file.read().to_pylist()
    scores = {}
    for record in records:
        margins = Margins(np.array(record.pop("by_trial"))[:, None], np.array(record.pop("by_row")))
        scores[Key(**record)] = margins
    return scores, header
