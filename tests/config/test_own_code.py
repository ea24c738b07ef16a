"""A user's own shift, update and explainer; what an edit reruns; and mistakes."""

import re

import numpy as np
import pandas as pd
import pytest
from own_code import FEATURES, SOURCE, judged, own_study, with_gaps
from scipy.special import logit

import xstab
from xstab.errors import XstabError

LOGISTIC = {"kind": "mine.py:pipeline", "last": "logistic"}
OCCLUSION = {
    "mine": {"kind": "mine.py:occlusion", "rows": 8, "background": 1, "target": "log_odds"}
}


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    return own_study(
        tmp_path_factory.mktemp("functions"),
        shifts={"richer": {"kind": "mine.py:richer", "by": [5, 10]}},
        models={"m": LOGISTIC, "logistic": {}},
        updates={"retrain": {}, "tilt": {"kind": "mine.py:tilt", "by": 2}},
        explainers=OCCLUSION,
    ).run_here()


def test_a_shift_changes_and_drops_training_rows_which_keep_their_labels(space):
    jobs = [job for job in space.plan().jobs.values() if job.stage == "shift:transform"]
    (job,) = [j for j in jobs if "raw" in j.name and j.settings["shift"]["arguments"]["by"] == 5]
    rows = pd.read_parquet(space.folder / job.output).query("_draw == 1")
    wanted = with_gaps().drop(judged(space).index).query("age > 30")
    assert rows["_row"].tolist() == wanted.index.tolist()
    assert rows["income"].tolist() == (wanted["income"] + 5).tolist()
    assert rows["_label"].tolist() == (wanted["status"] == "late").tolist()


def test_an_update_works_on_a_copy_of_the_fitted_model(space):
    rows = judged(space)
    old, new = (
        xstab.load_model(
            space.results, "s", model="m", update="tilt", base=base, draw=int(not base)
        )
        for base in (True, False)
    )
    moved = logit(new.predict_proba(rows)[:, 1]) - logit(old.predict_proba(rows)[:, 1])
    np.testing.assert_allclose(moved, 2)
    assert any(note.startswith("Skipped tilt of logistic") for note in space.study().notes)


@pytest.mark.parametrize("model", ["m", "logistic"])
def test_an_explainer_sees_the_tables_own_units_whatever_the_model_takes(space, model):
    """A linear model's occlusion is its slope times the distance, so it is a line in the cell."""
    found = xstab.load_attributions(space.results, "s", model=model).query("_trial == 0")
    rows = with_gaps().iloc[found["_row"]]
    fitted = xstab.load_model(space.results, "s", model=model, update="retrain", base=True)
    ends = logit(fitted.predict_proba(rows.iloc[[0, 0]].assign(income=[40, 50]))[:, 1])
    slope = np.polyfit(rows["income"], found["income"], 1)[0]
    assert slope == pytest.approx(np.diff(ends)[0] / 10, rel=1e-3)
    assert list(found)[3:] == FEATURES


def test_an_edit_reruns_only_what_depends_on_that_file(tmp_path):
    explainers = {"tree_shap": {}, "mine": {"kind": "other.py:occlusion"}}
    models = {"m": {"kind": "mine.py:pipeline"}, "xgboost": {}}
    space = own_study(
        tmp_path, models=models, explainers=explainers, source="import aid\n" + SOURCE
    )
    other = "def occlusion(score, rows, background):\n    return 0 * rows\n"

    def new_jobs(**files):
        before = set(space.plan().jobs)
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        jobs = [job for name, job in space.plan().jobs.items() if name not in before]
        return {
            re.sub(" after .*?\\)", "", j.label) for j in jobs if j.stage in ("train", "explain")
        }

    (tmp_path / "other.py").write_text(other)
    (tmp_path / "aid.py").write_text("RATE = 1")
    commented = 'import aid  # why\n"""A docstring."""\n\n' + SOURCE.replace("turned", "spun")
    assert new_jobs(mine=commented, aid="RATE  =  1  # one") == set()
    assert new_jobs(other=other.replace("0 *", "1 *")) == {
        f"Explaining {model} with other.py:occlusion" for model in models
    }
    of_m = {"Training m", "Explaining m with tree_shap", "Explaining m with other.py:occlusion"}
    assert new_jobs(aid="RATE = 2") == of_m
    assert new_jobs(mine=commented.replace("num_leaves=5", "num_leaves=6")) == of_m


def test_a_module_of_a_package_counts_with_what_it_imports(tmp_path):
    space = own_study(tmp_path, models={"m": {"kind": "acme_risk.models:pipeline"}})
    (package := tmp_path / "acme_risk").mkdir()
    for name, text in {"__init__": "", "models": "from .parts import *", "parts": SOURCE}.items():
        (package / f"{name}.py").write_text(text)
    before = set(space.plan().jobs)
    (package / "parts.py").write_text(SOURCE + "\nLEAVES = 3")
    assert {j.stage for n, j in space.plan().jobs.items() if n not in before} >= {"train"}


@pytest.mark.parametrize(
    ("axis", "entry", "message"),
    [
        ("models", {"kind": "mien.py:pipeline"}, "there is no file .*mien.py"),
        ("models", {"kind": "mine.py"}, "neither FILE.py:NAME nor"),
        ("models", {"kind": "mine.py:pipline"}, "Did you mean 'pipeline'"),
        ("models", {"kind": "no_such_package.x:f"}, "no module 'no_such_package'"),
        ("models", {"kind": "mine.py:pipeline", "lst": 1}, "no keyword 'lst'. Did you mean 'last'"),
        ("models", {"kind": "lightgbm:LGBMClassifier", "num_leafs": 3}, "Did you mean 'num_lea"),
        ("models", {"kind": "xgboost:XGBClassifier", "max_dept": 3}, "Did you mean 'max_depth'"),
        ("models", {"kind": "lightgbm:LGBMRegressor"}, "it needs a classifier"),
        ("models", {"kind": "mine.py:negated"}, "missing a required argument: 'rows'"),
        ("models", {"kind": "mine.py:pipeline", "training": {"epochs": 1}}, "for a torch module"),
        ("models", {"kind": "mine.py:pipeline", "last": "x"}, r'(?s)mine.py", line \d+.*KeyError'),
        ("updates", {"kind": "mine.py:tilt", "buy": 1}, "Did you mean 'by'"),
        ("updates", {"kind": "mine.py:negated"}, r"called with \(model, rows, labels"),
        ("explainers", {"kind": "mine.py:occlusion", "rows": 0}, "rows: should be greater"),
        ("shifts", {"kind": "mine.py:richer", "bye": 1}, "no keyword 'bye'"),
    ],
    ids=range(15),
)
def test_a_wrong_name_or_keyword_stops_the_run_before_any_job(tmp_path, axis, entry, message):
    with pytest.raises(XstabError, match=rf"(?s)config.yaml: studies.s.{axis}.x: .*") as caught:
        own_study(tmp_path, **{axis: {"x": entry}}).plan()
    assert re.search(message, str(caught.value))


def test_a_keyword_that_lightgbm_takes_beyond_its_signature_can_be_swept(tmp_path):
    entry = {"kind": "lightgbm:LGBMClassifier", "min_data_in_leaf": [5, 9], "max_bin": 63}
    cells = own_study(tmp_path, models={"m": entry}).plan().config["studies"]["s"]["models"]
    assert [each["name"] for each in cells] == ["m[min_data_in_leaf=5]", "m[min_data_in_leaf=9]"]


@pytest.mark.parametrize(
    ("axis", "body", "message"),
    [
        ("shifts", "rows, rng): return rows.reset_index(drop=True)", "changed the index"),
        ("shifts", "rows, rng): return rows.drop(columns='age')", "without 'age'"),
        ("shifts", "rows, rng): return rows.assign(age='old')", "changed the type of 'age'"),
        ("shifts", "rows, rng): return rows[:3]", "3 rows to train on"),
        ("updates", "model, rows, labels): model.fit(rows, labels)", "returned a NoneType"),
        ("explainers", "score, rows, background): return score(rows)", r"shape \(100,\)"),
        ("explainers", "score, rows, background): raise SystemExit(0)", "SystemExit"),
    ],
    ids=range(7),
)
def test_a_wrong_answer_gets_a_message(tmp_path, axis, body, message):
    source = f"{SOURCE}\ndef wrong({body}"
    space = own_study(tmp_path, source=source, trials=1, **{axis: {"x": {"kind": "mine.py:wrong"}}})
    with pytest.raises(XstabError, match=message):
        space.run_here()


def test_an_error_in_a_job_shows_the_users_own_traceback_on_the_terminal(tmp_path):
    source = SOURCE.replace("return -rows", "return rows / {}['rate']")
    done = own_study(tmp_path, source=source).run(check=False, cores=1)
    line = source.splitlines().index("    return rows / {}['rate']") + 1
    assert done.returncode
    assert f'mine.py", line {line}, in negated\n    return rows / {{}}' in done.stdout
    assert "KeyError: 'rate'" in done.stdout
    assert "xstab/own/" not in done.stdout


LEVELS = """
from catboost import CatBoostClassifier

def levels():
    return CatBoostClassifier(iterations=20, depth=3, cat_features=["home", "age"], verbose=0)

def again(model, rows, labels):
    return model.fit(rows[::2], labels[::2])

def anew(model, rows, labels):
    return again(CatBoostClassifier(**model.get_params()), rows, labels)

def onwards(model, rows, labels):
    model.fit(rows, labels, init_model=model)
    return model

def onwards_anew(model, rows, labels):
    return CatBoostClassifier(**model.get_params()).fit(rows, labels, init_model=model)
"""


def test_catboost_with_categories_is_fitted_again_as_a_new_model_would_be(tmp_path):
    names = ["again", "anew", "onwards", "onwards_anew"]
    space = own_study(
        tmp_path,
        with_gaps().fillna({"home": "own"}).assign(age=lambda t: "aged " + t["age"].astype(str)),
        source=LEVELS,
        models={"m": {"kind": "mine.py:levels"}},
        updates={name: {"kind": f"mine.py:{name}"} for name in names},
        explainers={"kernel_shap": {"rows": 2, "background": 2}},
    ).run_here()
    again, anew, onwards, onwards_anew = (
        xstab.load_model(space.results, "s", update=name).predict_proba(judged(space))
        for name in names
    )
    np.testing.assert_allclose(again, anew)
    np.testing.assert_allclose(onwards, onwards_anew)
    assert not np.allclose(again, onwards)
