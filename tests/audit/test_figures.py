"""A figure is written once, and appears wherever figures do."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from lending import hand_worked, linear
from scipy import stats
from workspace import Workspace, loans, study, with_table

import xstab
from xstab.audit.figures.figure import Figure
from xstab.audit.figures.table import FIGURES, register
from xstab.metrics.table import METRICS, Metric
from xstab.report.stability.section import reasons_table

OLD, NEW, ROWS = hand_worked()
LET_OFF = Figure(
    "let_off",
    Metric("share let off", yes_or_no=True),
    lambda audit: audit.decided(audit.old.declined & ~audit.new.declined),
    better="lower",
)
PUSH = Figure(
    "push", Metric("push of a", low=-np.inf, high=np.inf), lambda audit: audit.new.values[:, 0]
)


@pytest.fixture(autouse=True)
def own_tables():
    with mock.patch.dict(FIGURES), mock.patch.dict(METRICS):
        yield


def audit(**options):
    rows = ROWS.assign(branch=[*"xxxyy"])
    return xstab.compare(
        OLD, NEW, rows, adverse=1, reference=ROWS[:1] * 0, group="branch", **options
    )


def test_a_made_up_share_is_gated_grouped_set_beside_twins_and_shown(tmp_path):
    register(LET_OFF)  # of the five rows it is true of `s` alone, which is in branch y
    limits = {"let_off": 0.25, "worst_group_let_off": 0.25}
    result = audit(twins=[OLD, linear(-100, a=2, b=1, c=-1)], fail_over=limits)

    wilson = stats.binomtest(1, 5).proportion_ci(method="wilson")
    assert list(vars(result.summary["let_off"]).values()) == pytest.approx([0.2, *wilson, 5])
    assert result.rows["let_off"].tolist() == [False, False, False, True, False]
    assert [(gate.passed, gate.value, gate.group) for gate in result.gates] == [
        (True, 0.2, None),
        (False, 0.5, "branch: y"),
    ]
    assert result.groups["let_off"].tolist() == [0, 0.5]
    assert result.group_tests.set_index("figure").loc["let_off", "worst_group"] == "y"
    assert result.twins["let_off"].tolist() == [0.2, 0, 0.8]
    assert result.noise["let_off"].mean == 0.4

    assert "Share let off (let_off) is 20.0% (3.6% to 62.4%)." in str(result)
    page = result.save(tmp_path).read_text("utf-8")
    assert "<li>Share let off (let_off) is 20.0%" in page
    assert page.count("<th>Share let off</th>") == 2  # of the twins, and of the groups
    assert xstab.load_audit(tmp_path).to_html() == page
    with pytest.raises(xstab.XstabError, match="Use `fail_over`"):
        audit(fail_under={"let_off": 0.1})

    del FIGURES["let_off"]
    with pytest.raises(xstab.XstabError, match="does not know the figures 'let_off'"):
        xstab.load_audit(tmp_path)


def test_a_mean_of_which_more_is_better_has_its_limit_below_the_twins(tmp_path):
    register(PUSH)
    rows, weights = pd.concat([ROWS] * 400, ignore_index=True), np.array([1.8, 2, 2.2, 2.1])
    twins = [linear(-1, a=weight, b=1, c=-1) for weight in weights]
    result = xstab.compare(
        OLD, NEW, rows, adverse=1, reference=ROWS[:1] * 0, twins=twins, fail_under={"push": 1}
    )
    means = weights * ROWS["a"].mean()
    limit = stats.t(3, means.mean(), means.std(ddof=1) * 1.25**0.5).ppf(0.025)
    result.save(tmp_path)
    for each in (result, xstab.load_audit(tmp_path)):
        assert (each.noise["push"].limit, each.noise["push"].beyond) == (pytest.approx(limit), True)
        assert str(each.gates[0]) == "Gate missed: push is 0.800, which is under 1."


def test_a_made_up_figure_is_among_a_studys_results(tmp_path):
    register(LET_OFF)
    loans(1000).to_csv(tmp_path / "loans.csv", index=False)
    settings = study(
        models=["logistic"],
        explainers={"kernel_shap": {"rows": 2}},
        shifts={"temporal": {"column": "opened", "cutoff": "2020-01-01"}},
        reasons={"adverse": "paid", "threshold": 0.5},
    )
    space = Workspace(tmp_path).write(with_table(settings)).run_here()
    found = space.summary().set_index("metric")["mean"]
    assert found["let_off"] == pytest.approx(found["base_declined"] - found["declined_by_both"])
    assert found["let_off"] > 0
    assert reasons_table(space.study())["let_off"].item() == pytest.approx(found["let_off"])
