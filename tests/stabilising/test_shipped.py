"""What goes in comes out, and each file gives the audit's decisions where xstab is absent."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import catboost as cb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, TargetEncoder
from small_fits import stabilise

from xstab.stabilising.result import Stabilised

TWO, SEVERAL, NUMBER = "two classes", "several classes", "a number"
SEED, FOREST = {"random_state": 0}, {"n_estimators": 8, "max_depth": 4, "random_state": 0}
XGBOOST = partial(xgboost, enable_categorical=True)
LIGHTGBM = partial(lightgbm, min_child_samples=5)
HISTOGRAM = {"max_iter": 8, "max_depth": 3, "min_samples_leaf": 5, "learning_rate": 0.3}
BOOSTING = partial(ensemble.GradientBoostingClassifier, n_estimators=8, learning_rate=0.3, **SEED)
QUIET = {"iterations": 8, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
LEARNERS = {
    "xgboost": (TWO, XGBOOST),
    "xgboost softmax of two": (TWO, partial(XGBOOST, objective="multi:softprob", num_class=2)),
    "xgboost coded gaps": (TWO, partial(XGBOOST, missing=-9999999)),
    "lightgbm": (TWO, LIGHTGBM),
    "lightgbm weighted": (TWO, partial(LIGHTGBM, scale_pos_weight=4)),
    "lightgbm softmax of two": (TWO, partial(LIGHTGBM, objective="multiclass", num_class=2)),
    "catboost": (TWO, catboost),
    "catboost softmax of two": (TWO, partial(catboost, loss_function="MultiClass")),
    "histogram": (TWO, partial(ensemble.HistGradientBoostingClassifier, **HISTOGRAM)),
    "boosting": (TWO, BOOSTING),
    "forest": (TWO, partial(ensemble.RandomForestClassifier, **FOREST)),
    "logistic": (TWO, LogisticRegression),
    "xgboost of several": (SEVERAL, XGBOOST),
    "xgboost hard softmax": (SEVERAL, partial(XGBOOST, objective="multi:softmax")),
    "lightgbm of several": (SEVERAL, LIGHTGBM),
    "catboost of several": (SEVERAL, catboost),
    "histogram of several": (
        SEVERAL,
        partial(ensemble.HistGradientBoostingClassifier, **HISTOGRAM),
    ),
    "boosting of several": (SEVERAL, BOOSTING),
    "forest of several": (SEVERAL, partial(ensemble.ExtraTreesClassifier, **FOREST)),
    "xgboost regressor": (
        NUMBER,
        partial(xgb.XGBRegressor, **XGBOOST().get_params() | {"objective": "reg:squarederror"}),
    ),
    "lightgbm poisson": (
        NUMBER,
        partial(lgb.LGBMRegressor, **LIGHTGBM(objective="poisson").get_params()),
    ),
    "catboost regressor": (NUMBER, partial(cb.CatBoostRegressor, **QUIET)),
    "histogram gamma": (
        NUMBER,
        partial(ensemble.HistGradientBoostingRegressor, "gamma", **HISTOGRAM),
    ),
    "forest regressor": (NUMBER, partial(ensemble.RandomForestRegressor, **FOREST)),
}


def encoded(encoder, last):
    return make_pipeline(
        make_column_transformer((encoder, ["home"]), remainder=SimpleImputer()), last
    )


WRAPPERS = {
    "bare": lambda last: last,
    "one-hot": partial(in_pipeline, sparse_threshold=0),
    "target": lambda last: encoded(TargetEncoder(), last),
    "search": lambda last: GridSearchCV(
        encoded(OrdinalEncoder(encoded_missing_value=-1), last), {}, cv=2
    ),
    "calibrated": lambda last: CalibratedClassifierCV(encoded(TargetEncoder(), last), cv=2),
}


def crossed():
    """Each learner bare and within a wrapper. The rest is drawn."""
    rng = np.random.default_rng(0)
    for at, (name, (task, _)) in enumerate(LEARNERS.items()):
        wrappers = [*WRAPPERS][1 : None if task == TWO else -1]
        for wrapper in ("bare", wrappers[at % len(wrappers)]):
            yield name, wrapper, *(bool(each) for each in rng.random(2) < [0.7, 0.5])


def rows_for(name, wrapper, rows):
    """In a form that the learner takes."""
    if wrapper != "bare":
        return rows
    if name.startswith(("boosting", "forest", "logistic")):
        return rows[NUMBERS] if name == "forest" else rows[NUMBERS].fillna(5)
    if name.startswith("catboost"):
        return rows.fillna({"home": "unknown"})
    rows = rows.fillna({"income": -9999999}) if "coded" in name else rows
    return rows.astype({"home": pd.CategoricalDtype(["rent", "own", "family"])})


def labels_for(name, task, rows, is_turned, seed):
    """And what is adverse. With `is_turned`, that is the first class or the low end."""
    noise = np.random.default_rng(seed).logistic(size=len(rows))
    risk = 3 * rows["debt ratio"] + rows["late"] - 0.6 * rows["income"].fillna(4) + noise / 2
    risk = (risk + (rows["home"] == "rent")).to_numpy() * (-1 if is_turned else 1)
    if task == NUMBER:
        return 100 * np.exp(risk / 4), "low" if is_turned else "high"
    cuts = [0] if task == TWO else [-1, 0, 1]
    classes = np.array([0, 1, 2, 3] if name.startswith("xgboost") else [*"abcd"])
    adverse = [classes[0]] if is_turned else classes[1 if task == TWO else 2 : len(cuts) + 1]
    return classes[np.digitize(risk, cuts)], np.squeeze(adverse).tolist()


@pytest.fixture(scope="module")
def production():
    command, pipes = [sys.executable, Path(__file__).with_name("production.py")], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipes, stdout=pipes, text=True) as server:

        def scored(result, rows, folder):
            result.save(folder)
            rows.to_pickle(folder / "rows.pickle")
            (folder / "printed.txt").write_text(str(result))
            print(folder, file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield scored


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(("name", "wrapper", "gaps", "is_turned"), list(crossed()))
def test_the_printed_rule_gives_the_audits_decisions(
    name, wrapper, gaps, is_turned, production, tmp_path, monkeypatch
):
    monkeypatch.setattr(Stabilised, "to_html", lambda result: "")  # a fifth of the time
    task, make = LEARNERS[name]
    tables = [applications(count, seed, gaps=gaps)[0] for seed, count in enumerate((120, 800, 400))]
    (first, adverse), (second, _) = (
        labels_for(name, task, tables[n], is_turned, n) for n in (0, 1)
    )
    *training, rows = (rows_for(name, wrapper, table) for table in tables)
    own = {"cat_features": ["home"]} if name.startswith("catboost") and wrapper == "bare" else {}
    old, new = (
        WRAPPERS[wrapper](make(**own)).fit(table, labels)
        for table, labels in zip(training, (first, second), strict=True)
    )
    threshold = (
        float(new.predict(rows).mean()) if task == NUMBER else 0.3 if task == SEVERAL else 0.55
    )
    asked = {"adverse": adverse, "threshold": threshold, "max_reasons": 1, "reference": rows[:8]}
    result = stabilise(old, new, rows, **asked, strength=1, samples=16, progress=False)

    assert type(result.model) is type(new)
    assert result.method == ("blend" if name in ("forest", "forest of several") else "refit")
    trees = [cost["trees"] or 0 for cost in result.costs.values()]
    assert trees[1] <= 2 * trees[0]
    audit = result.audit.rows
    audited, declined = rows.loc[audit["id"]], audit["new_decision"] == "declined"
    answers = production(result, audited, tmp_path)
    suffix = {"xgboost": "json", "lightgbm": "txt", "catboost": "cbm"}.get(name.split()[0])
    assert set(answers) == {
        "model.joblib",
        f"model.{suffix if wrapper == 'bare' and suffix else 'joblib'}",
    }
    for answer in answers.values():
        assert answer["declined"] == declined.tolist()
        assert abs(np.corrcoef(answer["scores"], audit["new_score"])[0, 1]) > 1 - 1e-9

    assert 0.1 < declined.mean() < 0.9
    if task == NUMBER:
        theirs = new.predict(audited)
    else:
        theirs = new.predict_proba(audited)[:, np.isin(new.classes_, adverse)].sum(axis=1)
    assert np.corrcoef(theirs, audit["new_score"])[0, 1] > 0.8
    assert not np.allclose(theirs, audit["new_score"], rtol=1e-3)
