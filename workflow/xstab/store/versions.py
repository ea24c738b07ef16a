"""One version of a dataset, encoded: its held-out rows, then the training rows of each draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.errors import XstabError
from xstab.store.header import naming
from xstab.store.tables import from_matrix, open_table, to_matrix, to_numpy, write_groups

HELD_OUT = -1  # the `_draw` of the held-out rows


@dataclass(frozen=True)
class Sample:
    """Encoded rows."""

    values: np.ndarray  # (rows, features) float32: standardised numbers and level numbers
    labels: np.ndarray  # (rows,) as the `Outcome` has them
    ids: np.ndarray  # (rows,) position in the source table
    old: np.ndarray  # (rows,) True if the row is in the data before the shift
    new: np.ndarray  # (rows,) True if it is among the rows that the shift brings
    entities: np.ndarray  # (rows,) equal for rows that belong together, such as one customer's

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: np.ndarray) -> "Sample":
        return Sample(*(field[which] for field in vars(self).values()))


def write_version(
    held_out: Sample, draws: Iterable[Sample], path: str | Path, outcome: Outcome, **header: Any
) -> None:
    """Write a version. The header must give `encoding`, and may give `notes`."""
    header.setdefault("notes", [])
    names = [column["name"] for column in header["encoding"]]
    groups = (
        from_matrix(
            {
                "_draw": np.full(len(sample), draw, dtype=np.int32),
                "_row": sample.ids.astype(np.int64),
                "_label": outcome.typed(sample.labels),
                "_old": sample.old.astype(np.int8),
                "_new": sample.new.astype(np.int8),
                "_entity": sample.entities.astype(np.int64),
            },
            names,
            sample.values,
        )
        for draw, sample in enumerate(chain([held_out], draws), start=HELD_OUT)
    )
    write_groups(groups, path, **header, **outcome.stored())


class Version:
    """Reads one draw at a time."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
        file, self.header = open_table(path)
        self.draws: int = file.num_row_groups - 1
        self.outcome = Outcome.of(self.header)
        self.features = Features.standardised(self.header["encoding"], self.outcome)

    def training(self, draw: int = 0) -> Sample:
        """The rows that a model trains on."""
        return self._read(draw)

    def held_out(self, side: str = "all") -> Sample:
        """The rows that no model trains on: `all`, or only the `old` or the `new` ones."""
        sample = self._read(HELD_OUT)
        if side != "all":
            sample = sample[getattr(sample, side)]
        if not len(sample):
            raise XstabError(f"No {side} row is held out. Set evaluate_on: all, or add rows.")
        return sample

    def unshifted(self) -> Sample:
        """The held-out rows, to copy into another version. Unlike `held_out`, it may be empty."""
        return self._read(HELD_OUT)

    def _read(self, draw: int) -> Sample:
        # Opened anew, so that threads can share `self`.
        with open_table(self._path)[0] as file, naming(self._path):
            table = file.read_row_group(draw - HELD_OUT, use_threads=False)
        labels, ids, old, new = (to_numpy(table[key]) for key in ("_label", "_row", "_old", "_new"))
        entities = to_numpy(table["_entity"]) if "_entity" in table.column_names else ids
        values = to_matrix(table, self.features.names)
        return Sample(values, labels, ids, old > 0, new > 0, entities)
