"""`xstab.load_model`: any model of a finished study, by the user's names."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from xstab.data.outcome import Outcome
from xstab.errors import XstabError, suggest
from xstab.report.stability.candidates import name_for_keeping
from xstab.report.stability.recommendation import recommend
from xstab.report.stability.results import StudyResults, load_study
from xstab.saved import StudyModel
from xstab.store.manifest import read_manifest
from xstab.store.results import cells_with
from xstab.store.tables import open_table
from xstab.store.weights import StoredModels


def load_model(
    results: str | PathLike[str],
    study: str,
    *,
    model: str | None = None,
    update: str | None = None,
    trial: int = 0,
    shift: str | None = None,
    magnitude: float | None = None,
    period: str | None = None,
    draw: int = 0,
    base: bool = False,
) -> StudyModel:
    """One model of a study, as an estimator that takes the table's raw columns.

    Names are those of `summary.csv`. By default it is the recommended model and update, after the
    first natural shift (or else the first shift), and in a rolling chain the last `period`.
    `base=True` gives the model that this one was made from.

    A model of your own can run code when it is loaded, so load only results that you trust.

        new = xstab.load_model("results", "loans")
        old = xstab.load_model("results", "loans", base=True)
        xstab.compare(old, new, applicants, adverse="default")
    """
    folder = Path(results)
    manifest = read_manifest(folder, study)
    if "surrogates" in manifest:
        raise XstabError(f"'{study}' is a study of surrogates, which has no model to load.")
    if "table" not in manifest:
        raise XstabError(f"An earlier xstab wrote the study '{study}'. Run it again, then retry.")
    found = load_study(folder, manifest)
    model, update = _chosen(found, model, update)
    cells = [cell for cell in cells_with("weights", manifest) if not cell["control"]]
    cells = _among(cells, study, "model", model)
    alone = update == name_for_keeping(found) and all(c["update"] != update for c in cells)
    cells = cells if alone else _among(cells, study, "update", update)
    cells.sort(key=lambda cell: cell["null"] != "resample")
    period = None if alone else period  # a model that is left alone is the same in each
    for axis, name in (("shift", shift), ("magnitude", magnitude), ("period", period)):
        cells = cells if name is None else _among(cells, study, axis, name)
    alike = [c for c in cells if all(c[key] == cells[0][key] for key in ("shift", "update"))]
    cell = alike[-1] if alike[0]["period"] and not alone else alike[0]

    side = "base" if base or alone or cell["settings"]["update"]["kind"] == "keep" else "updated"
    stored = StoredModels(folder / cell["weights"][side])
    for name, number, count in (("trial", trial, stored.trials), ("draw", draw, stored.draws)):
        if not isinstance(number, int | np.integer) or not 0 <= number < count:
            raise XstabError(f"There is no {name} {number!r}. They run from 0 to {count - 1}.")
    if (trial, draw) in stored.diverged:
        raise XstabError(f"Trial {trial} of {model} diverged. Choose another trial.")

    data = open_table(folder / cell["loading"]["data"])[1]
    encoding, outcome = data["encoding"], Outcome.of(data)
    names = open_table(folder / manifest["table"])[1]["label"].get("names")
    codes = manifest["missing"]
    return StudyModel(
        about=f"{model} of the study {study}, trial {trial}, {_history(cell, side, alone)}",
        classes_=np.array([] if outcome.is_number else names or [0, 1]),
        arrays=stored[trial, draw],
        load=cell["loading"][side],
        settings=stored.header["model"],
        encoding=encoding,
        outcome=outcome,
        missing=codes if isinstance(codes, dict) else {e["name"]: codes or [] for e in encoding},
    )


def _chosen(study: StudyResults, model: str | None, update: str | None) -> tuple[str, str]:
    if model is not None and update is not None:
        return model, update
    if (chosen := recommend(study).chosen) is None:
        raise XstabError(f"The study '{study.name}' recommends no model. Name a model and update.")
    return model or chosen.model, update or chosen.update


def _among(cells: list[dict], study: str, axis: str, name: Any) -> list[dict]:
    if not (found := [cell for cell in cells if cell[axis] == name]):
        known = [each for each in dict.fromkeys(c[axis] for c in cells) if each is not None]
        hint = suggest(name, known) if known else "Leave it out."
        raise XstabError(f"Study '{study}' has no {axis} '{name}' for this model. {hint}")
    return found


def _history(cell: dict[str, Any], side: str, alone: bool) -> str:
    link, update = cell.get("link"), cell["update"]
    if link and side == "updated":
        return f"updated with {update} up to {link['period']}"
    if link and (alone or link["number"] == 1 or cell["settings"]["update"]["kind"] == "keep"):
        return f"trained on {link['first']}"
    if link:
        return f"updated with {update} up to {link['after']}"
    shift = cell["shift"] + ("" if cell["magnitude"] is None else f" {cell['magnitude']:g}")
    return f"before the shift {shift}" if side == "base" else f"updated with {update} after {shift}"
