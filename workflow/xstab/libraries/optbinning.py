"""optbinning's `Scorecard`: a line in each column's weight of evidence, and a table of points."""

import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from xstab.libraries.library import Library, classifies, is_a, not_fitted
from xstab.model.columns import Cells, Interface, KnownLevels
from xstab.model.model import Model, Terms, outcome_for
from xstab.model.scorer import sigmoid

# It has no public way to tell what a gap or a special code counts as, or to change its table.
PRIVATE_PARTS = ("_metric_special", "_metric_missing", "_df_scorecard")
# Of the rows. `score` takes a level that it never saw for a gap, and the line does not.
MOSTLY = 0.95


def read(card: Any) -> Model:
    if getattr(card, "estimator_", None) is None:
        raise not_fitted("Scorecard")
    names = [str(name) for name in card.binning_process_.variable_names]

    def levels(columns: Cells) -> dict[int, KnownLevels]:
        bins = dict(enumerate(map(card.binning_process_.get_binned_variable, names)))
        return {
            at: KnownLevels([level for group in own.splits for level in group])
            for at, own in bins.items()
            if own.dtype == "categorical"
        }

    found = Model(
        title="optbinning Scorecard",
        outcome=outcome_for(()),
        predict=card.predict,
        terms=_terms(card) if all(hasattr(card, part) for part in PRIVATE_PARTS) else None,
        interface=Interface(names=names, count=len(names), levels=levels),
    )
    if not hasattr(card.estimator_, "classes_"):
        doubt = "predicts a number, so its scores and thresholds are that number, and not points."
        return replace(found, warnings=(doubt,) if card.scaling_method else ())
    outcome = classifies("Scorecard", card.estimator_.classes_)
    found = replace(found, outcome=outcome, predict=card.predict_proba)
    found = replace(found, margin=card.decision_function)
    return replace(found, in_points=partial(_in_points, card, found))


def _in_points(card: Any, odds: Model) -> Model:
    """Its second class is the one that more points speak for."""
    slope = _slope(card)
    sign, terms = int(np.sign(slope)), odds.terms
    outcome = outcome_for(odds.classes[::sign])

    def margin(rows: Any) -> np.ndarray:
        return sign * card.decision_function(rows)

    def write(weight: float, change: np.ndarray, bias: float) -> Any:
        assert terms
        return terms.write(weight, sign * change, sign * bias)

    line = replace(odds, outcome=outcome, predict=lambda rows: sigmoid(margin(rows)), margin=margin)
    if terms:
        own = {"coefficients": sign * terms.coefficients, "intercept": sign * terms.intercept}
        line = replace(line, terms=replace(terms, write=write, signs=sign * terms.signs, **own))

    def uncalibrated(rows: Any) -> Model | None:
        rounding = card.score(rows) - abs(slope) * margin(rows)
        most = card.estimator_.coef_.size if card.rounding else 1e-6
        return line if np.mean(np.abs(rounding - np.median(rounding)) <= most) >= MOSTLY else None

    return Model(
        title=f"{odds.title}, in points",
        outcome=outcome,
        predict=card.score,
        uncalibrated=uncalibrated,
        interface=odds.interface,
    )


def _terms(card: Any) -> Terms:
    """A coefficient keeps its sign, so that the bins keep their order."""
    process, line = card.binning_process_, np.ravel(card.estimator_.coef_)
    gaps = {"metric_special": card._metric_special, "metric_missing": card._metric_missing}

    def inputs(rows: Any) -> np.ndarray:
        return np.asarray(process.transform(rows[process.variable_names], **gaps), dtype=float).T

    intercept = float(np.sum(card.estimator_.intercept_))
    return Terms(inputs, line, intercept, card, partial(_refitted, card), signs=np.sign(line))


def _evidence(card: Any, table: pd.DataFrame) -> np.ndarray:
    """(bins,) what its coefficient multiplies. A column's last are special codes and a gap."""
    parts, process = [], card.binning_process_
    for name, bins in table.groupby("Variable", sort=False):
        values = bins["WoE" if "WoE" in bins else "Mean"].to_numpy(dtype=float, copy=True)
        own = (process.binning_transform_params or {}).get(name, {})
        codes = process.get_binned_variable(name).special_codes
        special = slice(-1 - (len(codes) if isinstance(codes, dict) else 1), -1)
        for place, key in ((special, "metric_special"), (slice(-1, None), "metric_missing")):
            if (given := own.get(key, getattr(card, f"_{key}"))) != "empirical":
                values[place] = given
        parts.append(values)
    return np.concatenate(parts)


def _slope(card: Any) -> float:
    """The points for one of log-odds."""
    sense = 1 if card.reverse_scorecard else -1
    if card.scaling_method is None:
        return 1.0
    if card.scaling_method == "pdo_odds":
        return sense * card.scaling_method_params["pdo"] / np.log(2)
    table = card.table("detailed").reset_index(drop=True)
    table = (
        table[["Points"]]
        .assign(odds=table["Coefficient"] * _evidence(card, table))
        .set_index(table["Variable"])
    )
    table -= table.groupby(level=0).transform("mean")
    return float(table["Points"] @ table["odds"] / (table["odds"] @ table["odds"]))


def _refitted(card: Any, weight: float, change: np.ndarray, bias: float) -> Any:
    """So many points mean the same odds as before, so a threshold in points carries over."""
    found, estimator = copy.deepcopy(card), card.estimator_
    line = weight * estimator.coef_ + change.reshape(estimator.coef_.shape)
    found.estimator_.coef_, found.estimator_.intercept_ = line, weight * estimator.intercept_ + bias
    table, slope = found._df_scorecard, _slope(card)
    column, evidence = pd.factorize(table["Variable"])[0], _evidence(card, table)

    rest = pd.Series(
        table["Points"].to_numpy() - slope * evidence * estimator.coef_.ravel()[column]
    )
    points = rest.groupby(column).transform("mean") + slope * evidence * line.ravel()[column]
    moved = float(np.sum(found.estimator_.intercept_ - estimator.intercept_))
    if card.scaling_method is not None:  # without one, the points leave the intercept out
        points += slope * moved / line.size
    if card.intercept_based:
        least = points.groupby(column).min()
        points, base = points - least.to_numpy()[column], card.intercept_ + least.sum()
        found.intercept_ = np.rint(base) if card.rounding else base
    if card.rounding:  # The errors of rounding may add up, and one column takes back their mean.
        error = np.rint(points) - points - (rest - rest.groupby(column).transform("mean"))
        points = np.rint(points) - (column == 0) * np.rint(error @ table["Count (%)"].to_numpy())
    table["Points"] = points.to_numpy()
    table["Coefficient"] = line.ravel()[column]
    return found


def points_table(card: Any) -> pd.DataFrame:
    """A row's points are the sum of its bins', and of any base."""
    table = card.table().assign(Bin=lambda own: own["Bin"].map(_in_words))
    base = pd.DataFrame([{"Variable": "(base)", "Bin": "", "Points": card.intercept_}])
    return pd.concat([base, table] if card.intercept_ else [table], ignore_index=True)


def _in_words(levels: Any) -> str:
    return levels if isinstance(levels, str) else ", ".join(map(str, levels))


LIBRARY = Library(
    recognises=lambda model: is_a(model, "optbinning", "Scorecard"),
    read=read,
    calls={"score(rows)": lambda card, rows, missing: card.score(rows)},
    points=points_table,
)
