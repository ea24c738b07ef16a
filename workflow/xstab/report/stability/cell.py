"""A cell of a study's grid with its scores, and the mean over time of a rolling chain's cells."""

from dataclasses import dataclass, replace
from typing import Any

from xstab.metrics.intervals import pooled
from xstab.store.scores import Margins, Quantity

SIDES = ("previous", "first")  # what a link of a chain is compared against


@dataclass(frozen=True, eq=False)
class Cell:
    """The scores of one model, shift, update and explainer.

    A cell with no explainer holds the scores of the models themselves, such as their AUC.
    """

    model: str
    shift: str
    magnitude: float | None
    update: str | None
    explainer: str | None
    target: str | None
    context: str  # cells of one context share their base models and held-out rows
    control: str | None  # set where the cell is a control, and so has no real shift
    null: str | None  # the control that this cell's shift is judged against
    varied: str | None  # the setting that a sensitivity analysis changed in the model
    settings: dict[str, Any]
    files: tuple[str, ...]
    scores: dict[Quantity, Margins]
    diverged: dict[str, list]  # (trial, draw) of the "base" and the "updated" models
    link: dict[str, Any] | None = None  # its place in a rolling chain, and what it is `against`

    @property
    def change(self) -> str:
        """The shift with its size, or the control."""
        return self.shift if self.magnitude is None else f"{self.shift} {self.magnitude:g}"

    @property
    def natural(self) -> bool:
        """True under a shift that is in the data, where an update has something to learn."""
        return self.null == "resample"

    @property
    def kept(self) -> bool:
        return self.update is not None and self.settings["update"]["kind"] == "keep"

    def get(self, metric: str, k: int | None = None) -> Margins | None:
        return self.scores.get(Quantity(metric, k))

    def __getitem__(self, key: str | tuple[str, int]) -> Margins:
        return self.scores[Quantity(key) if isinstance(key, str) else Quantity(*key)]


def over_time(cells: list[Cell], units: str) -> list[Cell]:
    """The cells, with those of a rolling chain's periods (its links) averaged into one.

    Agreement is with the previous model. The base model's quality is the first model's, so that a
    gain is measured against never updating.
    """
    chains: dict[Any, list[Cell]] = {}
    for cell in cells:
        names = (cell.model, cell.shift, cell.update, cell.explainer)
        chains.setdefault(names if cell.link else cell, []).append(cell)

    def mean(chain: list[Cell]) -> Cell:
        sides = {s: [c for c in chain if c.link and c.link["against"] == s] for s in SIDES}
        scores = {}
        for quantity in (q for q in chain[0].scores if q.metric not in ("share", "share_change")):
            of_base = quantity.metric.startswith("base_") or quantity.metric.endswith("_gain")
            links = sides["first" if of_base and not chain[0].control else "previous"]
            parts = [link.scores[quantity] for link in links if quantity in link.scores]
            scores[quantity] = pooled(parts, related=units == "entities")
        diverged = {
            side: sorted({tuple(pair) for link in links for pair in link.diverged.get(side, ())})
            for side, links in (("base", chain[:1]), ("updated", chain))
        }
        files = tuple(file for link in chain for file in link.files)
        return replace(chain[0], scores=scores, diverged=diverged, files=files, link=None)

    return [mean(chain) if chain[0].link else chain[0] for chain in chains.values()]
