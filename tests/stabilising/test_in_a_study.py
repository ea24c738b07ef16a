"""The update `stabilise` in a study."""

from pathlib import Path

import numpy as np
import pytest
from workspace import Workspace, loans, study, with_table

from xstab.config.load import parse_config
from xstab.errors import XstabError
from xstab.fitting import leaves, lightgbm
from xstab.fitting import xgboost as boosting
from xstab.store.manifest import read_manifest
from xstab.store.versions import Version
from xstab.store.weights import StoredModels

MODELS = {
    "xgboost": {"n_estimators": 15, "max_depth": 3},
    "lightgbm": {"n_estimators": 15, "num_leaves": 6},
    "net": {"kind": "mlp", "depth": 1, "width": 8, "epochs": 10},
    "logistic": {},
}
REASONS = {"adverse": "late", "decline_rate": 0.3, "max_reasons": 2, "samples": 32}
COMMON = {"shifts": {"sample": {"share": 0.02}}, "explainers": {"kernel_shap": {"rows": 2}}}


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stabilised")
    loans(4000).to_csv(folder / "loans.csv", index=False)
    updates = {"retrain": {}, "stabilise": {"strength": [0, 10]}}
    config = study(**COMMON, models=MODELS, updates=updates, reasons=REASONS, trials=1, draws=1)
    return Workspace(folder).write(with_table(config, drop=["id", "opened"])).run_here()


def figure(space, metric):
    lines = space.summary().query("metric == @metric")
    return lines.pivot(index="model", columns="update", values="mean")


def test_two_strengths_are_two_jobs_and_zero_is_the_challenger(space):
    assert sum(job.stage == "train" for job in space.plan().jobs.values()) == 4 * len(MODELS)
    for metric in ("auc", "same_reasons"):
        found = figure(space, metric)
        np.testing.assert_allclose(found["stabilise[strength=0]"], found["retrain"], atol=1e-4)


def test_it_keeps_more_reasons_than_retraining_on_held_out_rows(space):
    kept = figure(space, "same_reasons")
    assert (kept["stabilise[strength=10]"] > kept["retrain"]).all(), kept


@pytest.mark.parametrize(("name", "library"), [("xgboost", boosting), ("lightgbm", lightgbm)])
def test_stored_leaves_score_every_level_as_the_library_does(space, name, library):
    manifest = read_manifest(space.results, "s")
    data = Version(space.results / manifest["data"][1])

    def scores(update, load):
        cell = next(c for c in manifest["cells"] if (c["model"], c["update"]) == (name, update))
        arrays = StoredModels(space.results / cell["weights"]["updated"])[0, 0]
        return load(arrays, data.features, model={}).scorer("log_odds")(data.training().values)

    expected = scores("retrain", library.load)
    np.testing.assert_allclose(scores("stabilise[strength=0]", leaves.load), expected, atol=1e-5)


def test_without_reasons_it_keeps_those_of_the_positive_class_and_says_so(tmp_path):
    loans(1500).to_csv(tmp_path / "loans.csv", index=False)
    common = COMMON | {"models": ["logistic"], "updates": ["stabilise"], "trials": 1, "draws": 1}
    space = Workspace(tmp_path).write(with_table(study(**common), drop=["id", "opened"])).run_here()
    assert any(
        "`reasons: {adverse: positive, decline_rate: 0.3}`" in n for n in space.study().notes
    )
    assumed = {path for path, job in space.plan().jobs.items() if job.stage == "train"}

    given = study(**common, reasons={"adverse": "positive", "decline_rate": 0.3})
    space.write(with_table(given, drop=["id", "opened"])).run_here()
    assert assumed <= set(space.plan().jobs)
    assert not any("assumes" in note for note in space.study().notes)


def test_it_keeps_the_reasons_of_the_studys_explainer(tmp_path):
    loans(3000).to_csv(tmp_path / "loans.csv", index=False)
    models = {"xgboost": {"n_estimators": 15, "max_depth": 5}}
    common = COMMON | {
        "shifts": {"sample": {"share": 0.1}},
        "models": models,
        "trials": 1,
        "draws": 1,
    }
    space, trained = Workspace(tmp_path), {}
    for explainer in ("auto", "lime", "native"):
        updates = {"retrain": {}, "stabilise": {"strength": 10, "off_data": 0.1}}
        config = study(**common, updates=updates, reasons=REASONS | {"explainer": explainer})
        space.write(with_table(config, drop=["id", "opened"]))
        trained[explainer] = {p for p, job in space.plan().jobs.items() if job.stage == "train"}
    assert trained["auto"] == trained["lime"] and len(trained["native"] - trained["auto"]) == 1
    kept = figure(space.run_here(), "same_reasons").loc["xgboost"]
    assert kept["stabilise"] > (1 + kept["retrain"]) / 2


def test_among_several_classes_it_must_be_told_the_adverse_ones():
    config = study(**COMMON, dataset="birdstrikes", models=["xgboost"], updates=["stabilise"])
    with pytest.raises(XstabError, match="stabilise needs to know who is declined"):
        parse_config(config, Path())
    config["studies"]["s"]["dataset"] = "bike_rentals"
    assert "{adverse: high}" in parse_config(config, Path()).studies[0].assumed[0]


def test_it_is_skipped_for_a_forest():
    config = study(**COMMON, models=["forest", "xgboost"], updates=["retrain", "stabilise"])
    (line,) = parse_config(config, Path()).studies[0].skipped
    assert line.startswith("stabilise of forest: ")
