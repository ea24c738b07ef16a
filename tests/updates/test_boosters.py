"""Each update of boosted trees gives the model that the library gives when it is called by hand."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost

from xstab.config.kinds import settings_for
from xstab.config.models import MODELS
from xstab.data.features import Features
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.explainers.shapley.trees import tree_shap
from xstab.fitting import lightgbm as light
from xstab.fitting import xgboost as boosting
from xstab.fitting.members import saved_members
from xstab.fitting.task import Task

NUMBERS = Features.standardised([{"name": name} for name in "abcde"])
MIXED = replace(NUMBERS, frequencies={4: np.array([0.25, 0.25, 0.25, 0.25, 0])})
GROWTH = {"max_depth": 3, "learning_rate": 0.3, "subsample": 0.7, "colsample_bytree": 0.6}
OURS = {"xgboost": boosting, "lightgbm": light}


def table(seed, sign):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((500, 5)).round(1).astype(np.float32)
    rows[:, 4] = rng.integers(4, size=500)
    risk = rows[:, 0] * rows[:, 1] + rows[:, 2] + 2 * sign * (rows[:, 4] % 2 - 0.5)
    return rows, (risk + rng.normal(size=500) > 0.5).astype(np.int8)


OLD, NEW = table(0, 1), table(1, -1)
TASK = Task(rows=lambda draw: OLD, features=NUMBERS, trials=1, draws=range(1), seed=0)
ORDER, SEED = TASK.rng("order", 0).permutation(500), int(TASK.rng("init", 0).integers(2**31))


def ours(kind, step="fit", start=None, features=NUMBERS, options=None, **changes):
    """The arrays and their log-odds. What goes on from `start` is fitted on the new rows."""
    settings = settings_for(MODELS, kind, GROWTH | {"n_estimators": 8} | changes).options
    task = replace(TASK, features=features)
    task = replace(task, rows=lambda draw: NEW, start=lambda trial: start) if start else task
    ((_, arrays),) = getattr(OURS[kind], step)(task, **settings, **options or {})
    return arrays, OURS[kind].load(arrays, features, model=settings).scorer("log_odds")


def theirs(kind, rows, labels, start=None, **changes):
    settings = GROWTH | {"n_estimators": 8, "random_state": SEED, "n_jobs": 1} | changes
    if kind == "xgboost":
        return xgboost.XGBClassifier(**settings).fit(rows[ORDER], labels[ORDER], xgb_model=start)
    model = lightgbm.LGBMClassifier(**settings, subsample_freq=1, verbose=-1)
    return model.fit(rows[ORDER], labels[ORDER], init_model=start)


def margin(model, rows):
    if isinstance(model, xgboost.XGBClassifier):
        return model.predict(rows, output_margin=True)
    return model.booster_.predict(rows, raw_score=True)


@pytest.mark.parametrize("kind", OURS)
def test_a_booster_and_its_further_rounds_are_the_librarys(kind):
    base, scorer = ours(kind)
    first = theirs(kind, *OLD)
    np.testing.assert_allclose(scorer(NEW[0]), margin(first, NEW[0]), atol=1e-5)
    more = {"n_estimators": 3, "learning_rate": 0.05}
    # Saved and loaded, since a live XGBoost Booster also keeps the state of its random numbers.
    saved = first.booster_ if kind == "lightgbm" else first.get_booster().save_raw()
    expected = margin(theirs(kind, *NEW, start=saved, **more), NEW[0])
    np.testing.assert_allclose(ours(kind, start=base, **more)[1](NEW[0]), expected, atol=1e-5)


def test_a_refreshed_xgboost_leaf_is_a_newton_step_on_the_new_rows():
    whole = {"n_estimators": 1, "max_depth": 1, "subsample": 1, "colsample_bytree": 1}
    base, before = ours("xgboost", **whole)
    after = ours("xgboost", "refresh", base, **whole)[1]
    rows, labels = NEW
    prior, left = OLD[1].mean(), before(rows) == before(rows).min()
    for leaf in (left, ~left):
        step = (labels[leaf] - prior).sum() / (leaf.sum() * prior * (1 - prior) + 1)
        expected = np.log(prior / (1 - prior)) + 0.3 * step
        np.testing.assert_allclose(after(rows[leaf]), expected, atol=2e-3)


@pytest.mark.parametrize("decay_rate", [0.0, 0.9])
def test_a_refreshed_lightgbm_is_its_refit(decay_rate):
    base, before = ours("lightgbm")
    after = ours("lightgbm", "refresh", base, options={"decay_rate": decay_rate})[1]
    refitted = theirs("lightgbm", *OLD).booster_.refit(*NEW, decay_rate=decay_rate)
    np.testing.assert_allclose(after(NEW[0]), refitted.predict(NEW[0], raw_score=True), atol=1e-5)
    assert np.abs(after(NEW[0]) - before(NEW[0])).max() > 0.1


@pytest.mark.parametrize("kind", OURS)
def test_further_rounds_keep_the_order_of_levels_that_the_base_splits_assume(kind):
    base, before = ours(kind, features=MIXED)
    after = ours(kind, start=base, features=MIXED, learning_rate=1e-9)[1]  # the new rows reverse it
    np.testing.assert_allclose(after(NEW[0]), before(NEW[0]), atol=1e-5)


@pytest.mark.parametrize("kind", OURS)
def test_members_average_their_log_odds_and_are_explained_exactly(kind):
    arrays, scorer = ours(kind, features=MIXED, members=3)
    ranks, rows = {"ranks4": arrays["ranks4"]}, NEW[0][:40]
    alone = [
        OURS[kind]
        .load(ranks | {"booster": np.frombuffer(saved, np.uint8)}, MIXED, model={})
        .scorer("log_odds")(rows)
        for saved in saved_members(arrays)
    ]
    assert len({tuple(scores) for scores in alone}) == 3
    np.testing.assert_array_equal(alone[0], ours(kind, features=MIXED)[1](rows))
    np.testing.assert_allclose(scorer(rows), sum(alone) / 3, atol=1e-6)
    rng, background = np.random.default_rng(0), OLD[0][:5]
    exact = kernel_shap(scorer, rows, MIXED, background=background, samples=30, rng=rng)
    np.testing.assert_allclose(tree_shap(scorer, rows, background=background), exact, atol=2e-6)
