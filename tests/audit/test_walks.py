"""The values that an audit samples by default, against Shapley's definition and closed forms."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from lending import shapley_by_definition
from scipy.special import expit

import xstab
from xstab.explainers.shapley import walks
from xstab.model.scorer import Scorer
from xstab.seeds import stream

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(460, 7)), columns=[*"abcdefg"])
TABLE["g"] = (TABLE["g"] > 1.5).astype(float)  # most rows share this cell
ROWS, GROUP = TABLE[:60], TABLE[60:]
INNER, OUTER = RNG.normal(size=(7, 12)), RNG.normal(size=12)
ASKED = {"adverse": "high", "reference": GROUP, "progress": False, "samples": 32, "max_reasons": 2}


def network(rows):
    return np.maximum(np.nan_to_num(np.asarray(rows)[:, :7]) @ INNER, 0) @ OUTER


def audit(rows=ROWS, old=network, new=network, **options):
    return xstab.compare(old, new, rows, **ASKED | options)


def walked(scorer, rows, group, budget, doubt=False):
    estimator = walks.Walks(scorer, np.asarray(group), budget, partial(stream, 0, "test"))
    return estimator(np.asarray(rows), lambda values, _: np.full(values.shape, doubt))


def error(values, truth):
    return np.linalg.norm(np.asarray(values) - truth) / np.linalg.norm(truth)


@pytest.fixture(scope="module")
def truth():
    return shapley_by_definition(network, ROWS, GROUP)


@pytest.fixture(scope="module")
def default():
    return audit()


def test_the_default_is_far_truer_than_kernel_shap_and_adds_up(default, truth):
    kernel = audit(explainer="kernel_shap")
    assert error(default.old_attributions, truth) < error(kernel.old_attributions, truth) / 2
    wanted = network(ROWS) - network(GROUP).mean()
    np.testing.assert_allclose(default.old_attributions.sum(axis=1), wanted, atol=1e-9)


def test_the_settings_and_the_statement_name_the_estimator(default):
    wanted = {"explainer": "kernel_shap", "samples": 32, "score_budget": 32 * 32, "background": 400}
    assert {name: default.settings[name] for name in wanted} == wanted
    assert default.settings["score_budget"] and not default.settings["exact"]
    assert (
        "random orders of the features, with a budget of 1,024" in default.statements["Explainer"]
    )


@pytest.mark.parametrize("more", [{"samples": 256}, {"background": 256}])
def test_more_samples_or_background_give_less_error(more, default, truth):
    assert error(audit(**more).old_attributions, truth) < error(default.old_attributions, truth) / 2


def test_a_budget_that_pays_for_every_coalition_gives_exact_values():
    result = audit(ROWS[:9], reference=GROUP[:40], samples=256)
    wanted = shapley_by_definition(network, ROWS[:9], GROUP[:40])
    np.testing.assert_allclose(result.old_attributions, wanted, atol=1e-9)
    assert result.settings["exact"] and result.settings["score_budget"] is None


def test_a_rows_values_depend_on_neither_the_other_rows_nor_the_batches(default, monkeypatch):
    monkeypatch.setattr(walks, "CELLS_AT_ONCE", 20_000)
    alone = audit(ROWS[40:9:-1]).old_attributions
    np.testing.assert_allclose(alone[::-1], default.old_attributions[10:41], atol=1e-9)


def test_models_share_their_samples_but_the_recheck_does_not(default):
    result = audit(new=lambda rows: network(rows) + 1e-6 * rows["a"], threshold=0, new_threshold=1)
    np.testing.assert_allclose(result.old_attributions, result.new_attributions, atol=1e-4)
    np.testing.assert_array_equal(default.old_attributions, default.new_attributions)
    assert 0.8 < default.self_agreement["old"]["sa"].value < 1


@pytest.mark.parametrize(("adverse", "turn"), [("high", 1), ("low", -1)])
def test_only_a_close_call_among_the_adverse_reasons_costs_more(adverse, turn):
    def cost(row):
        asked = []

        def score(rows):
            asked.append(len(rows))
            return turn * (rows.sum(axis=1) + 0.3 * np.sin(9 * rows.prod(axis=1)))

        rows, group = ROWS[:20] / 1000 + row, GROUP - GROUP.mean()
        audit(rows, score, score, adverse=adverse, reference=group)
        return sum(asked)

    clear = cost([9, 7, 5, 3, 1, -1, -3])
    assert cost([9, 7, 5, 3, 1, -3, -3]) == clear
    assert cost([9, 7, 7, 3, 1, -1, -3]) > 1.1 * clear  # the last reason
    assert cost([9, 9, 5, 3, 1, -1, -3]) > 1.1 * clear  # the main one


def test_further_walks_lessen_the_error(truth):
    first, further = (walked(Scorer(network), ROWS, GROUP, 1024, doubt) for doubt in (False, True))
    assert error(further, truth) < 0.6 * error(first, truth)


def test_a_pass_through_the_group_is_exact_for_pairwise_terms_with_gaps_and_equal_cells():
    def pairs(rows):
        x = np.nan_to_num(np.asarray(rows), nan=2)
        return x[:, 0] * x[:, 1] + np.sin(x[:, 2] * x[:, 6]) + x[:, 3] ** 2

    table = TABLE[:60].round().mask(TABLE[:60] < -1)
    found = walked(Scorer(pairs), table[:10], table[10:], 700)
    np.testing.assert_allclose(found, shapley_by_definition(pairs, table[:10], table[10:]), 0, 1e-9)
    assert not found[:, 4:6].any()


def test_a_probability_near_one_keeps_its_precision():
    scorer = Scorer(lambda rows: 60 + network(rows) / 20, logistic=True)
    wanted = shapley_by_definition(lambda rows: -expit(-scorer.raw(rows)), ROWS[:5], GROUP)
    assert error(walked(scorer, ROWS[:5], GROUP, 4000), wanted) < 0.1


def test_an_outlier_that_the_model_shrugs_off_misleads_no_regression():
    def capped(rows):
        return network(np.clip(rows, -3, 3))

    group = GROUP + 1e9 * np.eye(*GROUP.shape)
    wanted = shapley_by_definition(capped, ROWS[:10], group)
    assert error(walked(Scorer(capped), ROWS[:10], group, 1024), wanted) < 0.15
