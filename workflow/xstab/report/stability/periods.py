"""A rolling chain through time: its tables, and what they say."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from xstab.errors import counted
from xstab.metrics.intervals import Estimate, estimate
from xstab.metrics.words import capital, metric_name, with_interval
from xstab.report.stability.results import Cell, StudyResults, distinct
from xstab.report.stability.tables import STATISTICS, bounded, statistics

NAMES = ["model", "shift", "update", "explainer"]
LINK = ["period", "trained_on", "judged_on", "trained_rows", "judged_rows", "against"]


@dataclass(frozen=True)
class Timeline:
    """One model under one rolling shift."""

    model: str
    shift: str
    cells: list[Cell]  # the shift's, and those of its controls

    @property
    def links(self) -> list[dict[str, Any]]:
        return list({cell.link["number"]: cell.link for cell in self.cells if cell.link}.values())

    @property
    def updates(self) -> list[str]:
        """The updates that change the model. If none does, the one that keeps it."""
        shifted = [cell for cell in self.cells if not cell.control]
        changing = distinct(cell.update for cell in shifted if not cell.kept)
        return changing or [str(shifted[0].update)]

    def along(
        self, update: str | None, explainer: str | None, against: str, control: str | None = None
    ) -> list[Cell]:
        """A cell for each link, or none if that was not measured."""
        wanted = (update, explainer, control)
        cells = [c for c in self.cells if (c.update, c.explainer, c.control) == wanted]
        return [cell for cell in cells if cell.link and cell.link["against"] == against]


def timelines(study: StudyResults) -> Iterator[Timeline]:
    for model, shift in distinct((c.model, c.shift) for c in study.links if not c.control):
        cells = [cell for cell in study.links if (cell.model, cell.context) == (model, shift)]
        yield Timeline(model, shift, cells)


def by_period(study: StudyResults) -> pd.DataFrame:
    """A row for each quantity of each link."""
    rows = [
        {name: getattr(cell, name) for name in NAMES}
        | {name: cell.link[name] for name in LINK}
        | quantity._asdict()
        | statistics(bounded(quantity.metric, margins))
        for cell in study.links
        for quantity, margins in cell.scores.items()
        if cell.link
    ]
    frame = pd.DataFrame(rows, columns=[*NAMES, *LINK, "metric", "k", "feature", *STATISTICS])
    return frame.astype(dict.fromkeys([*NAMES, "feature"], "str") | {"k": "Int64"})


def period_tables(study: StudyResults) -> Iterator[tuple[str, pd.DataFrame]]:
    """For the study's first model, a row for each update and period."""
    explainer, quantity = study.leading
    for line in (line for line in timelines(study) if line.model == study.links[0].model):
        rows = []
        for update in line.updates:
            sides = [line.along(update, explainer, against) for against in ("previous", "first")]
            for link, models, *cells in zip(
                line.links, line.along(update, None, "first"), *sides, strict=False
            ):
                previous, first = (estimate(cell.scores[quantity]).mean for cell in cells)
                qualities = models[study.quality], models[f"base_{study.quality}"]
                both = (f"{estimate(quality).mean:.3f}" for quality in qualities)
                rows.append([update, link["period"], link["judged_on"], previous, first, *both])
        title = (
            f"{capital(study.ranking_in_words)} of {line.model} through time ({line.shift}), "
            "against the previous model and the first, which was trained on "
            f"{line.links[0]['first']}. Each update adds one period, and is judged on the next."
        )
        columns = ["update", "adds", "judged on", "previous", "first", study.quality_name]
        columns.append(f"first's {study.quality_name}")
        if rows:
            yield title, pd.DataFrame(rows, columns=columns)


def through_time(study: StudyResults) -> Iterator[str]:
    """How far the first model's first update ends from where it began, and what moved most."""
    explainer, quantity = study.leading
    for line in (line for line in timelines(study) if line.model == study.links[0].model):
        update, links = line.updates[0], line.links
        ends = line.along(update, explainer, "first")[-1:]
        if not ends or ends[0].kept:
            continue
        last = bounded(quantity.metric, ends[0].scores[quantity])
        text = (
            f"After {counted(len(links), 'update')} with {update}, up to "
            f"{links[-1]['period'].rpartition(' to ')[2]}, the "
            f"{metric_name(quantity.metric, quantity.k)} between "
            f"{line.model} and its first version is {with_interval(last)}."
        )
        cells = line.along(update, study.ranking[2], "previous")
        steps = [
            (change, feature, link["period"])
            for link, cell in zip(links, cells, strict=False)
            for feature, change in share_changes(cell).items()
        ]
        for word, sign in (("rise", 1), ("fall", -1)):
            if found := [step for step in steps if step[0].sign == sign]:
                change, feature, period = max(found, key=lambda step: abs(step[0].mean))
                text += (
                    f" The largest {word} in a feature's share of the attribution is that of "
                    f"{feature}, by {100 * abs(change.mean):.1f} points with {period}."
                )
        yield text


def share_changes(cell: Cell) -> dict[str, Estimate]:
    found = cell.scores.items()
    return {str(q.feature): estimate(each) for q, each in found if q.metric == "share_change"}
