"""torch modules, `torch.export` programs and skorch's estimators. Only they import torch."""

from pathlib import Path
from typing import Any

import numpy as np

from xstab.data.rows import library_of
from xstab.libraries.library import FileFormat, Library, is_a
from xstab.model.model import Model

ARCHIVE = {"archive_format", "serialized_exported_program.json"}  # a member, by torch's version
EARLY_STOPPING = ("skorch.callbacks", "EarlyStopping")


def _read(model: Any) -> Model:
    from xstab.libraries.torch.modules import read

    return read(model)


def _load(path: Path) -> Any:
    import torch

    with path.open("rb") as file:
        return torch.export.load(file)


def _save(model: Any, path: Path, columns: int) -> None:
    from xstab.libraries.torch.programs import export

    export(model, columns, path)


def _call(program: Any, rows: np.ndarray, missing: float | None) -> Any:
    from xstab.libraries.torch.programs import outputs_of

    return outputs_of(program.module(), rows)


def _train_on(model: Any, rows: Any, labels: np.ndarray, epochs: int, rate: float | None) -> Any:
    """skorch's `partial_fit` would run for all its `max_epochs`, unless it stopped early."""
    model.callbacks_ = [each for each in model.callbacks_ if not is_a(each[1], *EARLY_STOPPING)]
    return model.partial_fit(rows, labels, epochs=epochs)


LIBRARY = Library(
    recognises=lambda model: "torch" in library_of(model),
    read=_read,
    file=FileFormat(
        name="torch.export",
        holds=lambda _, members: bool(members & ARCHIVE),
        load=_load,
        runs_code=True,
        suffix=".pt2",
        save=_save,
        opened=("torch.export.load({file})", _load),
    ),
    calls={"module()(rows)": _call},
    can_be_pickled=False,
    flavour="pytorch",
)
SKORCH = Library(
    recognises=lambda model: "skorch" in library_of(model), read=_read, train_on=_train_on
)
