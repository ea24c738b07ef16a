"""A prepared dataset: its typed table, label and split."""

from pathlib import Path

from xstab.data.dataset import Dataset
from xstab.store.tables import read_frame, write_frame


def write_dataset(dataset: Dataset, path: str | Path) -> None:
    write_frame(
        dataset.table, path, features=dataset.features, notes=dataset.notes, label=dataset.label
    )


def read_dataset(path: str | Path) -> Dataset:
    table, header = read_frame(path)
    return Dataset(table, header["features"], header["notes"], header["label"])
