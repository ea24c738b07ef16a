"""Plans as arrays, against brute force over every whole number."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from lending import catboost, lightgbm, xgboost
from scipy.special import expit, logit
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    SplineTransformer,
    StandardScaler,
)
from sklearn.tree import DecisionTreeClassifier

from xstab.advice.decider import Decider
from xstab.advice.plans import Planner, make_plans
from xstab.config.actions import Asked, read_actions
from xstab.data.codec import Codec
from xstab.data.encoding import encoded, fit_encoding, rescaled, standardised
from xstab.data.features import Features
from xstab.data.raw import codec_of
from xstab.fitting.task import Task
from xstab.fitting.xgboost import fit, load
from xstab.libraries.binding import bind_one
from xstab.libraries.recognise import read_model
from xstab.model.decisions import policy_for

HOMES = ["family", "own", "rent", "shared"]
ACTIONS = {
    "a": {"direction": "down", "min": -3, "step": 2},
    "b": {"direction": "up", "by_at_most": 5, "max": 9, "effort": 2},
    "c": {"direction": "either", "min": 0, "max": 5, "per": 8},
    "home": {"to": ["own", "family"]},
}
NUMBERS = ["a", "b", "c", "age"]


def table(count, seed):
    rng = np.random.default_rng(seed)
    ranges = {"a": (-3, 9), "b": (0, 10), "c": (0, 6), "age": (20, 60)}
    rows = pd.DataFrame({name: rng.integers(*ends, count) * 1.0 for name, ends in ranges.items()})
    rows["home"] = pd.Categorical(rng.choice(HOMES, count), HOMES)
    risk = 0.3 * rows.a - 0.3 * rows.b + np.sin(rows.a * rows.c / 4) + (rows.home == "rent")
    return rows, (risk + rng.logistic(size=count) > 0).astype(int).to_numpy()


def behind(step, last):
    columns = make_column_transformer((step, NUMBERS), (OneHotEncoder(), ["home"]))
    return make_pipeline(columns.set_params(sparse_threshold=0), last)


def deep(**settings):
    return xgboost(n_estimators=30, max_depth=4, **settings)


MODELS = {
    "xgboost": deep(enable_categorical=True),
    "lightgbm": lightgbm(n_estimators=30, num_leaves=12, learning_rate=0.3),
    "lightgbm zeros": lightgbm(n_estimators=30, learning_rate=0.3, zero_as_missing=True),
    "catboost": catboost(iterations=30, cat_features=["home"], one_hot_max_size=4),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=20, learning_rate=0.3),
    "forest": behind(StandardScaler(), ensemble.RandomForestClassifier(9, random_state=0)),
    "tree": behind("passthrough", DecisionTreeClassifier(min_samples_leaf=4, random_state=0)),
    "waves": behind(FunctionTransformer(np.cos), deep()),
    "bins": behind(KBinsDiscretizer(5, strategy="uniform"), deep()),
    "logistic": behind(StandardScaler(), LogisticRegression()),
    "splines": behind(SplineTransformer(6), LogisticRegression(C=100, max_iter=1000)),
}


def moves(row, rows):
    """For each feature, (target, effort, every value from there to the limit)."""

    def shift(name, value):
        now, then = (((rows[name] < v).mean() + (rows[name] <= v).mean()) / 2 for v in value)
        return abs(then - now)

    a, b, c, top = int(row.a), int(row.b), int(row.c), min(int(row.b) + 5, 9)
    return {
        "a": [(t, shift("a", (a, t)), range(-3, t + 1)) for t in range(-2, a, 2)],
        "b": [(t, 2 * shift("b", (b, t)), range(t, top + 1)) for t in range(b + 1, top + 1)],
        "c": [
            (t, abs(t - c) / 8, range(t, 6) if t > c else range(t + 1)) for t in {*range(6)} - {c}
        ],
        "home": [(t, 0.5, [t]) for t in ("own", "family") if t != row.home],
    }


def by_brute_force(risk, row, rows, threshold, changes, count):
    """The efforts of the cheapest plans, of which none has all the features of a cheaper one."""
    values = {"a": range(-3, 9), "b": range(10), "c": range(6), "home": HOMES}
    points = pd.DataFrame(product(*values.values()), columns=list(values)).assign(age=row.age)
    scores = risk(points[rows.columns].astype(rows.dtypes))
    approved = dict(zip(product(*values.values()), scores < threshold, strict=True))
    options, holding = moves(row, rows), []
    for size in range(1, changes + 1):
        for names in combinations(options, size):
            for plan in product(*(options[name] for name in names)):
                box = {n: [row[n]] for n in values} | {n: plan[i][2] for i, n in enumerate(names)}
                if all(approved[point] for point in product(*box.values())):
                    holding.append((round(sum(move[1] for move in plan), 10), set(names)))
    found = []
    for effort, names in sorted(holding, key=lambda plan: plan[0]):
        if not any(earlier <= names for _, earlier in found):
            found.append((effort, names))
    return [effort for effort, _ in found[:count]]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("changes", "margin", "count"), [(1, 0, 1), (3, 0, 3), (4, 1.2, 1)])
def test_plans_equal_brute_force(name, changes, margin, count):
    fitted, (rows, _) = MODELS[name], table(300, 1)
    if not getattr(fitted, "is_fitted", lambda: False)():
        fitted.fit(*table(600, 0))
    codec, (matrix,), model = bind_one(read_model(fitted), Codec.fit(rows), rows)
    asked = Asked(max_changes=changes, plans=count)
    planner = Planner(Decider.of(model, 1, 0.4), codec, read_actions(ACTIONS), matrix, None, asked)
    plans = planner.plans(matrix[:50], margin)
    assert planner.method == ("additive" if name in ("logistic", "splines") else "trees")
    assert plans.has_plan.any()
    assert plans.proven[plans.declined].all()

    def risk(rows):
        return fitted.predict_proba(rows)[:, 1]

    for at in np.flatnonzero(plans.declined):
        limit = expit(logit(0.4) - margin)
        wanted = by_brute_force(risk, rows.iloc[at], rows, limit, changes, count)
        found = plans.efforts[at].sum(axis=1)
        assert found[found > 0].tolist() == pytest.approx(wanted)


def test_a_studys_model_gets_plans_in_the_tables_own_units():
    rows, labels = table(600, 0)
    rows = rows.astype({"home": "str"})
    encoding = fit_encoding(rows)
    training = encoded(rows, encoding), labels
    features = Features.measure(tuple(rows), training[0], {4: len(HOMES) + 1})
    task = Task(rows=lambda draw: training, features=features, trials=1, draws=range(1), seed=0)
    ((_, arrays),) = fit(task, n_estimators=20, max_depth=4)
    own = load(arrays, features, model={})
    assert own.original is None

    def in_units(function):
        return lambda matrix: function(rescaled(matrix, encoding, standardised))

    model, codec = own.wrapped(in_units, np.arange(5)), codec_of(encoding)
    policy, actions = policy_for((0, 1), 1, 0.4), read_actions(ACTIONS)
    plans = make_plans(model, codec.encode(rows), policy, codec, actions)

    def risk(points):
        return own.predict(encoded(points, encoding))

    assert plans.proven[plans.declined].all()
    for at in np.flatnonzero(plans.declined)[:10]:
        wanted = by_brute_force(risk, rows.iloc[at], rows, 0.4, 3, 1) or [np.nan]
        assert plans.effort[at] == pytest.approx(wanted[0], nan_ok=True)
    for matrix in (plans.followed(), plans.farthest()):
        assert (risk(codec.decode(matrix[plans.has_plan])) < 0.4).all()


@pytest.mark.parametrize("seed", range(3))
def test_no_set_of_features_that_is_screened_out_has_a_cheaper_plan(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.standard_normal((400, 7)), columns=[*"abcdefg"])
    labels = rows.a * rows.b + rows.c * rows.d * rows.e + rows.f + rng.logistic(size=400) > 0
    fitted = xgboost(n_estimators=25, max_depth=5).fit(rows, labels)
    codec, (matrix,), model = bind_one(read_model(fitted), Codec.fit(rows), rows)

    def efforts(names):
        actions = read_actions({name: {"direction": "either"} for name in names})
        return make_plans(model, matrix, policy_for((0, 1), 1, 0.2), codec, actions).effort

    least = np.fmin.reduce([efforts(names) for names in combinations(rows, 3)])
    np.testing.assert_allclose(efforts(rows), least)
