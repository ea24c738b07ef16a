"""Rows of one entity stay together: in the split, the shifts, the deals and the intervals."""

import numpy as np
import pandas as pd
import pytest
from workspace import Workspace, snapshots, study

from xstab.data import user
from xstab.data.dataset import hold_out
from xstab.errors import XstabError
from xstab.metrics.intervals import estimate
from xstab.metrics.tally import Tally
from xstab.running.results import Results
from xstab.store.scores import Quantity

MONTHS = {"temporal": {"column": "month", "cutoff": "2021-08-01"}}


def run(folder, shifts, controls=(), **dataset):
    settings = {"path": "t.csv", "label": {"column": "status", "positive": "late"}} | dataset
    models = {"forest": {"n_estimators": 10, "max_depth": 20}, "logistic": {}}
    explainers = {"kernel_shap": {"rows": 30}}
    config = study(dataset="t", shifts=shifts, models=models, explainers=explainers, top_k=2)
    config["studies"]["s"]["controls"] = list(controls)
    return Workspace(folder).write(config | {"trials": 5, "datasets": {"t": settings}}).run_here()


def stored(space, stage):
    jobs = [job for job in space.plan().jobs.values() if job.stage == stage]
    return [pd.read_parquet(space.folder / job.output) for job in jobs]


def test_a_forest_cannot_know_coin_tosses_of_customers_that_it_never_met(tmp_path):
    snapshots().to_csv(tmp_path / "t.csv", index=False)
    forest = "model == 'forest' and metric == 'auc'"
    leaky = run(tmp_path, MONTHS, drop=["customer"])
    assert leaky.summary().query(forest)["mean"].item() > 0.95
    assert 'set `entity: "customer"`' in " ".join(leaky.study().notes)

    space = run(tmp_path, MONTHS, entity="customer")
    auc = space.summary().query(forest).iloc[0]
    assert auc["ci_low"] < 0.5 < auc["ci_high"]
    # Hanley and McNeil's standard error for 30 and 30 customers is 0.075, and for their rows 0.024.
    assert (auc["ci_high"] - auc["mean"]) / 2 == pytest.approx(0.075, abs=0.02)
    assert "cannot be told from chance" in Results(space.results).recommendation().text
    assert "customer" not in set(pd.read_csv(space.results / "s/features.csv")["feature"])


def test_a_sample_and_every_deal_take_whole_customers(tmp_path):
    table = snapshots(60)
    table.to_csv(tmp_path / "t.csv", index=False)
    shifts = {"sample": {"share": 0.5, "mode": "replace"}}
    space = run(tmp_path, shifts, ["resample"], entity="customer")
    files = [*stored(space, "shift:divide"), *stored(space, "shift:resample")]
    assert len(files) == 3
    for rows in files:
        assert set(rows.groupby(["_draw", table["customer"][rows["_row"]].to_numpy()]).size()) == {
            10
        }


def test_a_customers_rows_in_a_later_extract_join_those_in_the_first(tmp_path):
    table = snapshots(80).reset_index(names="line")
    table["customer"] = "c" + table["customer"].astype(str)
    first = (table["month"] < "2021-06") & (table["customer"] < "c60")
    table[first].to_csv(tmp_path / "t.csv", index=False)
    later = table[~first].sample(frac=1, random_state=0)
    later.assign(customer=later["customer"].str.upper()).to_csv(tmp_path / "u.csv", index=False)
    shifts = {"file": {"path": "u.csv", "id": "line"}}
    (rows,) = stored(run(tmp_path, shifts, entity="customer"), "shift:divide")
    customers = pd.concat([table[first], later])["customer"].to_numpy()[rows["_row"]]
    assert len(rows) == len(table)
    assert set(rows.groupby(customers)["_draw"].nunique()) == {1}


def test_entities_with_the_rare_class_are_held_out_in_proportion():
    entities = np.arange(1000) // 10
    labels = (entities < 10) & (np.arange(1000) % 10 == 0)
    held_out = hold_out(labels, 0.2, np.random.default_rng(0), entities)
    assert (held_out[labels].sum(), held_out.sum()) == (2, 200)
    assert not set(entities[held_out]) & set(entities[~held_out])


def test_rows_without_an_entity_are_split_one_by_one(tmp_path):
    table = snapshots(40)
    table.assign(customer=table["customer"].where(table["customer"] > 20)).to_csv(
        tmp_path / "t.csv", index=False
    )
    space = run(tmp_path, MONTHS, entity="customer")
    (rows,) = stored(space, "prepare")
    assert 0.1 < rows.loc[rows["customer"].isna(), "_held_out"].mean() < 0.3
    assert "200 rows have no 'customer'" in " ".join(space.study().notes)


def test_copies_of_a_row_do_not_narrow_an_interval():
    def interval(values, entities):
        tally = Tally(2, 1, entities)
        for trial in (0, 1):
            tally.add((trial, 0), Quantity("sa"), values)
        found = estimate(tally.margins()[Quantity("sa")])
        return found.ci_low, found.ci_high

    values = np.append(np.random.default_rng(0).random(12), np.nan)
    assert interval(np.tile(values, 7), np.tile(np.arange(13), 7)) == pytest.approx(
        interval(values, None)
    )


@pytest.mark.parametrize(
    ("entity", "message"),
    [
        ("custmer", "Did you mean 'customer'"),
        ("status", "both the label and the entity"),
        ("home", "has 2 different values, and needs 10"),
    ],
)
def test_an_entity_that_cannot_split_the_rows_is_refused(entity, message, tmp_path):
    snapshots(30).to_csv(tmp_path / "t.csv", index=False)
    label = {"column": "status", "positive": "late"}
    with pytest.raises(XstabError, match=message):
        user.load({"table": tmp_path / "t.csv"}, label=label, drop=[], reading={}, entity=entity)
