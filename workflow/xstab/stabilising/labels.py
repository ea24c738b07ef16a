"""What the labels can add to the challenger's scores, as a target for a fit."""

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from xstab.audit.gathering.matchup import Matchup
from xstab.data.outcome import Outcome
from xstab.libraries.xgboost.trees import OBJECTIVES
from xstab.model.splits import BEYOND

ROUNDS = 300
# Small trees that each see little, so that their errors are not the challenger's.
SETTINGS = {
    "max_depth": 3,
    "learning_rate": 0.04,
    "subsample": 0.5,
    "colsample_bynode": 0.3,
    "min_child_weight": 10,
    "nthread": 1,
}


def second_opinion(
    matchup: Matchup, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(rows,) log-odds or numbers, whose mean with the challenger's has less noise than either.

    `labels` are those of the first rows, and NaN where unknown.
    """
    import xgboost

    taken, known = matchup.new.columns.positions, np.flatnonzero(~np.isnan(labels))
    kinds = ["c" if at in matchup.codec.levels else "q" for at in taken.tolist()]
    table = xgboost.DMatrix(
        rows[:, taken].clip(-BEYOND, BEYOND),
        feature_types=kinds,
        enable_categorical=True,
        nthread=1,
    )
    unit = (labels[known].std() or 1.0) if matchup.outcome.is_number else 1.0
    labelled = table.slice(known)
    labelled.set_label(labels[known] / unit)
    labelled.set_weight(weights[known])
    own = {"objective": OBJECTIVES[matchup.outcome.task], "seed": matchup.options.seed % 2**31}
    return unit * xgboost.train(SETTINGS | own, labelled, ROUNDS).predict(table, output_margin=True)


def surprises(outcome: Outcome, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows,) each label less what the scores foretell once they are calibrated, and 0 for none.

    Labels then teach a model what it ranks wrongly, and leave its scale alone. A model that was
    trained with class weights is meant to be off.
    """
    known = ~np.isnan(labels)
    if not are_mixed(labels):
        return np.zeros(len(labels))
    if outcome.is_number:
        expected = LinearRegression().fit(scores[known, None], labels[known]).predict
        return np.nan_to_num(labels - expected(scores[:, None]))
    expected = LogisticRegression().fit(scores[known, None], labels[known]).predict_proba
    return np.nan_to_num(labels - expected(scores[:, None])[:, 1])


def are_mixed(labels: np.ndarray) -> bool:
    return len(np.unique(labels[~np.isnan(labels)])) > 1
