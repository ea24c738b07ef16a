"""What the challenger declares, or its trees show, holds for every candidate."""

from itertools import product

import lightgbm as lgb
import numpy as np
import pytest
from lending import NUMBERS, applications, catboost, in_pipeline, lightgbm, xgboost
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor
from small_fits import SMALL, stabilise

from xstab.audit.api import settled
from xstab.audit.gathering.reading import match_up
from xstab.libraries.sklearn.trees import forest_nodes
from xstab.model.trees import LEAF, tree
from xstab.model.walking import leaf_sums
from xstab.stabilising.methods import methods_for
from xstab.stabilising.refit.monotone import FALLS, RISES, Steps

(FEW, FEW_LABELS), (MANY, LABELS), (ROWS, KNOWN) = (
    applications(count, seed) for seed, count in enumerate((150, 2000, 500))
)


def every_candidate(old, new, rows=ROWS[NUMBERS], known=KNOWN, **asked):
    matchup = match_up((old, new), rows, settled({"adverse": 1} | asked)[0])
    methods = methods_for(matchup, known.astype(float), SMALL)
    return [each.build() for each in methods.candidates(None, SMALL.blends, labelled=True)]


def steps(predict, name, rows=ROWS[NUMBERS]):
    grid = np.linspace(rows[name].min(), rows[name].max(), 25)
    swept = rows[:60].loc[rows.index[:60].repeat(len(grid))].assign(**{name: np.tile(grid, 60)})
    return np.diff(predict(swept).reshape(60, len(grid), -1)[..., -1])


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (xgboost, {"monotone_constraints": (1, 1, 0)}),
        (lightgbm, {"monotone_constraints": [1, 1, 0], "monotone_constraints_method": "advanced"}),
        (catboost, {"monotone_constraints": [1, 1, 0]}),
        (lambda **s: HistGradientBoostingClassifier(max_iter=8, **s), {"monotonic_cst": [1, 1, 0]}),
        (
            lambda **s: RandomForestClassifier(20, max_depth=2, random_state=0, **s),
            {"monotonic_cst": [1, 1, 0]},
        ),
    ],
)
def test_a_direction_holds_even_against_the_data(make, setting):
    """Risk falls with income, so the challenger hardly tests it, and the old model does."""
    old, new = make().fit(FEW[NUMBERS], FEW_LABELS), make(**setting).fit(MANY[NUMBERS], LABELS)
    assert steps(old.predict_proba, "income").min() < -1e-3
    models = every_candidate(old, new)
    assert len(models) > 2
    for model, name in product(models, ("income", "debt ratio")):
        assert steps(model.predict_proba, name).min() > -1e-6


def test_it_holds_behind_a_pipeline_and_the_note_gives_each_direction():
    old = in_pipeline(lightgbm(min_child_samples=2, n_estimators=30)).fit(FEW, FEW_LABELS)
    new = in_pipeline(lightgbm(monotone_constraints=[-1, 1, 1, 0, 0, 0])).fit(MANY, LABELS)
    result = stabilise(old, new, ROWS, adverse=0, strength=30, progress=False)
    assert steps(old.predict_proba, "income", ROWS).max() > 1e-3
    assert steps(result.model.predict_proba, "income", ROWS).max() < 1e-9
    note = "of '0' never falls with 'income', and never rises with 'debt ratio', 'late'"
    assert any(note in each for each in result.notes)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_file_that_lost_its_settings_is_read_from_its_trees_at_any_scale(unit, tmp_path):
    def fitted(rows, labels, **settings):
        model = lgb.LGBMRegressor(n_estimators=10, min_child_samples=2, verbose=-1, **settings)
        lines = model.fit(rows[NUMBERS], labels * unit).booster_.model_to_string().split("\n")
        return lgb.Booster(model_str="\n".join(x for x in lines if "monotone_constraints" not in x))

    old, new = fitted(FEW, FEW_LABELS), fitted(MANY, LABELS, monotone_constraints=[0, 1, 0])
    assert steps(old.predict, "debt ratio").min() < -1e-3 * unit
    for model in every_candidate(old, new, known=KNOWN * unit, adverse="high"):
        assert steps(model.predict, "debt ratio").min() > -1e-6 * unit


def test_a_blend_that_would_break_it_is_not_tried():
    old = lightgbm(min_child_samples=2, n_estimators=30).fit(FEW[NUMBERS], FEW_LABELS)
    new = VotingClassifier([("one", lightgbm(monotone_constraints=[0, 1, 0]))], voting="soft")
    assert every_candidate(old, new.fit(MANY[NUMBERS], LABELS)) == []


def test_columns_that_may_not_interact_do_not():
    old = xgboost().fit(FEW[NUMBERS], FEW_LABELS)
    new = xgboost(interaction_constraints=[["income"], ["debt ratio", "late"]])

    def interaction(model):
        low, high = (
            model.predict(ROWS[NUMBERS].assign(income=x), output_margin=True) for x in (2, 8)
        )
        return np.ptp(high - low)

    assert interaction(old) > 0.1
    assert max(map(interaction, every_candidate(old, new.fit(MANY[NUMBERS], LABELS)))) < 1e-4


def test_coefficients_that_must_be_positive_stay_so():
    old = LinearRegression().fit(FEW[NUMBERS], FEW_LABELS)
    new = LinearRegression(positive=True).fit(MANY[NUMBERS], LABELS)
    assert min(m.coef_.min() for m in every_candidate(old, new, adverse="high")) >= 0 > old.coef_[0]


def random_tree(rng):
    """Of two inputs with the values 0 to 3, with gaps, lists of levels and empty branches."""
    left, waiting = [], [0]
    for depth in waiting:
        is_split = depth < 4 and rng.random() < 0.85 - 0.15 * depth
        left.append(len(waiting) if is_split else LEAF)
        waiting += [depth + 1] * 2 * is_split
    left, count = np.array(left), len(left)
    column = rng.integers(2, size=count)
    lists = {at: rng.choice(4, 2, replace=False) for at in np.flatnonzero(column & (left > 0))[:1]}
    limit, values = rng.integers(3, size=count) + 0.5, rng.integers(3, size=count)
    return tree(
        left, left + 1, column, limit, values, gap_left=rng.random(count) < 0.5, levels=lists
    )


def test_the_steps_of_a_tree_are_those_of_every_row():
    rng, others = np.random.default_rng(0), [*np.arange(0, 5, 0.25), np.nan]
    grid, seen = np.array(list(product(range(5), others))).T.copy(), set()
    for _ in range(300):
        nodes = random_tree(rng)
        change = np.diff(leaf_sums(nodes, grid).reshape(5, -1), axis=0)
        expected = RISES * (change > 0).any() + FALLS * (change < 0).any()
        assert Steps(nodes).ways(0) == expected
        seen.add(expected)
    assert len(seen) == 4


@pytest.mark.parametrize("signs", [None, [1, -1]])
def test_a_deep_tree_needs_few_searches(signs, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(8000, 3))
    fitted = DecisionTreeRegressor(monotonic_cst=signs).fit(rows[:, :2], rows @ [1, -1, 0.3])
    searched, search = [], Steps._steps
    monkeypatch.setattr(Steps, "_steps", lambda *given: searched.append(1) or search(*given))
    steps = Steps(forest_nodes(fitted))
    assert [steps.ways(0), steps.ways(1)] == ([RISES, FALLS] if signs else [3, 3])
    assert len(searched) < 20 < fitted.get_n_leaves()
