"""The tree engine against the definition, on trees of any shape."""

from dataclasses import replace
from itertools import product
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lending import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier

import xstab
from xstab.explainers.engines.shap import shap
from xstab.explainers.shapley import trees as engine
from xstab.explainers.shapley.trees import node_shares, tree_shap, tree_values
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.trees import LEAF, Trees, joined, summed_downwards, summed_upwards, tree
from xstab.model.walking import goes_left, leaf_sums

OWNERS = np.array([0, 1, 2, 3, 3])  # the last feature gives two inputs


def inputs(rows):
    return np.ascontiguousarray(np.vstack([rows.T, 4 - rows[:, 3]]))


def grown(rng, depth):
    """A random tree that tests features again and again, and a function that walks it."""
    fields, levels = [], {}

    def node(room):
        at = len(fields)
        fields.append(None)
        if room == 0 or rng.random() < 0.15:
            value = rng.normal()
            fields[at] = (LEAF, LEAF, 0, 0.0, value, False)
            return at, lambda x: np.full(x.shape[1], value)
        column, limit, gap_left = rng.integers(5), rng.integers(4), rng.random() < 0.5
        if rng.random() < 0.3:
            levels[at] = rng.choice(5, rng.integers(4), replace=False)
        (left, on_left), (right, on_right) = node(room - 1), node(room - 1)
        fields[at] = (left, right, column, limit, 0.0, gap_left)

        def walk(x):
            goes_left = np.isin(x[column], levels[at]) if at in levels else x[column] <= limit
            return np.where(
                np.where(np.isnan(x[column]), gap_left, goes_left), on_left(x), on_right(x)
            )

        return at, walk

    walk = node(depth)[1]
    *splits, gap_left = zip(*fields, strict=True)
    return tree(*splits, gap_left=gap_left, levels=levels), walk


def by_definition(score, rows, background):
    values, count = np.zeros(rows.shape), rows.shape[1]
    for mask in map(np.array, product([False, True], repeat=count)):
        mixed = np.where(mask, rows[:, None], background).reshape(-1, count)
        worth, size = score(mixed).reshape(len(rows), -1).mean(axis=1, keepdims=True), mask.sum()
        gains, losses = (
            factorial(n) * factorial(count - n - 1) if 0 <= n < count else 0
            for n in (size - 1, size)
        )
        values += np.where(mask, gains, -losses) * worth / factorial(count)
    return values


def example(seed, depth):
    rng = np.random.default_rng(seed)
    parts, walks = zip(*(grown(rng, depth) for _ in range(2)), strict=True)
    rows, background = (rng.choice([0, 1, 2, 3, 4, np.nan], (rng.integers(1, 30), 4)) for _ in "ab")
    trees = Trees(joined(parts), "log_odds", inputs, 5, OWNERS)
    return Scorer(lambda x: sum(w(inputs(x)) for w in walks), trees=lambda: trees), rows, background


@given(st.integers(0, 10**6), st.integers(0, 7))
def test_values_are_those_of_the_definition(seed, depth):
    scorer, rows, background = example(seed, depth)
    np.testing.assert_allclose(leaf_sums(scorer.trees().nodes, inputs(rows)), scorer(rows))
    expected = by_definition(scorer, rows, background)
    np.testing.assert_allclose(tree_shap(scorer, rows, background=background), expected, atol=1e-9)


@given(st.integers(0, 10**6), st.integers(0, 5))
def test_the_nodes_shares_give_the_attributions_of_any_values_added_below_them(seed, depth):
    scorer, rows, background = example(seed, depth)
    nodes = scorer.trees().nodes
    paths = [[root] for root in nodes.roots]
    for path in paths:
        if nodes.left[last := path[-1]] != LEAF:
            paths += [[*path, nodes.left[last]], [*path, nodes.right[last]]]
    added = np.random.default_rng(seed).normal(size=len(nodes.value))
    other = nodes._replace(value=summed_downwards(nodes, added))
    expected = by_definition(lambda x: leaf_sums(other, inputs(x)), rows, background)
    terms = added[[path[-1] for path in paths]]
    shares = node_shares(scorer.trees(), paths, [(rows, background)])
    found = np.array([terms[which] @ block for which, block in shares]).T
    np.testing.assert_allclose(found, expected, atol=1e-5)


def by_covers(nodes, players, rows):
    """(rows, players) Shapley values, where a player that is left out takes both branches."""
    cover, x = summed_upwards(nodes, nodes.cover), inputs(rows)

    def worth(node, present):
        if (left := nodes.left[node]) == LEAF:
            return nodes.value[node]
        share, column = cover[left] / cover[node], nodes.column[node]
        share = goes_left(nodes, node, x[column]) if present[players[column]] else share
        return share * worth(left, present) + (1 - share) * worth(nodes.right[node], present)

    def game(masks):
        zero = np.zeros(len(rows))
        return np.array([sum((worth(root, m) for root in nodes.roots), zero) for m in masks])

    count = players.max() + 1
    ends = np.ones((1, count)), np.zeros((1, count))
    scores = [lambda masks, at=at: game(masks)[:, at] for at in range(len(rows))]
    return np.vstack([by_definition(score, *ends) for score in scores])


@given(st.integers(0, 10**6), st.integers(0, 6), st.booleans())
def test_path_dependent_values_and_shares_are_those_of_the_definition(seed, depth, as_one):
    """The last feature's two inputs are one player, as for CatBoost, or two that are summed."""
    scorer, rows, _ = example(seed, depth)
    nodes, rows = scorer.trees().nodes, rows[:2]
    nodes = nodes._replace(cover=np.random.default_rng(seed).exponential(size=len(nodes.left)))
    trees = replace(scorer.trees(), nodes=nodes, players=OWNERS if as_one else None)
    expected = by_covers(nodes, OWNERS if as_one else np.arange(5), rows)
    expected = np.column_stack([expected[:, :3], expected[:, 3:].sum(axis=1)])
    np.testing.assert_allclose(tree_values(trees, rows, None), expected, atol=1e-9)

    paths = list(trees.paths())
    leaves = nodes.value[[path[-1] for path in paths]]
    found = [leaves[which] @ block for which, block in node_shares(trees, paths, [(rows, None)])]
    np.testing.assert_allclose(np.transpose(found), expected, atol=1e-5)


def test_chunks_change_nothing_and_progress_adds_up(monkeypatch):
    scorer, rows, background = example(1, 6)
    whole, steps = tree_shap(scorer, rows, background=background), []
    monkeypatch.setattr(engine, "ROWS_AT_ONCE", 2)
    in_chunks = tree_shap(scorer, rows, background=background, advance=steps.append)
    np.testing.assert_allclose(in_chunks, whole, atol=1e-12)
    assert sum(steps) == pytest.approx(1)


def test_trees_that_are_not_the_models_are_found_out():
    (scorer, rows, background), other = example(1, 5), example(2, 5)[0]
    with pytest.raises(Untrusted, match="missed its score"):
        tree_shap(Scorer(other.raw, trees=scorer.trees), rows, background=background)


@pytest.mark.parametrize("length", [62, 63])
def test_a_path_may_test_62_features(length):
    """One leaf needs every feature to be 1, so they share its value equally."""
    splits, leaves = np.arange(length), [LEAF] * (length + 1)
    left, right = [*splits + length + 1, *leaves], [*splits + 1, *leaves]
    value = np.arange(2 * length + 1) == length
    nodes = tree(left, right, [*splits, *[0] * (length + 1)], 0.5, value)
    trees = Trees(nodes, "log_odds", lambda x: np.ascontiguousarray(x.T), length, splits)
    scorer = Scorer(lambda x: x.prod(axis=1), trees=lambda: trees)
    rows = np.ones((1, length))
    if length > 62:
        with pytest.raises(Untrusted, match="more than 62 features"):
            tree_shap(scorer, rows, background=0 * rows)
    else:
        np.testing.assert_allclose(tree_shap(scorer, rows, background=0 * rows), rows / length)


X = np.random.default_rng(0).normal(size=(200, 4)).round(2) + 0.003
Y = X[:, 0] * X[:, 1] + X[:, 2] > 0


def test_the_probability_of_boosted_trees_is_shaps_estimate_and_says_so():
    model, rows, background = xgboost().fit(X, Y), X[:20] + 0.002, X[20:27] + 0.002
    with pytest.warns(UserWarning, match="an estimate"):
        values = xstab.explain(model, rows, method="tree_shap", background=background)
    assert values.attrs["exact"] is False
    expected = shap.TreeExplainer(model, background, model_output="probability").shap_values(rows)
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_scikit_learn_still_has_the_private_parts_that_hold_histogram_trees():
    model = HistGradientBoostingClassifier(max_iter=2).fit(X, Y)
    assert all(hasattr(model, name) for name in ("_predictors", "_preprocessor", "_preprocess_X"))
    assert hasattr(model._predictors[0][0], "raw_left_cat_bitsets")
