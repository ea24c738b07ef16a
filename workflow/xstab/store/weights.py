"""A stack of fitted models in one safetensors file, under `trial<t>/draw<d>/<array>`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from xstab.store import header as headers
from xstab.store.atomic import atomic

Arrays = dict[str, np.ndarray]
Pair = tuple[int, int]  # trial, draw
HISTORY = "history/"  # the prefix of arrays that hold every epoch's weights


def write_models(models: dict[Pair, Arrays], path: str | Path, **header: Any) -> None:
    """Write the models. The header must give `trials`, `draws`, `model` and `diverged`."""
    tensors = {
        f"trial{trial}/draw{draw}/{name}": np.ascontiguousarray(array)
        for (trial, draw), arrays in models.items()
        for name, array in arrays.items()
    }
    names = sorted({name for arrays in models.values() for name in arrays})
    with atomic(path) as temporary:
        metadata = {headers.KEY: headers.encode({**header, "arrays": names})}
        temporary.write_bytes(save(tensors, metadata=metadata))


class StoredModels:
    """Reads one model at a time."""

    def __init__(self, path: str | Path) -> None:
        with headers.naming(path, SafetensorError):
            self._file = safe_open(path, framework="numpy")
        self.header = headers.decode((self._file.metadata() or {}).get(headers.KEY), path)
        self.trials: int = self.header["trials"]
        self.draws: int = self.header["draws"]
        self.diverged: set[Pair] = {(trial, draw) for trial, draw in self.header["diverged"]}

    def __iter__(self) -> Iterator[Pair]:
        return ((trial, draw) for trial in range(self.trials) for draw in range(self.draws))

    def __getitem__(self, pair: Pair) -> Arrays:
        prefix = "trial{}/draw{}/".format(*pair)
        return {name: self._file.get_tensor(prefix + name) for name in self.header["arrays"]}


def by_epoch(arrays: Arrays) -> list[Arrays]:
    """The network after each epoch, if its history was kept."""
    kept = {n.removeprefix(HISTORY): a for n, a in arrays.items() if n.startswith(HISTORY)}
    return [dict(zip(kept, epoch, strict=True)) for epoch in zip(*kept.values(), strict=True)]
