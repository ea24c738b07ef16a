"""The noise floor: a twin in the update's place is seldom beyond it, and a real change is."""

from functools import cache

import numpy as np
import pytest
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, xgboost
from scipy import stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import xstab
from xstab.audit.figures.noise import floor
from xstab.audit.figures.table import FIGURES
from xstab.metrics.intervals import Measure

TRAIN, LABELS = applications(600, 0)
ROWS = applications(400, 1)[0]
CHANGED = (LABELS | (TRAIN["income"] > 5.5)) & (TRAIN["debt ratio"] < 0.8)  # another world


@cache
def seeded(seed, changed=False):
    model = xgboost(subsample=0.5, colsample_bynode=0.7, random_state=seed)
    return model.fit(TRAIN[NUMBERS], CHANGED if changed else LABELS)


def audit(old, new, rows=ROWS, **options):
    return xstab.compare(old, new, rows, adverse=1, **options)


def test_a_twins_line_is_its_own_audit():
    options = {"reference": "old", "reasons": {"Money": ["income", "debt ratio"]}}
    result = audit(seeded(0), seeded(1, True), twins=[seeded(2), seeded(3)], **options)
    lines = result.twins.set_index("model")
    for name, other in (("update", seeded(1, True)), ("twin 2", seeded(3))):
        alone = audit(seeded(0), other, **options).summary
        assert all(lines.loc[name, figure] == alone[figure].value for figure in result.noise)


def test_the_limit_is_students_prediction_interval():
    shares = np.array([0.1, 0.2, 0.15, 0.25])
    figure = FIGURES["reasons_changed"]
    found = floor(
        figure, Measure(0.5, 0, 1, 10**6), [Measure(share, 0, 1, 10**6) for share in shares]
    )
    wanted = stats.t(3, shares.mean(), shares.std(ddof=1) * 1.25**0.5).ppf(0.975)
    assert (found.limit, found.beyond) == (pytest.approx(wanted), True)
    assert not floor(figure, Measure(0.02, 0, 1, 50), [Measure(0, 0, 1, 50)] * 5).beyond  # one row


def test_in_simulation_a_twin_is_seldom_beyond_noise_and_a_planted_change_is():
    rng, verdicts = np.random.default_rng(0), {False: [], True: []}
    for trial in range(50):
        old, new, *twins = rng.choice(60, 7, replace=False).tolist()
        changed = trial >= 40
        result = audit(seeded(old), seeded(new, changed), twins=map(seeded, twins))
        verdicts[changed].append(result.beyond_noise)
    assert np.mean(verdicts[False]) <= 0.1
    assert all(verdicts[True])


def test_without_enough_twins_nothing_is_claimed():
    gate = {"fail_under": {"within_noise": 1}}
    assert "share of the change due to chance is unknown" in " ".join(
        str(audit(seeded(0), seeded(1))).split()
    )
    result = audit(seeded(0), seeded(1), twins=seeded(2), **gate)
    assert (result.beyond_noise, result.passed) == (None, False)
    assert audit(seeded(0), seeded(0), twins=map(seeded, range(1, 6)), **gate).passed


@pytest.mark.parametrize(
    ("model", "how"),
    [
        (in_pipeline(lightgbm(subsample=0.5, subsample_freq=1)), "seeds"),
        (in_pipeline(RandomForestClassifier(5, max_depth=4, random_state=3)), "seeds"),
        (catboost(cat_features=["home"]), "seeds"),
        (HistGradientBoostingClassifier(max_iter=8, max_features=0.5, random_state=0), "seeds"),
        (in_pipeline(LogisticRegression(solver="saga", random_state=0)), "resampling"),
        (lightgbm(), "resampling"),
    ],
)
def test_twins_are_made_by_seeds_or_else_by_resampling(model, how):
    words = np.where(LABELS, "bad", "good")
    model.fit(TRAIN.astype({"home": "category"}), words)
    before = model.predict_proba(ROWS.astype({"home": "category"}))
    train = TRAIN.assign(status=words).iloc[:, ::-1]
    result = xstab.compare(model, model, ROWS, adverse="bad", train=train, label="status", refits=5)
    assert result.settings["twins"] == how
    assert ("bootstrap" in result.statements["Twins"]) == (how == "resampling")
    assert result.twins["decision_changed"][1:].nunique() > 1 and len(result.twins) == 6
    assert result.beyond_noise is False
    assert result.warnings == []
    np.testing.assert_array_equal(model.predict_proba(ROWS.astype({"home": "category"})), before)


@pytest.mark.parametrize("model", [seeded(0), LogisticRegression().fit(TRAIN[NUMBERS], LABELS)])
def test_training_rows_that_are_not_the_old_models_are_found_out(model):
    result = audit(model, model, train=TRAIN.assign(y=CHANGED), label="y")
    assert "the twins overstate chance" in result.warnings[0]


@pytest.mark.parametrize(
    ("old", "options", "words"),
    [
        (seeded(0).get_booster(), {}, "does not keep its recipe"),
        (
            CalibratedClassifierCV(FrozenEstimator(seeded(0))).fit(TRAIN[NUMBERS], LABELS),
            {},
            "is frozen",
        ),
        (seeded(0), {"label": None}, "`train` needs the outcomes"),
        (seeded(0), {"twins": [seeded(1)]}, "not both"),
        (seeded(0), {"train": TRAIN}, "Training rows: The rows have no column 'y'"),
        (
            seeded(0),
            {"train": None, "label": None, "twins": [xgboost().fit(TRAIN[["late"]], LABELS)]},
            "Twin 1: Its columns and the old model's differ",
        ),
    ],
)
def test_twins_that_cannot_be_had_are_refused(old, options, words):
    with pytest.raises(xstab.XstabError, match=words):
        audit(old, seeded(1), **{"train": TRAIN.assign(y=LABELS), "label": "y"} | options)


def test_training_rows_go_by_name_and_by_the_named_bad_outcome():
    model, rows = LogisticRegression().fit(TRAIN[NUMBERS].to_numpy(), LABELS), ROWS[NUMBERS]
    plain = audit(model, model, rows, train=TRAIN[NUMBERS].assign(y=LABELS), label="y")
    train = TRAIN[NUMBERS[::-1]].assign(y=np.where(LABELS, "default", "paid"))
    assert (
        audit(model, model, rows, train=train, label="y", bad_label="default").noise == plain.noise
    )


def test_seeds_count_even_where_every_probability_is_tiny():
    labels = np.arange(600) % 150 == 0
    model = xgboost(subsample=0.8, base_score=1e-4, eta=0.1, min_child_weight=0)
    model.fit(TRAIN[NUMBERS], labels)
    options = {"train": TRAIN.assign(y=labels), "label": "y", "reference": "all"}
    assert audit(model, model, **options).settings["twins"] == "seeds"
