"""Outcomes, groups and gates, against scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from lending import linear
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.multitest import multipletests

import xstab
from xstab.audit.figures.groups import _p_value
from xstab.metrics import performance

OLD, NEW = linear(-0.2, a=1.5, b=0.1, c=0.3), linear(a=1, b=1, c=0.3)


def table(count, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, 3)), columns=[*"abc"])
    return rows.assign(bad=(rows["a"] + rows["b"] + rng.logistic(size=count) > 0).astype(int))


ROWS = table(500)
RISKS = [model.predict_proba(ROWS[[*"abc"]])[:, 1] for model in (OLD, NEW)]


def audit(rows=ROWS, old=OLD, new=NEW, **options):
    return xstab.compare(old, new, rows, **{"adverse": 1, "label": "bad"} | options)


def ks(bad, risk):
    return stats.ks_2samp(risk[bad == 1], risk[bad == 0], method="asymp").statistic


def calibration(bad, risk):
    return np.abs(np.subtract(*calibration_curve(bad, risk, n_bins=10, strategy="quantile"))).mean()


PEERS = {
    "auc": metrics.roc_auc_score,
    "ks": ks,
    "log_loss": metrics.log_loss,
    "calibration_error": calibration,
}


@pytest.mark.parametrize("name", PEERS)
def test_figures_and_paired_intervals_are_those_of_the_libraries(name):
    peer, bad = PEERS[name], ROWS["bad"].to_numpy()
    line = audit().outcomes.set_index("metric").loc[name]
    assert [line["old"], line["new"]] == pytest.approx([peer(bad, risk) for risk in RISKS])
    low, high = stats.bootstrap(
        (bad, *RISKS),
        lambda bad, old, new: peer(bad, new) - peer(bad, old),
        paired=True,
        n_resamples=300,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    assert [line["ci_low"], line["ci_high"]] == pytest.approx([low, high], abs=(high - low) / 5)


def test_ks_takes_tied_scores_together():
    scores, bad = RISKS[0].round(1), ROWS["bad"].to_numpy()
    assert performance.ks(scores, bad)(np.ones(500)) == pytest.approx(ks(bad, scores))


def test_outcome_rates_leave_out_rows_without_a_label():
    rows = ROWS.assign(bad=ROWS["bad"].mask(ROWS.index % 5 == 0))
    old, new = (risk >= 0.5 for risk in RISKS)
    rates = audit(rows).outcome_rates
    for name, chosen in (("newly_declined", ~old & new), ("newly_approved", old & ~new)):
        labels = rows["bad"][chosen]
        assert (rates[name].value, rates[name].rows) == (
            pytest.approx(labels.mean()),
            labels.count(),
        )


def test_the_label_may_be_spelt_or_turned_in_any_way():
    wanted, words = audit().outcomes, ROWS["bad"].map({0: "paid", 1: "default"})
    flipped = [
        linear(-m.intercept_[0], **dict(zip("abc", -m.coef_[0], strict=True))) for m in (OLD, NEW)
    ]
    for result in (
        audit(ROWS.assign(bad=words), bad_label="default"),
        audit(ROWS.assign(bad=ROWS["bad"].map({0: "no", 1: "yes"}))[::-1]),
        audit(ROWS.assign(bad=1 - ROWS["bad"]), *flipped, adverse=0),
    ):
        pd.testing.assert_frame_equal(result.outcomes, wanted)
    with pytest.raises(xstab.XstabError, match="name the bad one as `bad_label`"):
        audit(ROWS.assign(bad=words))
    assert "wrong way round" in " ".join(audit(ROWS.assign(bad=1 - ROWS["bad"])).warnings)


def test_points_have_an_auc_but_no_log_loss_and_never_see_the_label():
    def points(rows):
        assert "bad" not in rows
        return 600 - 40 * rows["a"]

    result = audit(old=points, new=points, adverse="low", threshold=600)
    assert result.outcomes["metric"].tolist() == ["auc", "ks"]
    assert result.outcomes["old"][0] == pytest.approx(metrics.roc_auc_score(ROWS["bad"], ROWS["a"]))


def test_psi_by_hand():
    """Ten rows of the lowest tenth move to the highest: 20 and 20 rows become 10 and 30."""
    old = np.arange(200) / 200
    data = pd.DataFrame({"s": old, "t": np.where(old < 0.05, 0.99, old), "a": 1.0 + old})
    result = xstab.compare(data[["a"]], data[["a"]], data, adverse=1, scores=["s", "t"])
    assert result.summary["psi"].value == pytest.approx(-0.05 * np.log(0.5) + 0.05 * np.log(1.5))
    assert audit(new=OLD).summary["psi"].value == 0


@pytest.mark.parametrize("limit", [0, 0.001])
def test_no_update_at_all_is_no_gain(limit):
    gate = {"fail_under": {"auc_gain": limit, "log_loss_gain": limit}}
    assert [check.passed for check in audit(new=OLD, **gate).gates] == [False, False]
    assert audit(**gate, gate_on="interval").passed
    assert not any(check.passed for check in audit(old=NEW, new=OLD, **gate).gates)


def test_an_upper_limit():
    psi = audit().summary["psi"]
    assert audit(fail_over={"psi": psi.value}).passed
    assert not audit(fail_over={"psi": psi.value}, gate_on="interval").passed
    assert "which is over" in str(audit(fail_over={"psi": psi.value / 2}).gates[0])


def test_a_gate_on_two_rows_warns_and_misses_on_its_interval():
    rows = pd.DataFrame({"a": [*[1.0] * 46, 9, 9, *[-1] * 40], "b": 0.0})
    models = {"old": linear(a=1, b=1), "new": linear(-5, a=1, b=1), "label": None}
    gate = {"fail_under": {"same_main_reason": 0.9}}
    result = audit(rows, **models, **gate)
    assert result.passed
    assert "only 2 of the 48 rows" in " ".join(result.warnings)
    assert "same_main_reason rests on only 2 rows" in " ".join(result.warnings)
    (check,) = audit(rows, **models, **gate, gate_on="interval").gates
    assert check.bound == pytest.approx(stats.binomtest(2, 2).proportion_ci(method="wilson").low)
    assert not check.passed
    assert not audit(rows[45:50], **models, fail_under={"sa": 0.9}, gate_on="interval").passed


def test_groups_are_tested_and_the_worst_is_gated():
    rows = ROWS.assign(side=np.where(ROWS["b"] > 0.5, "high", "low"), third=ROWS.index % 3)
    limit = 1 - audit().summary["main_reason_changed"].value  # which the rows as a whole just keep
    gate = dict.fromkeys(["worst_group_same_main_reason", "same_main_reason"], limit)
    result = audit(rows, group=["side", "third"], fail_under=gate)
    tests, changed = result.group_tests, result.rows.dropna(subset="main_reason_changed")
    for column in ("side", "third"):
        counts = pd.crosstab(changed[column], changed["main_reason_changed"])
        found = tests.set_index(["column", "figure"]).loc[column, "main_reason_changed"]
        assert found["p_value"] == pytest.approx(stats.chi2_contingency(counts, False).pvalue)
    assert tests["differs"].tolist() == multipletests(tests["p_value"], method="holm")[0].tolist()
    assert set(tests.query("differs")["column"]) == {"side"}

    worst, overall = result.gates
    kept = 1 - changed.groupby("side")["main_reason_changed"].mean()
    assert (worst.group, worst.value) == ("side: high", pytest.approx(kept["high"]))
    assert (worst.passed, overall.passed) == (False, True)


def test_small_groups_get_an_exact_test():
    found = _p_value(np.array([1, 7]), np.array([9, 9]), np.random.default_rng(0))
    assert found == pytest.approx(stats.fisher_exact([[1, 8], [7, 2]]).pvalue, abs=0.005)


def test_groups_that_are_alike_are_seldom_said_to_differ():
    rng = np.random.default_rng(0)
    rows = rng.integers(3, 80, (300, 4))
    alarms = [_p_value(rng.binomial(n, 0.3), n, rng) <= 0.05 for n in rows[rows.min(1) > 16]]
    assert np.mean(alarms) < 0.1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"label": None, "fail_under": {"auc_gain": 0}}, "needs the outcomes"),
        ({"fail_under": {"worst_group_sa": 0.5}}, "needs groups"),
        ({"fail_under": {"within_noise": 1}}, "needs `twins`"),
        ({"fail_under": {"psi": 0.1}}, "Use `fail_over`"),
        ({"fail_over": {"sa": 0.1}}, "use `fail_under`"),
        ({"label": "a"}, "takes the label 'a' as a feature"),
        ({"label": "Bad"}, "Did you mean 'bad'"),
        ({"rows": ROWS.assign(bad=1)}, "both outcomes"),
        ({"gate_on": "mean"}, "Choose from: value, interval"),
    ],
)
def test_a_bad_option_is_refused(options, words):
    with pytest.raises(xstab.XstabError, match=words):
        audit(**options)


def test_psi_of_tied_scores_follows_their_real_moves():
    old, once = np.repeat([0.1, 0.4, 0.9], [50, 30, 20]), np.ones(100)
    assert performance.psi(old, old + 1e-6)(once) == performance.psi(old, old - 1e-6)(once) == 0
    moved = performance.psi(old, np.repeat([0.1, 0.4, 0.9], [30, 30, 40]))(once)
    assert moved == pytest.approx(-0.2 * np.log(0.6) + 0.2 * np.log(2))


def test_a_group_with_nothing_to_measure_does_not_pass_unremarked():
    rows = ROWS.assign(g=np.where(RISKS[1] < 0.5, "approved", "rest"))
    gate = {"group": "g", "fail_under": {"worst_group_same_main_reason": 0.1}}
    assert "no row to measure it on: 'g: approved'" in audit(rows, **gate).warnings[-1]
    assert not audit(rows, **gate, gate_on="interval").passed


@pytest.mark.parametrize("adverse", [0, 1])
def test_flips_by_their_definitions_and_their_gates(adverse):
    rows = ROWS.assign(bad=ROWS["bad"].mask(ROWS.index % 7 == 0))
    old, new = (model.predict(ROWS[[*"abc"]]) for model in (OLD, NEW))
    declined = ((old != adverse) & (new == adverse)).mean()
    flipped = ((old == rows["bad"]) & (new != rows["bad"]))[rows["bad"].notna()].mean()
    limits = {"newly_declined": declined + 0.001, "negative_flip_rate": flipped - 0.001}
    result = audit(rows, adverse=adverse, fail_over=limits)
    assert result.summary["newly_declined"].value == pytest.approx(declined)
    assert result.summary["negative_flip_rate"].value == pytest.approx(flipped)
    assert [gate.passed for gate in result.gates] == [True, False]
    same = audit(new=OLD).summary
    assert same["newly_declined"].value == same["negative_flip_rate"].value == 0


def test_negative_flips_need_a_label():
    assert "negative_flip_rate" not in audit(ROWS.drop(columns="bad"), label=None).summary
    with pytest.raises(xstab.XstabError, match="needs the outcomes"):
        audit(label=None, fail_over={"negative_flip_rate": 0.1})
