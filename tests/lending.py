"""Made-up loan applications, small models, and independent answers to check the audit against."""

from itertools import product
from math import factorial

import numpy as np
import pandas as pd
import torch
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

NUMBERS = ["income", "debt ratio", "late"]
FEATURES = [*NUMBERS, "home"]
ACTIONS = {
    "income": {"direction": "up", "by_at_most": "50%", "step": 0.25},
    "debt ratio": {"direction": "down", "min": 0.1},
    "late": {"direction": "down"},
}


def applications(count, seed, *, gaps=False):
    """Rows of `FEATURES`, and 1 for each that defaults."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "income": rng.normal(5, 1.5, count).round(2),
            "debt ratio": rng.random(count).round(2),
            "late": rng.poisson(1, count),
            "home": rng.choice(["own", "rent", "family"], count),
        }
    )
    risk = 3 * rows["debt ratio"] + rows["late"] - 0.6 * rows["income"] + (rows["home"] == "rent")
    if gaps:
        for name in ("income", "home"):
            rows[name] = rows[name].mask(rng.random(count) < 0.1)
    return rows, (risk + rng.logistic(size=count) > 0).astype(int).to_numpy()


def in_pipeline(classifier, **options):
    """Takes raw columns, with text and gaps."""
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), ["home"]),
        **options,
    )
    return make_pipeline(columns, classifier)


def shapley_by_definition(score, rows, background):
    """Interventional Shapley values from every coalition, in the columns' order by name."""
    names = sorted(rows.columns)
    ours = rows.iloc[np.repeat(np.arange(len(rows)), len(background))].reset_index(drop=True)
    theirs = background.iloc[np.tile(np.arange(len(background)), len(rows))].reset_index(drop=True)
    masks = list(product([False, True], repeat=len(names)))
    mixed = pd.concat(
        [theirs.assign(**{n: ours[n] for n, on in zip(names, m, strict=True) if on}) for m in masks]
    )
    scores = np.asarray(score(mixed.reset_index(drop=True)), dtype=float)
    worth = dict(zip(masks, scores.reshape(len(masks), len(rows), -1).mean(axis=2), strict=True))
    values = np.zeros((len(rows), len(names)))
    for mask, i in product(masks, range(len(names))):
        if not mask[i]:
            weight = factorial(sum(mask)) * factorial(len(names) - sum(mask) - 1)
            gain = worth[(*mask[:i], True, *mask[i + 1 :])] - worth[mask]
            values[:, i] += weight / factorial(len(names)) * gain
    return values


def linear(intercept=0.0, **weights):
    """A logistic regression with these weights, fitted on columns of these names."""
    model = LogisticRegression()
    model.coef_, model.intercept_ = np.array([[*weights.values()]], float), np.array([intercept])
    model.classes_, model.n_features_in_ = np.array([0, 1]), len(weights)
    model.feature_names_in_ = np.array([*weights], dtype=object)
    return model


def xgboost(**settings):
    return XGBClassifier(**{"n_estimators": 8, "max_depth": 3, "n_jobs": 1} | settings)


def lightgbm(**settings):
    small = {"n_estimators": 8, "num_leaves": 6, "min_data_per_group": 5, "n_jobs": 1}
    return LGBMClassifier(verbose=-1, **small | settings)


def network(*last, seed=0):
    """A torch module of `NUMBERS`, up to 6 hidden units, and then the `last` layers."""
    model = torch.nn.Sequential(torch.nn.Linear(3, 6), torch.nn.Tanh(), *last)
    generator = torch.Generator().manual_seed(seed)
    for weights in model.parameters():
        weights.data.normal_(0, 0.4, generator=generator)
    return model


def reasons(result, side):
    """Each row's reasons, as a list."""
    return [[*line.dropna()] for _, line in result.rows.filter(like=f"{side}_reason_").iterrows()]


def hand_worked():
    """Two linear models, and five rows. Against zeros, a feature gives weight x value.

    row   old: a   b   c   sum - 1        new: a   b   c   sum - 1
    p          6   1  -1   5 declined          3   2  -1   3 declined
    q          2   1   1   3 declined          1   2   1   3 declined
    r         -2   4   0   1 declined         -1   8   0   6 declined
    s          4  -1  -1   1 declined          2  -2  -1  -2 approved
    t         -2   0  -5  -8 approved         -1   0  -5  -7 approved
    """
    rows = pd.DataFrame(
        {"a": [3.0, 1, -1, 2, -1], "b": [1.0, 1, 4, -1, 0], "c": [1.0, -1, 0, 1, 5]}, [*"pqrst"]
    )
    return linear(-1, a=2, b=1, c=-1), linear(-1, a=1, b=2, c=-1), rows


def catboost(**settings):
    from catboost import CatBoostClassifier

    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return CatBoostClassifier(**{"iterations": 8, "depth": 3} | quiet | settings)


class Ending(torch.nn.Module):
    """Ways to end a network in probabilities, other than a plain sigmoid or softmax."""

    def __init__(self, way):
        super().__init__()
        self.way = way

    def forward(self, x):
        p = x.sigmoid()
        return {
            "both": torch.cat([1 - p, p], dim=1),
            "normalised": x.exp() / x.exp().sum(1, keepdim=True),
            "mean": p.mean(1),
            "clamped": p.clamp(0.01, 0.99),
        }[self.way]


def before_and_after(make, form=lambda rows: rows[NUMBERS], count=1200, gaps=False):
    """A model of a few old rows, one of many more, and fresh rows with their outcome as `bad`."""
    sizes = (120, 2500, count)
    *training, (rows, labels) = (applications(n, seed, gaps=gaps) for seed, n in enumerate(sizes))
    old, new = (make().fit(form(table), known) for table, known in training)
    return old, new, form(rows).assign(bad=labels)


GRADES = ["good", "fair", "poor", "bad"]


def graded(count, seed):
    """Rows of `FEATURES`, each one's grade among `GRADES`, and its loss, which is above zero."""
    rows = applications(count, seed)[0]
    risk = 3 * rows["debt ratio"] + rows["late"] - 0.6 * rows["income"] + (rows["home"] == "rent")
    risk = (risk + 0.4 * np.random.default_rng([seed, 1]).logistic(size=count)).to_numpy()
    return rows, np.array(GRADES)[np.digitize(risk, [-1.2, 0, 1.2])], 1000 * np.exp(risk / 4)


def overshot(advice, rows, count=40, plan=1):
    """Each plan's row at its targets, at its limits, and at random points between."""
    rng, lines = np.random.default_rng(0), advice.plans[advice.plans["plan"] == plan]
    ids = lines["id"].unique()
    points = rows.loc[np.repeat(ids, count)].copy()
    for name, own in lines.groupby("feature"):
        at, own = points.index.isin(own["id"]), own.loc[own.index.repeat(count)]
        values = own["target"].to_numpy()
        if own["limit"].notna().all():
            shares = rng.random((len(own) // count, count)) ** 2
            shares[:, :2] = 0, 1
            values = values.astype(float) * (1 - shares.ravel()) + own["limit"] * shares.ravel()
        if name == "late":
            values = values.astype(float).round().astype(int)
        points.loc[at, name] = np.asarray(values)
    return points.reset_index(drop=True)
