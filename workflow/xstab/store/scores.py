"""Scores of pairs of models, as the two margins from which intervals are computed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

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


def write_scores(scores: dict[Quantity, Margins], path: str | Path, **header: Any) -> None:
    """One column holds each quantity's pairs and then its rows; the header says where."""
    index = [
        {**quantity._asdict(), "pairs": margins.pairs.shape, "rows": len(margins.rows)}
        for quantity, margins in scores.items()
    ]
    values = np.concatenate([part.ravel() for margins in scores.values() for part in margins])
    write_groups([from_matrix({}, ["value"], values[:, None])], path, index=index, **header)


def read_scores(path: str | Path) -> tuple[dict[Quantity, Margins], dict[str, Any]]:
    """The scores and the header."""
    file, header = open_table(path)
    with file:
        return dict(_unpack(to_numpy(file.read()["value"]), header.pop("index"))), header


def _unpack(values: np.ndarray, index: list[dict]) -> Iterator[tuple[Quantity, Margins]]:
    for entry in index:
        (trials, draws), count = entry.pop("pairs"), entry.pop("rows")
        pairs, rows, values = np.split(values, [trials * draws, trials * draws + count])
        yield Quantity(**entry), Margins(pairs.reshape(trials, draws), rows)
