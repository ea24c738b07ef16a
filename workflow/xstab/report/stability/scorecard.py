"""Each number in the tables of Meyer et al., beside the one that this run measured."""

import math
from typing import Any

import pandas as pd

from xstab.config.bundle import RESOURCES
from xstab.metrics.table import METRICS
from xstab.report.stability.results import StudyResults
from xstab.report.stability.tables import bounded

# Where the authors' code and the paper's text differ, the code made the published numbers.
READINGS = {"code": "", "text": "text_"}
MEASURED = ["measured", "ci_low", "ci_high", "difference", "pairs", "source"]
CLOSE = 0.06  # to a published score
DISTANCES = [name for name, each in METRICS.items() if each.is_distance]


def scorecard(studies: list[StudyResults]) -> pd.DataFrame | None:
    """A row for each published number, or None if no study has a `published` key."""
    claiming = [study for study in studies if study.settings["published"]]
    if not claiming:
        return None
    published = pd.read_csv(RESOURCES / "published.csv", dtype={"k": "Int64"})
    published = published.rename(columns={"value": "published"})
    rows = published.astype(object).where(published.notna(), None).to_dict("records")
    readings = [
        pd.DataFrame([_measure(row, claiming, reading) for row in rows], columns=MEASURED)
        .astype({"pairs": "Int64"})
        .add_prefix(prefix)
        for reading, prefix in READINGS.items()
    ]
    return pd.concat([published, *readings], axis="columns")


def _measure(row: dict[Any, Any], studies: list[StudyResults], reading: str) -> dict[str, Any]:
    for study in studies:
        asked = study.settings["published"]
        names = asked[reading]
        if names is None or row["table"] not in asked["tables"]:
            continue
        if explainer := row["explainer"]:  # the study may name its own for a metric or explainer
            explainer = names.get(row["metric"], names.get(explainer, explainer))
        labels = {"model": row["model"], "update": row["update"], "explainer": explainer}
        for cell in study.where(**labels, control=None):
            margins = cell.get(row["metric"], row["k"])
            if margins and study.settings["dataset"] == row["dataset"]:
                result = bounded(row["metric"], margins)
                source = " / ".join(filter(None, [study.name, cell.change, cell.explainer]))
                gap = result.mean - row["published"]
                values = (result.mean, result.ci_low, result.ci_high, gap, result.pairs, source)
                return dict(zip(MEASURED, values, strict=True))
    return {"measured": math.nan}


def reproduction(scorecard: pd.DataFrame) -> dict[str, Any]:
    """The scorecard's sentence, and its rows by table."""
    measured = scorecard.dropna(subset="measured")
    scores = measured[~measured["metric"].isin(DISTANCES)]
    is_close = scores["difference"].abs() <= CLOSE
    close = is_close.groupby(scores["explainer"].fillna("accuracy"), sort=False)
    counts = ", ".join(f"{name} {int(group.sum())} of {len(group)}" for name, group in close)
    sentence = (
        f"This run measured {len(measured)} of the {len(scorecard)} numbers in the tables of Meyer "
        f"et al. Scores within {CLOSE} of the published ones: {counts or 'none'}."
    )
    names = ["dataset", "model", "explainer", "metric", "k"]
    values = ["published", "measured", "ci_low", "ci_high", "difference", "text_measured"]
    shown = scorecard[[*names, *values]].rename(columns={"text_measured": "by the text"})
    return {"sentence": sentence, "tables": dict(list(shown.groupby(scorecard["table"])))}
