"""A miniature of ROPE's three experiments, through the real snakemake."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from browser import PHONE, needs_browser, visit
from scipy import stats
from workspace import Workspace

INCOME = "<script>income $"
SMALL = {"candidates": 200, "max_rules": 4}
CONFIG = {
    "trials": 5,
    "datasets": {"loans": {"path": "loans.csv", "label": "paid", "drop": ["branch"]}},
    "surrogates": {
        "loans": {
            "dataset": "loans",
            "trials": 2,
            "shifts": {"moved": {"kind": "group", "column": "branch", "old": "north"}},
            "models": {"tree": {"max_depth": 2}},
            "methods": {
                "lime": {"pool": 10, "samples": 100},
                "shap": {"pool": 10, "samples": 100},
                "muse": SMALL,
                "robust_set": {"cuts": 15},
                "one_cut": {"kind": "plain_set", "cuts": 1, "max_rules": 1, "max_width": 1},
            },
        },
        "simulated": {
            "simulate": {"rows": 300, "features": 5},
            "shifts": {"correlation": {"size": [0, 0.9]}},
            "models": {"mlp": {"depth": 1, "width": 8, "epochs": 10}, "multi_linear": {}},
            "methods": {
                "plain_linear": {"groups": 2},
                "robust_linear": {"groups": 2, "samples": 3},
            },
        },
        "known": {
            "simulate": {"rows": 300, "features": 5},
            "models": ["decision_set"],
            "methods": {"plain_set": SMALL, "robust_set": SMALL},
        },
    },
}


def loans():
    """A table whose label a tree of depth 2 learns exactly. The south is the poorer branch."""
    rng = np.random.default_rng(0)
    incomes = np.r_[rng.integers(1, 9, 400), rng.integers(3, 7, 200)] * 10_000
    jobs = rng.choice(["clerk", "nurse", "pilot"], 600, p=[0.45, 0.45, 0.1])
    paid = (incomes > 55_000) & (jobs != "pilot")
    branch = ["north"] * 400 + ["south"] * 200
    return pd.DataFrame({INCOME: incomes, "job": jobs, "branch": branch, "paid": paid.astype(int)})


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("rope")).write(CONFIG)
    loans().to_csv(workspace.folder / "loans.csv", index=False)
    workspace.terminal = workspace.run(cores=1).stdout
    return workspace


@pytest.fixture
def copy(finished, tmp_path):
    return Workspace(shutil.copytree(finished.folder, tmp_path / "copy"))


def printed(workspace, study, method):
    table = pd.read_csv(workspace.results / study / "explanations.csv")
    return table.loc[table["method"] == method, "explanation"].tolist()


def by_trial(workspace, study, **wanted):
    """A row for each trial, and a column for each method and metric."""
    table = pd.read_parquet(workspace.results / study / "trials.parquet")
    table = table[(table[list(wanted)] == pd.Series(wanted)).all(axis="columns")]
    return table.pivot(index="trial", columns=["method", "metric"], values="value")


def test_the_rules_are_the_black_boxs_in_the_users_names_and_units(finished):
    for text in printed(finished, "loans", "robust_set"):
        assert re.search(rf"{re.escape(INCOME)} (>|<=) 55000\b", text)
        assert re.search("job !?= pilot", text)
    scores = by_trial(finished, "loans", model="tree")["robust_set"]
    assert scores.to_dict("list") == {
        "source_fidelity": [1, 1],
        "shifted_fidelity": [1, 1],
        "drop": [0, 0],
    }


def test_shifted_fidelity_is_the_printed_rules_agreement_on_the_new_group(finished):
    south = loans().query("branch == 'south'")
    measured = by_trial(finished, "loans", model="tree")["one_cut", "shifted_fidelity"]
    for text, fidelity in zip(printed(finished, "loans", "one_cut"), measured, strict=True):
        cut = float(re.search(r"(?:>|<=) (\d+) then", text)[1])
        assert fidelity == pytest.approx(((south[INCOME] > cut) == south["paid"]).mean())
        assert fidelity < 0.9


def test_drops_gains_and_intervals_follow_from_the_trials(finished):
    trials = by_trial(finished, "simulated", model="mlp", magnitude=0.9)
    robust, plain = trials["robust_linear"], trials["plain_linear"]
    kept = robust["shifted_fidelity"] / robust["source_fidelity"]
    np.testing.assert_allclose(robust["drop"], 100 * (1 - kept))

    test = stats.ttest_rel(robust["shifted_fidelity"], plain["shifted_fidelity"])
    summary = finished.summary("simulated")
    gain = summary.query("model == 'mlp' and magnitude == 0.9 and metric == 'shifted_gain'")
    np.testing.assert_allclose(gain[["ci_low", "ci_high"]], [test.confidence_interval()])
    assert (summary.query("magnitude == 0 and metric == 'drop'")["mean"] == 0).all()


def test_robustness_recovers_more_of_a_known_box(finished):
    weights = finished.summary("simulated").query("metric == 'coefficient_mismatch'")
    mismatch = weights.set_index("method")["mean"]
    assert mismatch["robust_linear"] < mismatch["plain_linear"]
    match = by_trial(finished, "known", metric="rule_match").mean()
    assert match["robust_set", "rule_match"] > match["plain_set", "rule_match"]
    assert "Best rule match: for decision_set, robust_set" in finished.terminal


def test_each_study_has_its_tables_and_figures(finished):
    figures = {
        "loans": {"fidelity-moved"},
        "simulated": {"drop", "curve", "match-weights"},
        "known": {"match-rules"},
    }
    for study, names in figures.items():
        folder = finished.results / study
        for kind in ("png", "pdf"):
            assert {path.stem for path in folder.glob(f"figures/*.{kind}")} == names
        csv = pd.read_csv(folder / "summary.csv")
        np.testing.assert_allclose(csv["mean"], finished.summary(study)["mean"], atol=1e-5)
    assert "Warning: A verdict needs 5 trials" in finished.terminal


@needs_browser
def test_the_report_shows_the_rules_as_text(finished):
    page = visit(finished.results / "report.html", PHONE)
    assert page.problems == []
    assert printed(finished, "loans", "robust_set")[0] in page.text
    assert page.images == 5


def test_snakemakes_own_report_has_the_figures_and_their_captions(copy):
    copy.run("--report", "own.html")
    page = (copy.folder / "own.html").read_text(encoding="utf-8")
    assert "match-rules.png" in page
    assert "unit-length weight vectors" in page


def test_prune_keeps_all_that_a_study_needs_and_frees_the_rest(copy):
    manifest = json.loads((copy.results / "known/manifest.json").read_bytes())
    shutil.rmtree(copy.results / "known")
    assert "Removed 0 files" in copy.run("prune").stdout  # the config still has the study
    others = {name: each for name, each in CONFIG["surrogates"].items() if name != "known"}
    assert "Removed 1 files" in copy.write(CONFIG | {"surrogates": others}).run("prune").stdout
    copy.write(CONFIG)
    assert not (copy.results / manifest["surrogates"][0]["file"]).exists()
    assert copy.pending() == {"surrogate": 1, "summarise_surrogates": 1, "plot": 1, "report": 1}


def test_a_black_box_of_one_class_stops_the_run_with_a_message(copy):
    timid = {"kind": "xgboost", "n_estimators": 1, "learning_rate": 0.001}
    study = CONFIG["surrogates"]["loans"] | {"models": {"timid": timid}}
    done = copy.write(CONFIG | {"surrogates": {"loans": study}}).run(cores=1, check=False)
    assert done.returncode != 0
    assert "Error: Imitating timid in loans: The black box predicts a single class" in done.stdout
    assert "Traceback" not in done.stdout
