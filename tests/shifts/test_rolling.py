"""The rolling shift: its periods, its chain of models, and its report."""

import numpy as np
import pandas as pd
import pytest
from own_code import SOURCE, cell, judged, own_study, with_gaps
from sklearn.metrics import roc_auc_score
from workspace import snapshots

import xstab
from xstab.config.shifts import Rolling
from xstab.errors import XstabError
from xstab.metrics.intervals import estimate, pooled
from xstab.report.stability.findings import findings
from xstab.report.stability.plot_periods import period_figures
from xstab.shifts.rolling import chain, roles
from xstab.store.manifest import read_manifest
from xstab.store.scores import Margins

YEARS = {"column": "opened", "every": "year", "min_rows": 50}
TREES = {"xgboost": {"n_estimators": 4, "max_depth": 2, "subsample": 0.8}}
CONTROLS = ["resample", "rounding", "order", "init", "explainer"]


def chained(counts, labels=None, **settings):
    """A table with these numbers of rows in the months of 2021."""
    months = np.repeat(pd.date_range("2021", periods=len(counts), freq="MS"), counts)
    table = pd.DataFrame(
        {"day": months + pd.Timedelta(days=9), "_label": np.arange(sum(counts)) % 2}
    )
    if labels:
        table.loc[table["day"].dt.month == labels, "_label"] = 1
    given = {"kind": "rolling", "column": "day", "every": "month", "min_rows": 20} | settings
    return chain(table, roles(table, 0.2, 0), **Rolling(**given).options)


def names(periods):
    return [(period.name.replace("2021-", ""), len(period.rows)) for period in periods]


def test_a_growing_and_a_sliding_window_by_hand():
    counts = [20, 30, 40, 50, 60]
    growing, sliding = (chained(counts, start="2021-03-01", window=w) for w in (None, 2))
    assert names(growing.trained) == [("01 to 02", 50), ("01 to 03", 90), ("01 to 04", 140)]
    assert names(sliding.trained) == [("01 to 02", 50), ("02 to 03", 70), ("03 to 04", 90)]
    assert names(growing.judged) == names(sliding.judged) == [("04", 50), ("05", 60)]
    assert names(chained(counts, end="2021-04-01").judged) == [("03", 40)]


def test_a_row_at_a_cutoff_is_in_the_later_period():
    found = chained([20, 30, 40], every=None, cutoffs=["2021-02-10", "2021-03-10"])
    assert names(found.trained[:1] + found.judged) == [("before 02-10", 20), ("from 03-10", 40)]


def test_a_period_with_too_few_rows_or_one_class_is_named_and_joined():
    found = chained([20, 5, 0, 30, 40, 20, 30, 3], labels=5)
    assert found.added == ["2021-02 to 2021-04", "2021-05 to 2021-06"]
    assert names(found.judged) == [("05 to 06", 60), ("07 to 08", 33)]
    assert [note.replace("2021-", "") for note in found.notes] == [
        "The period 02 has only 5 rows, and is joined to 03.",
        "The period 02 to 03 has only 5 rows, and is joined to 04.",
        "The period 05 has only one class, and is joined to 06.",
        "The period 08 has only 3 rows, and is joined to 07.",
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"every": "year"}, "has 0 periods"),
        ({"start": "2021-03-01"}, "has 1 period of"),
        ({"start": "2020-01-01"}, "first model .* would have no rows"),
        ({"start": "March"}, "a date such as"),
        ({"end": "2020-01-01"}, "no row before its `end`"),
        ({"column": "_label"}, "needs dates"),
        ({"column": "dy"}, "Did you mean 'day'"),
        ({"every": None, "cutoffs": ["2021-03-01", "2021-02-01"]}, "must rise"),
        ({"cutoffs": ["2021-02-01", "2021-03-01"]}, "either `every`"),
    ],
    ids=range(9),
)
def test_a_chain_that_cannot_be_made_gets_a_message(settings, message):
    with pytest.raises(ValueError, match=message):
        chained([20, 30, 40], **settings)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    return own_study(
        tmp_path_factory.mktemp("rolling"),
        shifts={"rolling": YEARS},
        models=TREES | {"m": {"kind": "mine.py:pipeline"}},
        updates={"keep": {}, "retrain": {}, "finetune": {"rounds": 3}},
        controls=["init"],
    ).run_here()


def rows_of(path, part):
    rows = pd.read_parquet(path, columns=["_draw", "_row", "_entity"])
    return rows[(rows["_draw"] == -1) == (part == "judged")]


@pytest.mark.parametrize("entity", [False, True])
def test_no_row_trains_a_model_that_is_then_judged_on_it(tmp_path, entity):
    """Each job that measures models is traced back through every job that went into them."""
    table = snapshots().rename(columns={"month": "opened"}) if entity else with_gaps()
    shift = {"every": "quarter"} if entity else {}
    space = own_study(
        tmp_path,
        table,
        dataset={"drop": [], "entity": "customer"} if entity else {},
        shifts={
            "rolling": YEARS | shift,
            "sliding": YEARS | shift | {"kind": "rolling", "window": 1},
        },
        models=TREES | {"logistic": {}},
        updates=["keep", "retrain", "finetune", "stabilise"],
        explainers=["lime"],
        reasons={"adverse": "late", "decline_rate": 0.3},
        controls=CONTROLS,
    )
    jobs = {job.output: job for job in space.plan().jobs.values()}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        for job in (job for job in jobs.values() if job.rule in ("prepare", "shift")):
            job.work()(job)

    def trained_on(job):
        own = {job.inputs["data"]} if job.stage == "train" else set()
        return own.union(*(trained_on(jobs[path]) for path in job.inputs.values()))

    pairs = {
        (j.inputs["held_out"], d)
        for j in jobs.values()
        if "held_out" in j.inputs
        for d in trained_on(j)
    }
    assert len(pairs) > 20
    for held_out, data in pairs:
        tested, trained = (
            rows_of(tmp_path / held_out, "judged"),
            rows_of(tmp_path / data, "trained"),
        )
        assert table["opened"][trained["_row"]].max() < table["opened"][tested["_row"]].min()
        if entity:
            assert not set(table["customer"][trained["_row"]]) & set(
                table["customer"][tested["_row"]]
            )


def periods(space):
    return pd.read_parquet(space.results / "s" / "periods.parquet").query("shift == 'rolling'")


def test_each_link_goes_on_from_the_one_before(space):
    for period, trees in (("2020", 11), ("2021", 14)):
        fitted = xstab.load_model(space.results, "s", model="m", update="finetune", period=period)
        assert fitted.estimator[-1].booster_.num_trees() == trees


def test_quality_is_of_the_whole_next_period_and_a_gain_is_over_the_first_model(space):
    table, aucs = pd.read_csv(space.folder / "loans.csv"), {}
    for update in ("keep", "retrain"):
        for period in (2020, 2021):
            rows = table[table["opened"].str.startswith(str(period + 1))]
            names = {"model": "xgboost", "update": update, "period": str(period)}
            assert judged(space, **names).index.equals(rows.index)
            for trial in (0, 1):
                fitted = xstab.load_model(space.results, "s", trial=trial, **names)
                auc = roc_auc_score(rows["status"] == "late", fitted.predict_proba(rows)[:, 1])
                aucs.setdefault(update, []).append(auc)
    found = space.summary().query(
        "model == 'xgboost' and update == 'retrain' and shift == 'rolling'"
    )
    found = found.set_index("metric")["mean"]
    assert found["auc"] == pytest.approx(np.mean(aucs["retrain"]))
    assert found["auc_gain"] == pytest.approx(np.mean(aucs["retrain"]) - np.mean(aucs["keep"]))


def test_explanations_are_compared_with_the_previous_and_the_first_model(space):
    names = {"model": "m", "period": "2021"}
    new = xstab.load_attributions(space.results, "s", update="finetune", **names)
    olds = {
        "previous": xstab.load_attributions(
            space.results, "s", update="finetune", base=True, **names
        ),
        "first": xstab.load_attributions(space.results, "s", update="keep", **names),
    }
    found = periods(space).query("model == 'm' and update == 'finetune' and period == '2021'")
    for against, old in olds.items():
        own = found[found["against"] == against]
        before, after = (each.iloc[:, 3:].to_numpy() for each in (old, new))
        distance = np.linalg.norm(after - before, axis=1).mean()
        assert own.query("metric == 'l2'")["mean"].item() == pytest.approx(distance)
        was, now = (np.abs(each[:, 0]) / np.abs(each).sum(axis=1) for each in (before, after))
        change = own.query("metric == 'share_change' and feature == 'income'")["mean"].item()
        assert change == pytest.approx((now - was).mean())
    assert not olds["previous"].equals(olds["first"])


def test_the_report_goes_through_time(space):
    figure = dict(period_figures(space.study()))["periods-m-tree_shap"]
    own = periods(space).query("model == 'm' and update == 'finetune'")
    panels = [("auc", "first"), ("sa", "previous"), ("sa", "first")]
    for ax, (metric, against) in zip(figure.axes[1::2], panels, strict=True):
        wanted = own[(own["metric"] == metric) & (own["against"] == against)]["mean"]
        assert ax.lines[-1].get_ydata().tolist() == wanted.tolist()
        assert len(ax.lines) == 2  # beside the first model's AUC, or the control
    assert "After 2 updates with retrain, up to 2021" in findings(space.study())[-1]
    assert read_manifest(space.results, "s")["cells"][0]["link"]["judged_on"] == "2021"
    assert cell(space, control="init", period="2021")


def test_one_more_period_in_the_file_trains_only_the_new_link(tmp_path):
    table = with_gaps(900).sort_values("opened", ignore_index=True)
    table.loc[table["opened"] >= "2022-06-01", "home"] = "boat"
    space = own_study(
        tmp_path,
        table[table["opened"] < "2021-07-01"],
        trials=1,
        shifts={"rolling": YEARS},
        models={"m": {"kind": "mine.py:pipeline", "last": "logistic"}},
        updates=["retrain", "stabilise"],
        reasons={"adverse": "late", "decline_rate": 0.3, "rows": 50},
    )

    def train():
        space.run(*(j.output for j in space.plan().jobs.values() if j.stage == "train"), cores=1)

    train()
    before = space.stored("train*/*.*")
    table.to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "mine.py").write_text(SOURCE + "\n# A comment.\n")
    train()
    after = space.stored("train*/*.*")
    assert (len(before), before.items() <= after.items()) == (3, True)
    labels = {tmp_path / job.output: job.label for job in space.plan().jobs.values()}
    assert sorted(labels[path] for path in after if path not in before) == [
        f"Training m after rolling 2021 ({update})" for update in ("retrain", "stabilise")
    ]
    assert "train_on_cpu" not in space.pending()


def test_one_more_cutoff_trains_only_the_new_link(tmp_path):
    def trained(cutoffs):
        shifts = {"rolling": {"column": "opened", "cutoffs": cutoffs, "min_rows": 50}}
        space = own_study(tmp_path, shifts=shifts, models=TREES, updates=["finetune"])
        return {name: job.label for name, job in space.plan().jobs.items() if job.stage == "train"}

    cutoffs = ["2020-01-01", "2020-07-01", "2021-01-01", "2022-01-01"]
    before, after = trained(cutoffs[:3]), trained(cutoffs)
    assert [after[name] for name in after.keys() - before.keys()] == [
        "Training xgboost after rolling from 2021-01-01 (finetune)"
    ]


def test_a_mistake_in_the_periods_stops_the_run_before_any_job(tmp_path):
    with pytest.raises(XstabError, match="needs 2 to"):
        own_study(tmp_path, shifts={"rolling": YEARS | {"min_rows": 400}}).plan()


def test_the_interval_of_a_mean_over_periods_is_that_of_a_stratified_sample():
    rng = np.random.default_rng(0)
    sets = [rng.normal(centre, 1, count) for centre, count in ((0, 500), (9, 2000))]
    parts = [Margins(np.full((5, 1), rows.mean()), rows) for rows in sets]
    error = np.sqrt(sum(rows.var(ddof=1) / len(rows) for rows in sets)) / 2
    for related, factor in ((False, 1), (True, np.sqrt(2))):
        found = estimate(pooled(parts, related=related))
        assert found.mean == pytest.approx((sets[0].mean() + sets[1].mean()) / 2)
        assert found.ci_high - found.mean == pytest.approx(1.96 * error * factor, rel=0.005)
