"""Attributions: a column for each feature, keyed by `_trial`, `_draw` and `_row`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from xstab.store.header import naming
from xstab.store.tables import from_matrix, open_table, to_matrix, write_groups

KEYS = ["_trial", "_draw", "_row"]


def write_attributions(
    models: Iterable[tuple[tuple[int, int], np.ndarray]],
    path: str | Path,
    *,
    ids: np.ndarray,
    entities: np.ndarray,
    **header: Any,
) -> None:
    """Stream ((trial, draw), values) to `path`, draws varying fastest.

    The header must give `features`, `trials`, `draws` and `diverged`.
    """
    names, numbers = np.unique(entities, return_inverse=True)
    if len(names) < len(ids):
        header["entities"] = numbers.tolist()

    def keys(pair: tuple[int, int]) -> dict[str, np.ndarray]:
        trial, draw = (np.full(len(ids), number, dtype=np.int32) for number in pair)
        return {"_trial": trial, "_draw": draw, "_row": ids}

    groups = (from_matrix(keys(pair), header["features"], values) for pair, values in models)
    write_groups(groups, path, **header)


class StoredAttributions:
    """Reads one model's attributions at a time."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
        self._file, self.header = open_table(path)
        self.trials: int = self.header["trials"]
        self.draws: int = self.header["draws"]
        self.diverged = {(trial, draw) for trial, draw in self.header["diverged"]}
        self.entities = np.array(self.header["entities"]) if "entities" in self.header else None

    def __getitem__(self, pair: tuple[int, int]) -> np.ndarray:
        with naming(self._path):
            table = self._file.read_row_group(pair[0] * self.draws + pair[1], use_threads=False)
        return to_matrix(table, self.header["features"])
