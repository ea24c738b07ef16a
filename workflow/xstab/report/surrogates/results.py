"""A surrogate study's scores under the user's names, and the tables made of them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xstab.metrics.intervals import Estimate, average, combine, difference, estimate
from xstab.store.results import data_notes
from xstab.store.scores import Margins, read_surrogates

FIDELITY = {"source_fidelity": "Source", "shifted_fidelity": "Shifted", "drop": "Drop (%)"}
MATCH = {
    "coefficient_mismatch": "Coefficient mismatch",
    "rule_match": "Rule match",
    "feature_match": "Feature match",
    "spurious_features": "Spurious features",
}
BLACK_BOX = "(black box)"


class Name(NamedTuple):
    model: str
    method: str
    shift: str | None
    magnitude: float | None
    metric: str


class Shifted(NamedTuple):
    """A shift at one size. A natural shift has no size."""

    name: str
    magnitude: float | None

    def __str__(self) -> str:
        return self.name if self.magnitude is None else f"{self.name} {self.magnitude:g}"


@dataclass(frozen=True)
class SurrogateResults:
    name: str
    settings: dict[str, Any]
    credit: str
    scores: dict[Name, Margins]
    plain: dict[str, str]  # for each robust method, the same method without its robustness
    explanations: pd.DataFrame  # model, shift, method, trial, explanation
    notes: list[str]
    warnings: list[str]

    @property
    def source(self) -> str:
        simulated = self.settings["simulate"]
        return self.settings["dataset"] or f"Gaussian, correlation {simulated['correlation']:g}"

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(name.method for name in self.scores))

    @property
    def largest_shifts(self) -> list[Shifted]:
        """Each shift at its largest size, in the config's order."""
        by_size = sorted(self.scores, key=lambda name: abs(name.magnitude or 0))
        sizes = {name.shift: name.magnitude for name in by_size}
        names = dict.fromkeys(shift["name"] for shift in self.settings["shifts"])
        return [Shifted(name, sizes[name]) for name in names]

    def over_models(self, method: str, shift: Shifted, metric: str) -> Estimate:
        """The mean over the black boxes that the method imitates, trial by trial."""
        wanted = (method, *shift, metric)
        return estimate(average([each for name, each in self.scores.items() if name[1:] == wanted]))

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = [self._labels(name) | vars(estimate(each)) for name, each in self.scores.items()]
        return pd.DataFrame(rows).drop(columns="pairs").astype({"magnitude": float})

    def trials(self) -> pd.DataFrame:
        rows = [
            self._labels(name) | {"trial": trial, "value": value}
            for name, each in self.scores.items()
            for trial, value in enumerate(each.pairs[:, 0])
        ]
        return pd.DataFrame(rows).astype({"magnitude": float})

    def _labels(self, name: Name) -> dict[str, Any]:
        return {"study": self.name, "dataset": self.source, **name._asdict()}


def load_surrogates(results: Path, manifest: dict[str, Any]) -> SurrogateResults:
    """Read all the scores that a manifest names, and add each robust method's gains."""
    plain: dict[str, str] = {}
    scores, printed, warnings = {}, [], []
    for entry in manifest["surrogates"]:
        found, header = read_surrogates(results / entry["file"])
        model, methods = entry["model"], [method["name"] for method in entry["methods"]]
        plain |= {each["name"]: each["plain"] for each in entry["methods"] if each["plain"]}
        for key, margins in found.items():
            shift = {} if key.shift is None else entry["shifts"][key.shift]
            where = shift.get("name"), shift.get("magnitude")
            scores[Name(model, methods[key.method], *where, key.metric)] = margins
        shifts = ", ".join(dict.fromkeys(shift["name"] for shift in entry["shifts"]))
        printed += [
            (model, shifts, method, each["trial"], text)
            for each in header["printed"]
            for method, text in zip(
                [BLACK_BOX, *methods], [each["box"], *each["methods"]], strict=True
            )
            if text
        ]
        warnings += [
            f"Trial {each['trial']} of {model} is left out. {each['reason']}"
            for each in header["left_out"]
        ]

    for name, margins in list(scores.items()):
        if name.metric == "drop":
            sides = (scores[name._replace(metric=f"{s}_fidelity")] for s in ("source", "shifted"))
            scores[name] = _with_rows(margins, *sides)
        elif name.metric in FIDELITY and name.method in plain:
            gain = name._replace(metric=name.metric.replace("fidelity", "gain"))
            scores[gain] = difference(margins, scores[name._replace(method=plain[name.method])])

    texts = pd.DataFrame(printed, columns=["model", "shift", "method", "trial", "explanation"])
    about = manifest["study"], manifest["settings"], manifest["credit"]
    return SurrogateResults(*about, scores, plain, texts, data_notes(results, manifest), warnings)


def _with_rows(drop: Margins, source: Margins, shifted: Margins) -> Margins:
    """The drop, with each row's part in its variance by the delta method."""
    before, after = np.nanmean(source.pairs), np.nanmean(shifted.pairs)
    if before == 0:
        return drop
    slopes = [100 * after / before**2, -100 / before]
    return Margins(drop.pairs, combine([source, shifted], slopes).rows)
