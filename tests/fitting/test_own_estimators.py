"""A user's estimator in a study: what it is given, and how it is updated and explained."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from own_code import FEATURES, SOURCE, cell, judged, own_study, with_gaps
from scipy.special import logit

import xstab
from xstab.libraries.recognise import read_model
from xstab.stages.explain import some_rows
from xstab.store.versions import Version
from xstab.store.weights import StoredModels

KINDS = ("lightgbm", "boosting", "forest", "logistic", "sgd")
MODELS = {name: {"kind": "mine.py:pipeline", "last": name} for name in KINDS} | {
    "bare": {"kind": "lightgbm:LGBMClassifier", "n_estimators": 8, "verbose": -1},
    "xgb": {"kind": "xgboost:XGBClassifier", "n_estimators": 8, "enable_categorical": True},
    "cat": {"kind": "mine.py:cat"},
}
CAT = """
def cat():
    from catboost import CatBoostClassifier
    return make_pipeline(pipeline()[0], CatBoostClassifier(iterations=8, depth=3, verbose=0))
"""


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    updates = {"retrain": {}, "finetune": {"rounds": 3, "learning_rate": 0.02}}
    folder = tmp_path_factory.mktemp("own")
    return own_study(folder, source=SOURCE + CAT, models=MODELS, updates=updates).run_here()


def load(space, model, update="retrain", **more):
    return xstab.load_model(space.results, "s", model=model, update=update, **more)


def test_it_gets_the_files_own_cells_and_each_trials_seed(tmp_path):
    models, explainers = {"m": {"kind": "mine.py:spy"}}, {"lime": {"rows": 2, "samples": 20}}
    table = with_gaps().assign(income=lambda t: t["income"] + 1e-9, currency="EUR")
    space = own_study(tmp_path, table, models=models, explainers=explainers).run_here()
    seen = {int(p.stem[5:]): pd.read_pickle(p) for p in tmp_path.glob("seen-*.pkl")}
    assert len(seen) == 2
    wanted = table.drop(judged(space).index).assign(label=lambda t: (t["status"] == "late") * 1)
    for seed, rows in seen.items():
        assert set(rows.pop("seed")) == {seed}
        assert list(rows) == [*FEATURES, "currency", "label"]
        pd.testing.assert_frame_equal(
            *(t[list(rows)].sort_values(FEATURES, ignore_index=True) for t in (rows, wanted)),
            check_exact=True,
        )


@pytest.mark.parametrize("model", ["lightgbm", "boosting", "bare", "xgb", "cat"])
def test_tree_values_are_shapleys_by_brute_force(space, model):
    fitted, table = load(space, model, base=True), pd.read_csv(space.folder / "loans.csv")
    found = xstab.load_attributions(space.results, "s", model=model).query("_trial == 0")
    (job,) = {j.inputs["data"] for j in space.plan().jobs.values() if j.stage == "explain"}
    ids = some_rows(Version(space.folder / job).training(), 10, 0, "background").ids
    rows, background = table.iloc[found["_row"]], table.iloc[ids]
    pairs = rows.merge(background, "cross", suffixes=("", "_other"))

    def worth(own):
        mixed = pd.DataFrame({c: pairs[c if c in own else f"{c}_other"] for c in FEATURES})
        return logit(fitted.predict_proba(mixed)[:, 1]).reshape(len(rows), -1).mean(axis=1)

    worths = {frozenset(c): worth(c) for size in range(5) for c in combinations(FEATURES, size)}
    for name in FEATURES:
        without = [each for each in worths if name not in each]
        value = sum((worths[s | {name}] - worths[s]) / (4 * comb(3, len(s))) for s in without)
        np.testing.assert_allclose(found[name], value, atol=1e-5)
    assert not [note for note in space.study().notes if note.startswith(f"tree_shap of {model}")]


def test_without_a_sum_of_leaves_kernel_shap_stands_in_and_the_report_says_so(space):
    (note,) = [note for note in space.study().notes if note.startswith("tree_shap of forest")]
    assert "KernelSHAP with 1,000 samples stands in" in note


def test_a_sum_of_terms_has_exact_values_and_needs_no_note(space):
    assert not [note for note in space.study().notes if note.startswith("tree_shap of logistic")]


@pytest.mark.parametrize(
    ("model", "first_rounds"),
    [
        ("lightgbm", lambda m, x: m.predict(x, raw_score=True, num_iteration=8)),
        ("boosting", lambda m, x: list(m.staged_decision_function(x))[7].ravel()),
        ("cat", lambda m, x: m.predict(x, "RawFormulaVal", ntree_end=8)),
    ],
)
def test_fine_tuning_keeps_the_preparation_and_the_old_trees(space, model, first_rounds):
    base, tuned = (load(space, model, "finetune", base=side) for side in (True, False))
    rows = xstab.read_table(space.folder / "loans.csv")[FEATURES]
    old = logit(base.predict_proba(rows)[:, 1])
    inputs = tuned.estimator[:-1].transform(rows)
    np.testing.assert_allclose(first_rounds(tuned.estimator[-1], inputs), old, atol=1e-9)
    assert 0 < np.abs(logit(tuned.predict_proba(rows)[:, 1]) - old).max() < 0.5


def test_what_cannot_be_fine_tuned_is_listed(space):
    tuned = set(space.summary().query("update == 'finetune'")["model"])
    assert tuned == set(MODELS) - {"forest", "logistic"}
    assert any(note.startswith("Skipped finetune of forest") for note in space.study().notes)


def test_libraries_are_stored_by_skops_and_the_users_own_code_by_value(space):
    def head(model):
        stored = StoredModels(space.results / cell(space, model=model)["weights"]["base"])
        return stored[0, 0]["model"][:2].tobytes()

    assert (head("bare"), head("lightgbm")[:1]) == (b"PK", b"\x80")


def test_every_control_and_synthetic_shift_serves_an_estimator(tmp_path):
    shifts = {"zero": {"rate": 0.3}, "gaussian": {"sigma": 0.5}, "sample": {"share": 0.5}}
    space = own_study(
        tmp_path,
        shifts=shifts,
        models={"m": {"kind": "mine.py:pipeline", "last": "forest"}},
        explainers={"lime": {"rows": 3, "samples": 30}},
        controls=["resample", "rounding", "order", "init", "explainer"],
        deals=2,
    ).run_here()
    agreement = space.summary().query("metric == 'l2'").set_index("shift")["mean"]
    assert {name.partition("[")[0] for name in agreement.index} == {
        *shifts,
        *(f"control:{name}" for name in ("resample", "rounding", "order", "init", "explainer")),
    }
    assert agreement["control:rounding"] == 0 < agreement["control:init"]

    table = with_gaps()
    for job in (job for job in space.plan().jobs.values() if job.stage == "shift:perturb"):
        rows = pd.read_parquet(space.folder / job.output).query("_draw == 0").set_index("_row")
        moved = rows["debt"] - table["debt"][rows.index]
        assert rows["debt"].isna().equals(table["debt"][rows.index].isna())
        if "sigma" in job.settings["shift"]:
            assert moved.std() == pytest.approx(0.5 * table["debt"].std(), rel=0.15)
        else:
            assert (moved.dropna() != 0).mean() == pytest.approx(0.3, abs=0.07)


def test_a_later_extract_brings_its_new_levels_to_the_estimator(tmp_path):
    explainers = {"lime": {"rows": 2, "samples": 20}}
    shifts, models = {"file": {"path": "new.csv", "id": "id"}}, {"m": {"kind": "mine.py:spy"}}
    space = own_study(tmp_path, shifts=shifts, models=models, explainers=explainers)
    with_gaps().assign(id=lambda t: t["id"] + 600, home="boat").to_csv(
        tmp_path / "new.csv", index=False
    )
    space.run_here()
    seen = pd.read_pickle(next(tmp_path.glob("seen-*.pkl")))
    assert set(seen["home"].dropna()) == {"own", "rent", "boat"}


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (MODELS["lightgbm"] | {"unknown": "error"}, "Pipeline"),
        (MODELS["bare"], "LGBMClassifier"),
        (MODELS["logistic"], "Pipeline"),
        (MODELS["forest"], "Pipeline"),
    ],
    ids=["lightgbm", "bare", "logistic", "forest"],
)
def test_stabilise_keeps_more_reasons_than_retraining_along_a_chain(tmp_path, model, kind):
    table, cheap = with_gaps(1200), {"background": 8}
    later = table["opened"] >= "2020-01-01"
    table.loc[later, "status"] = np.where(table["age"] > 50, "late", table["status"])[later]
    space = own_study(
        tmp_path,
        table,
        trials=1,
        shifts={"rolling": {"column": "opened", "every": "year", "window": 1}},
        models={"m": model},
        updates={"retrain": {}, "stabilise": {"strength": 30}},
        explainers={"tree_shap": {"rows": 5}},
        reasons={"adverse": "late", "decline_rate": 0.4, "max_reasons": 2, "rows": 300, **cheap},
    ).run_here()
    kept = space.summary().query("metric == 'same_reasons'").set_index("update")["mean"]
    assert kept["stabilise"] > kept["retrain"]
    last = xstab.load_model(space.results, "s", model="m", update="stabilise").estimator
    assert type(last).__name__ == kind
    challenger = xstab.load_model(space.results, "s", model="m", update="retrain").estimator
    sizes = [read_model(each).shell for each in (last, challenger)]
    assert not sizes[0] or sizes[0]().size <= 2 * sizes[1]().size
