"""For a validator: approval rates, a page to sign, a short form, and gates that need evidence."""

import json
import re
from functools import cache

import numpy as np
import pytest
from lending import NUMBERS, applications, xgboost
from markdown_it import MarkdownIt
from statsmodels.stats.proportion import proportion_confint

import xstab
from xstab.audit.figures.approvals import ratios_to_highest
from xstab.errors import XstabError
from xstab.metrics.words import number

TRAIN, LABELS = applications(600, 0)
ROWS, BAD = applications(500, 1)
ROWS = ROWS.assign(bad=BAD, band=np.where(ROWS["income"] > 5, "high", "low"))


@cache
def seeded(seed, rows=600):
    some = np.random.default_rng(seed).permutation(600)[:rows]
    return xgboost(subsample=0.5, random_state=seed).fit(TRAIN[NUMBERS].iloc[some], LABELS[some])


def no_twin():
    """It reads one column alone."""
    return xgboost().fit(TRAIN[NUMBERS].assign(late=0, income=0), LABELS)


def audit(rows=ROWS, **options):
    return xstab.compare(seeded(0), seeded(1), rows, adverse=1, **options)


def with_wilson(hits, rows):
    return np.column_stack([hits / rows, *proportion_confint(hits, rows, method="wilson")])


def test_approval_rates_their_ratios_and_the_gate(tmp_path):
    result = audit(group=["home", "band"], fail_under={"approval_ratio": 0.8})
    found = result.approvals.set_index(["column", "group"]).sort_index()
    for side, seed in (("old", 0), ("new", 1)):
        approved = ROWS.assign(yes=seeded(seed).predict(ROWS[NUMBERS]) == 0)
        for column in ("home", "band"):
            hits, rows = approved.groupby(column)["yes"].agg(["sum", "size"]).to_numpy().T
            own = found.loc[column].filter(like=side).to_numpy()
            np.testing.assert_allclose(own[:, :3], with_wilson(hits, rows))
            np.testing.assert_allclose(own[:, 3], hits / rows / (hits / rows).max())
    assert result.gates[0].value == found.loc[("band", "low"), "new_ratio"] < 0.8
    assert "approves 'low' least" in " ".join(str(result).split()) and not result.passed
    result.save(tmp_path)
    assert (tmp_path / "approvals.csv").is_file() and str(xstab.load_audit(tmp_path)) == str(result)
    assert not audit(ROWS.assign(one="all"), group="one", fail_under={"approval_ratio": 0}).passed
    with pytest.raises(XstabError, match="needs groups"):
        audit(fail_under={"approval_ratio": 0.8})


@pytest.mark.parametrize("rates", [(0.6, 0.6, 0.6), (0.9, 0.5, 0.1), (0.05, 0.5, 0.98)])
def test_a_ratios_interval_covers_the_truth(rates):
    rng, rows, truth = (
        np.random.default_rng(0),
        np.array([400, 60, 25]),
        np.divide(rates, max(rates)),
    )
    ends = np.array(
        [ratios_to_highest(with_wilson(rng.binomial(rows, rates), rows)) for _ in range(600)]
    )
    assert ((ends[:, :, 1] <= truth) & (truth <= ends[:, :, 2])).mean(axis=0).min() > 0.925
    assert np.mean(ends[:, :, 2] - ends[:, :, 1]) < 0.3


def test_about_reaches_the_page_and_the_short_form_as_text(tmp_path):
    owner = "<b>R&D</b> | *risk* [x](http://y) _a_ www.z.org #1"
    text = f"old: {{name: cards, version: 1.10}}\nperiod: 2024-01\nowner: '{owner}'\n"
    text += "sign: Head of risk\n"
    (tmp_path / "about.yaml").write_text(text)
    result = audit(about=tmp_path / "about.yaml", fail_under={"same_reasons": 1})
    page = result.save(tmp_path).read_text()
    for shown in (
        "cards, version 1.10",
        "2024-01",
        "<h3>Head of risk</h3>",
        "no claim of compliance",
    ):
        assert shown in page
    assert "<b>R" not in page and "Signatures" not in audit().to_html()
    short = MarkdownIt("commonmark").enable("table").render((tmp_path / "summary.md").read_text())
    assert (
        f"<li>Owner: {owner.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}</li>"
        in short
    )
    assert f"<td>{result.summary['reasons_changed'].value:.1%}</td>" in short
    assert "Gate missed" in short and "<code>xstab stabilise</code>" in short
    with pytest.raises(XstabError, match="About: Expected keys and values"):
        audit(about=["a"])


def test_a_users_own_summary_stays(tmp_path):
    (tmp_path / "summary.md").write_text("mine")
    for _ in range(2):
        audit().save(tmp_path)
    assert (tmp_path / "summary.md").read_text() == "mine"


TWINS = range(2, 7)
LACKING = {
    "It takes 5 twins or more, and not 4": lambda: {"twins": map(seeded, TWINS[:4])},
    "It takes 100 rows or more": lambda: {"twins": map(seeded, TWINS), "rows": ROWS[:150]},
    "within 20 points of the twins' mean": lambda: {
        "twins": [*map(seeded, TWINS), no_twin()],
        "rows": applications(1200, 2)[0],
    },
    "nearer to each other": lambda: {"twins": [seeded(9, 60)] * 5},
    "predict the outcomes worse": lambda: {
        "twins": [seeded(n, 25) for n in TWINS],
        "label": "bad",
    },
    "not give a model like the old one": lambda: {
        "train": TRAIN.assign(bad=LABELS)[:60],
        "label": "bad",
    },
}


def test_enough_twins_pass():
    result = audit(twins=map(seeded, TWINS), label="bad", fail_under={"within_noise": 1})
    assert (
        result.passed and not result.warnings and "is within noise" in " ".join(str(result).split())
    )


@pytest.mark.parametrize("why", LACKING)
def test_less_evidence_misses_the_gate_and_says_what_is_enough(why, tmp_path):
    result = audit(**LACKING[why](), fail_under={"within_noise": 1})
    text = " ".join(str(result).split())
    assert not result.passed and why in text and "too little evidence" in text
    assert "xstab stabilise" not in text and "no more than retraining" not in text
    result.save(tmp_path)
    assert not xstab.load_audit(tmp_path).passed and json.loads(result.to_json())["passed"] is False


@pytest.mark.parametrize(
    ("gates", "step"),
    [
        ({"fail_under": {"auc_gain": 0.2}}, "keep the old model"),
        ({"fail_over": {"psi": 0}}, "Recalibrate"),
        ({"fail_over": {"newly_declined": 0}}, "flips fewer decisions"),
        (
            {"fail_under": {"same_reasons": 1, "auc_gain": 0.2}},
            "old one's reasons. Also, keep the old",
        ),
    ],
)
def test_the_next_step_fits_the_gate(gates, step):
    assert step in " ".join(str(audit(label="bad", **gates)).split())


def test_a_narrow_miss_says_how_many_rows_would_do():
    found = audit().summary["decision_changed"]
    limit = 1 - found.value - (found.ci_high - found.value) / 2
    result = audit(fail_under={"same_decision": limit}, gate_on="interval")
    assert re.search(r"rests on 500, and would take about 2,00[01]", " ".join(str(result).split()))


def test_a_gain_is_never_rounded_across_zero():
    shown = [number(value, "+z.3f") for value in (-0.00024, 0.00004, -0.0126, -1e-9, 0)]
    assert shown == ["-0.0002", "+0.00004", "-0.013", "+0.000", "+0.000"]


def test_no_figure_is_rounded_onto_a_limit_that_it_misses():
    changed = audit().summary["decision_changed"].value  # a whole number of five-hundredths
    result = audit(ROWS[:-1], fail_under={"same_decision": 1 - changed})
    found = result.summary["decision_changed"].value
    assert not result.passed and f"{found:.1%}" == f"{changed:.1%}"
    for text in (str(result), result.to_markdown(), result.to_html()):
        assert f"{found:.2%}" in text


def test_reason_codes_with_only_a_header(tmp_path):
    (tmp_path / "reasons.csv").write_text("Feature,Reason\n")
    with pytest.raises(XstabError, match="There are none"):
        audit(reasons=tmp_path / "reasons.csv")
