"""The control `resample`: its deals, and the verdicts that rest on it."""

import numpy as np
import pandas as pd
import pytest
from workspace import Workspace, loans, study, with_table

from xstab.report.stability.findings import findings
from xstab.report.stability.section import overview
from xstab.running.results import Results
from xstab.shifts.natural import deal
from xstab.store.manifest import read_manifest
from xstab.store.weights import StoredModels

ROWS = np.arange(60)
LABELS = ROWS % 2
DATED = {"temporal": {"column": "opened", "cutoff": "2020-12-01"}}
NET = {"kind": "mlp", "depth": 1, "width": 8, "epochs": 10}


def run(folder, table, until="plot", **changes):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "loans.csv", index=False)
    settings = {"shifts": DATED, "models": ["logistic"], "trials": 5, "top_k": 2} | changes
    config = with_table(study(**{"explainers": {"kernel_shap": {}}} | settings))
    if "controls" not in changes:
        del config["studies"]["s"]["controls"]
    return Workspace(folder).write(config).run_here(until)


def changed():
    """From the cutoff on, `age` takes the part of `debt`."""
    table = loans(2000)
    later = table["opened"] >= "2020-12-01"
    debt, age = 20 + (table["age"] - 45) / 3, 45 + (table["debt"] - 20) * 3
    return table.assign(debt=table["debt"].mask(later, debt), age=age.where(later, table["age"]))


@pytest.mark.parametrize(("first", "shared"), [(0, 20), (20, 0), (5, 15)])
def test_a_deal_keeps_the_sizes_and_gives_every_row_the_same_chance(first, shared):
    rng = np.random.default_rng(0)
    deals = [deal(ROWS < 20, first <= ROWS, LABELS, rng) for _ in range(600)]
    sizes = {(len(set(old)), len(set(new)), len({*old} & {*new})) for old, new in deals}
    assert sizes == {(20, 60 - first, shared)}
    chances = np.bincount(np.concatenate([old for old, _ in deals])) / 600
    np.testing.assert_allclose(chances, 1 / 3, atol=0.08)


def test_rows_can_be_dealt_in_groups():
    rng, groups = np.random.default_rng(0), np.array([f"c{row % 12}" for row in ROWS])
    sides = [deal(ROWS < 20, ROWS >= 20, ROWS // 30, rng, groups) for _ in range(20)]
    assert not any(set(groups[old]) & set(groups[new]) for old, new in sides)
    assert len({frozenset(groups[old]) for old, _ in sides}) > 10


def test_a_rare_class_is_on_both_sides_of_every_deal():
    rng, labels = np.random.default_rng(0), np.isin(ROWS, (0, 59)).astype(int)
    for _ in range(30):
        assert [labels[side].sum() for side in deal(ROWS < 20, ROWS >= 20, labels, rng)] == [1, 1]


def test_a_random_date_is_seldom_a_shift_and_the_advice_is_to_keep_the_model(tmp_path):
    spaces = [run(tmp_path / str(n), loans(seed=n), controls=["resample"]) for n in range(10)]
    assert sum("is more than noise" in findings(space.study())[0] for space in spaces) <= 1
    assert sum(Results(space.results).recommendation().update != "keep" for space in spaces) <= 1


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    updates = {"finetune": {"epochs": 1, "learning_rate": 1e-7}, "retrain": {}}
    models = {"net": NET, "xgboost": {"n_estimators": 20, "max_depth": 2}, "logistic": {}}
    return run(tmp_path_factory.mktemp("real"), changed(), models=models, updates=updates)


def test_a_real_change_is_caught_by_default(real):
    effects = pd.read_csv(real.results / "s/effects.csv")
    effects = effects.query("metric == 'sa' and update == 'retrain'")
    assert (
        effects[["null", "beyond_noise"]].to_numpy().tolist() == [["control:resample", "yes"]] * 3
    )
    assert "is more than noise" in findings(real.study())[0]


def test_an_update_that_learns_nothing_loses_and_is_shown_beside_the_base_model(real):
    assert Results(real.results).recommendation().update == "retrain"
    table = overview(real.study()).set_index(["model", "update"])
    assert (
        table.loc[[("net", "finetune"), ("xgboost", "finetune")], "AUC gain"].tolist()
        == ["left as it was"] * 2
    )
    mean = real.summary().query("shift == 'temporal' and model == 'logistic'").set_index("metric")
    before, after = mean["mean"][["base_auc", "auc"]]
    assert table.loc[("logistic", "keep"), "AUC"] == f"{before:.3f}"
    assert table.loc[("logistic", "retrain"), "AUC gain"].startswith(f"{after - before:+.3f} ± ")


def test_each_deal_has_its_own_base_model_and_is_updated_from_that(real):
    cells = read_manifest(real.results, "s")["cells"]
    cell = next(c for c in cells if (c["control"], c["update"]) == ("resample", "finetune"))
    base, updated = (StoredModels(real.results / path) for path in cell["weights"].values())
    assert len({base[pair]["weight0"].tobytes() for pair in base}) == 10
    for pair in base:
        np.testing.assert_allclose(updated[pair]["weight0"], base[pair]["weight0"], atol=1e-5)


def test_no_deal_trains_on_a_held_out_row(real):
    jobs = real.plan().jobs.values()
    tables = [pd.read_parquet(real.folder / j.output) for j in jobs if j.stage == "shift:resample"]
    (whole,) = [pd.read_parquet(real.folder / j.output) for j in jobs if j.stage == "shift:divide"]
    training = whole.query("_draw == 0")
    for rows, size in zip(tables, (training["_old"].sum(), len(training)), strict=True):
        rows = rows.query("_draw >= 0")
        assert set(rows["_row"]) <= set(training["_row"])
        assert rows.groupby("_draw")["_row"].nunique().tolist() == [size] * 10


def test_without_the_control_nothing_is_claimed_and_no_other_is_described(tmp_path):
    space = run(tmp_path, changed(), None, controls=["order", "explainer"], explainers=["saliency"])
    assert set(pd.read_csv(space.results / "s/effects.csv")["beyond_noise"]) == {"unclear"}
    page = (space.results / "report.html").read_text()
    assert "which have no shift: order is another order of the rows." in page
    for words in (
        "than noise",
        "rounding",
        "initial weights,",
        "fresh samples",
        "dealing",
        "init is",
    ):
        assert words not in page
