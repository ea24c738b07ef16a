"""A mistake gets a message that names its cause."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from lending import NUMBERS, applications, in_pipeline, lightgbm, network, xgboost
from sklearn.linear_model import LinearRegression, LogisticRegression
from torch import nn

import xstab

TABLE, LABELS = applications(90, 0)
ROWS = TABLE[NUMBERS]
GOOD = LogisticRegression().fit(ROWS, LABELS)


def refusal(new=GOOD, rows=ROWS, **options):
    with pytest.raises(xstab.XstabError) as caught:
        xstab.compare(GOOD, new, rows, **{"adverse": 1} | options)
    return str(caught.value)


def random_scores(rows, rng=np.random.default_rng(0)):  # noqa: B008
    return rng.random(len(rows))


MODELS = {
    "regressor, so `adverse` must be high or low": [
        lambda: LinearRegression().fit(ROWS, LABELS),
        lambda: xgb.XGBRegressor(n_estimators=1).fit(ROWS, LABELS),
        lambda: xgb.XGBRegressor(n_estimators=1).fit(ROWS, LABELS).get_booster(),
        lambda: lgb.LGBMRegressor(n_estimators=1, verbose=-1).fit(ROWS, LABELS).booster_,
    ],
    "2 numbers for each row": [lambda: LinearRegression().fit(ROWS, ROWS.iloc[:, :2])],
    "not fitted": [
        LogisticRegression,
        lambda: in_pipeline(LogisticRegression()),
        xgboost,
        lightgbm,
        xgb.Booster,
    ],
    "NaN or infinite scores for 1 of 90 rows": [
        lambda: lambda rows: np.where(rows["income"] == ROWS["income"].max(), np.nan, 0.3)
    ],
    "is a class": [lambda: LogisticRegression],
    "use the command `xstab compare`": [lambda: "new.joblib"],
    "where numbers were expected": [lambda: lambda rows: ["bad"] * len(rows)],
    "not probabilities": [lambda: GOOD.decision_function.__call__],
    "different scores from call to call": [lambda: random_scores],
    "KeyError: 'age'": [lambda: lambda rows: rows["age"]],
    "takes 2 columns and does not record their names": [
        lambda: LogisticRegression().fit(ROWS.to_numpy()[:, :2], LABELS)
    ],
}


@pytest.mark.parametrize(
    ("words", "make"), [(w, m) for w, makers in MODELS.items() for m in makers]
)
def test_an_unsuitable_model_is_named_with_the_cause(words, make):
    message = refusal(make())
    assert message.startswith("New model: ")
    assert words in message


def test_a_missing_column_is_named_with_the_nearest_one():
    message = refusal(rows=ROWS.rename(columns={"income": "Incomes"}))
    assert "Old model: It needs columns that are missing from the rows: 'income'" in message
    assert "Did you mean 'Incomes'?" in message


def test_gaps_that_a_model_cannot_take_are_traced_to_their_column():
    rows = ROWS.assign(income=ROWS["income"].mask(ROWS.index % 3 == 0))
    assert "These columns have gaps: 'income'" in refusal(rows=rows)
    module = network(nn.Linear(6, 2))
    with pytest.raises(xstab.XstabError, match=r"NaN .* These columns have gaps: 'income'"):
        xstab.compare(module, module, rows, adverse=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"adverse": None}, "Say which class is adverse"),
        ({"adverse": "bad"}, "no class 'bad' to call adverse: the classes are '0', '1'"),
        ({"adverse": "high"}, "give the threshold"),
        ({"threshold": 30}, "from 0 to 1, but it is 30"),
        ({"threshold": 0}, "No row is approved by both models"),
        ({"id": "Late"}, "no column 'Late' to use as the id. Did you mean 'late'?"),
        ({"group": "sex"}, "no column 'sex' to use as a group"),
        ({"reference": ROWS[["late"]]}, "Reference group: These columns are missing"),
        ({"explainer": "saliency"}, "saliency needs two torch modules"),
        ({"explainer": "shap"}, "The explainer cannot be 'shap'"),
        ({"k": 0}, "`k` must be a whole number from 1 up"),
        ({"fail_under": {"same_reason": 1}}, "Did you mean 'same_reasons'?"),
        ({"fail_under": {"sa": 80}}, "must be from 0 to 1, but is 80"),
        ({"fail_under": {"l2": 1}}, "l2 is a distance"),
        ({"rows": None}, "need rows"),
        ({"rows": ROWS[:0]}, "The table is empty"),
        ({"rows": ROWS.to_numpy()}, "pass the rows as a DataFrame"),
        ({"rows": ROWS.assign(late=np.inf)}, "Column 'late' is infinite in row 0"),
    ],
)
def test_a_bad_option_is_explained(options, words):
    assert words in refusal(**options)
