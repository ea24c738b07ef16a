"""The scores of the methods that imitate one black box. The header holds them as printed."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from xstab.store.scores import Margins
from xstab.store.tables import open_table, write_groups


class Key(NamedTuple):
    """Methods and shifts are numbered, and the manifest has their names."""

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
    with file:
        records = file.read().to_pylist()
    scores = {
        Key(*(record[name] for name in Key._fields)): Margins(
            np.array(record["by_trial"])[:, None], np.array(record["by_row"])
        )
        for record in records
    }
    return scores, header
