"""A stack of fitted models in one safetensors file, under `trial<t>/draw<d>/<array>`."""

import zlib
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
    checksums = {"{}/{}".format(*pair): _checksum(arrays) for pair, arrays in models.items()}
    with atomic(path) as temporary:
        metadata = {headers.KEY: headers.encode({**header, "arrays": names, "crc32": checksums})}
        temporary.write_bytes(save(tensors, metadata=metadata))


class StoredModels:
    """Reads one model at a time."""

    def __init__(self, path: str | Path) -> None:
        self._path = path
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
        arrays = {name: self._file.get_tensor(prefix + name) for name in self.header["arrays"]}
        written = self.header.get("crc32", {}).get("{}/{}".format(*pair))  # older files have none
        with headers.naming(self._path):
            if written not in (None, _checksum(arrays)):
                raise ValueError("its weights are not those that were written")
        return arrays


def _checksum(arrays: Arrays) -> int:
    """To notice damage, since safetensors itself notices only a wrong length."""
    value = 0
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].tobytes(), value)
    return value


def by_epoch(arrays: Arrays) -> list[Arrays]:
    """The network after each epoch, if its history was kept."""
    kept = {n.removeprefix(HISTORY): a for n, a in arrays.items() if n.startswith(HISTORY)}
    return [dict(zip(kept, epoch, strict=True)) for epoch in zip(*kept.values(), strict=True)]
