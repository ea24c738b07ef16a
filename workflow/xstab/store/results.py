"""Finding stored results by the user's names."""

from pathlib import Path
from typing import Any

import pandas as pd

from xstab.errors import XstabError, listing, suggest
from xstab.store.manifest import read_manifest
from xstab.store.tables import open_table, read_frame


def cells_with(key: str, manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """The manifest's cells that have files under `key`, each with its `period`.

    A rolling update has a cell against the previous model and one against the first. Both have
    the same updated models, so the second is left out.
    """
    return [
        cell | {"period": link.get("period")}
        for cell in manifest["cells"]
        if key in cell and (link := cell.get("link", {})).get("against") != "first"
    ]


def load_attributions(
    results: str | Path,
    study: str,
    *,
    model: str | None = None,
    explainer: str | None = None,
    shift: str | None = None,
    magnitude: float | None = None,
    update: str | None = None,
    period: str | None = None,
    base: bool | None = None,
) -> pd.DataFrame:
    """The attributions of a study, with the columns `_trial`, `_draw`, `_row` and the features.

    Names are those of `summary.csv`; leave out any that has only one value. Naming a shift,
    magnitude or update gives the updated models' attributions, and naming none gives the base
    models'. `base=True` gives the base models' for the shift that is named. In a rolling shift,
    `period` names the link, and its base models are the ones before it.

        old = xstab.load_attributions("results", "noise", model="relu", explainer="lime")
        new = xstab.load_attributions(
            "results", "noise", model="relu", explainer="lime", shift="gaussian", magnitude=0.1
        )
        xstab.agreement(old, new, k=3).mean()
    """
    wanted = {
        "model": model,
        "explainer": explainer,
        "shift": shift,
        "magnitude": magnitude,
        "update": update,
        "period": period,
    }
    if base is None:
        base = shift is None and magnitude is None and update is None and period is None
    cells = cells_with("attributions", read_manifest(results, study))
    if shift is None:
        cells = [cell for cell in cells if not cell["control"]]
    for axis, name in wanted.items():
        if name is not None:
            known = dict.fromkeys(cell[axis] for cell in cells)
            cells = [cell for cell in cells if cell[axis] == name]
            if not cells:
                raise XstabError(f"Study '{study}' has no {axis} '{name}'. {suggest(name, known)}")

    side = "base" if base else "updated"
    for axis in wanted:
        if len({cell["attributions"][side] for cell in cells}) == 1:
            break
        if len(names := dict.fromkeys(cell[axis] for cell in cells)) > 1:
            raise XstabError(f"Study '{study}' has several: pass {axis}= one of {listing(names)}.")
    return read_frame(Path(results) / cells[0]["attributions"][side])[0]


def data_notes(results: Path, manifest: dict[str, Any]) -> list[str]:
    """What was done to a study's data, such as leaving rows out, with each note once."""
    headers = (open_table(results / name)[1] for name in manifest["data"])
    return list(dict.fromkeys(note for header in headers for note in header["notes"]))
