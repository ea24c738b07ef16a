"""Seeded searches and a small study give the numbers that they gave in the release f92dfc3.

Another machine rounds differently, so a fit ends a little elsewhere and a row that is close to a
threshold or a tie can change sides. Each tolerance is absolute, or relative for numbers above 1.
"""

import functools
import json

import joblib
import pytest
import surface
from released import examples
from released.examples import RELEASE, skip_unless_as_recorded
from sklearn.naive_bayes import GaussianNB

import xstab
from xstab.cli.main import main
from xstab.stabilising.budget import Budget

SMOOTH = 0.002  # of an AUC or a loss
SHARE = 0.03  # of a share of about 80 declined rows, or of the gain: two rows
ROWS = 2
SEARCHES = json.loads((RELEASE / "searches.json").read_bytes())
STUDY = json.loads((RELEASE / "study.json").read_bytes())
# The rows off the data give up a little closeness for what other explainers keep.
searched = functools.cache(functools.partial(examples.searched, budget=Budget(off_data=0)))


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_has_the_same_ends_and_keeps_no_fewer_reasons(name):
    """Candidates are now in the challenger's own form and on its scale, so they may differ.

    The two models are fitted anew, and another version of their library may fit others.
    """
    skip_unless_as_recorded([{"trees": "xgboost", "network": "torch"}.get(name, "sklearn")])
    now, then = examples.search_numbers(searched(name)), SEARCHES[name]
    assert (now["gain_by"], now["parts"]) == (then["gain_by"], then["parts"])
    for point, was in zip(now["frontier"][:2], then["frontier"], strict=False):
        assert abs(point["rows"] - was["rows"]) <= ROWS
        for key in was.keys() - {"rows", "chosen"}:
            tolerance = {"auc": SMOOTH, "log_loss": SMOOTH}.get(key, SHARE)
            assert not surface.differences(point[key], was[key], tolerance, key)
    if name != "blend":  # a forest of three trees has too few to be blended finely
        assert now["model_file"] == then["model_file"]
        kept = [[p["kept"] for p in each["frontier"] if p["chosen"]] for each in (now, then)]
        assert sum(kept[0]) >= sum(kept[1]) - SHARE


def test_the_pickle_of_a_new_wrapper_names_only_xstab_saved():
    old, new = examples.pair(examples.fitted(GaussianNB, form="numbers"))
    rows = examples.FORMS["numbers"](examples.applicants(300, 3))
    result = xstab.stabilise(old, new, rows, adverse="unpaid", strength=1, background=4)
    assert examples.modules_named_by(result.model) == {"xstab.saved"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return examples.run_studies(tmp_path_factory.mktemp("study"), s=examples.STUDY)


def test_a_run_writes_the_same_files_and_columns(results):
    assert set(STUDY["files"]) <= set(surface.files_in(results))
    assert list(results.summary())[: len(STUDY["columns"])] == STUDY["columns"]


def test_a_study_has_the_same_summary_and_advice(results):
    skip_unless_as_recorded(["sklearn", "xgboost"])
    now = examples.study_numbers(results.summary())
    for name, was in STUDY["summary"].items():
        if name.startswith("mine stabilise"):  # it is now a Pipeline with the challenger's steps
            assert not name.endswith(("auc -", "same_reasons -")) or now[name] >= was - SMOOTH
            continue
        tolerance = SMOOTH if name.split()[3].endswith(("auc", "log_loss")) else SHARE
        assert not surface.differences(now[name], was, tolerance, name)
    advice = results.recommendation()
    assert [advice.model, advice.update] == STUDY["recommended"]


@pytest.mark.parametrize("update", ["keep", *examples.STUDY["updates"]])
@pytest.mark.parametrize("model", examples.STUDY["models"])
def test_a_study_trains_the_same_models(results, model, update):
    skip_unless_as_recorded(["sklearn", "xgboost"])
    fitted = xstab.load_model(results, "s", model=model, update=update)
    tolerance = 0.1 if (model, update) == ("mine", "stabilise") else SMOOTH
    now = fitted.predict_proba(examples.stored_rows("table")).tolist()
    assert not surface.differences(now, STUDY[f"{model} {update}"]["predict_proba"], tolerance)


@pytest.mark.parametrize("words", ["xgboost", "logistic", "mine", "mine --plain"])
def test_pickles_of_a_new_study_name_only_xstab_saved(results, words, tmp_path):
    flags = ["--results", str(results.folder), "--out", str(tmp_path / "model.joblib")]
    assert main(["export", "s", "--update", "stabilise", "--model", *words.split(), *flags]) == 0
    needed = set() if "--plain" in words else {"xstab.saved"}
    assert examples.modules_named_by(joblib.load(tmp_path / "model.joblib")) == needed
