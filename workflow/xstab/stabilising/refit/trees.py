"""Boosted trees: new values for the leaves of both models, and the simple remedies among them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from xstab.explainers.shapley.trees import node_shares, tree_shap
from xstab.model.scorer import Scorer
from xstab.model.trees import LEAF, Nodes, joined, splits_by_depth, summed_downwards
from xstab.model.walking import covers, goes_left, leaf_sums
from xstab.stabilising.candidates import ROUNDS, Candidate, blends, recalibrated
from xstab.stabilising.problem import Sweep
from xstab.stabilising.refit import monotone
from xstab.stabilising.refit.convex import Terms, WholeModel, solutions
from xstab.stabilising.refit.ensemble import Ensemble

MOST_TERMS = 4000  # with the anchors, this bounds the memory whatever the models' size
MORE_ROUNDS = ((10, 0.05), (20, 0.1), (60, 0.1))  # and their learning rates
MOST_DEPTH = 6  # of their trees


def refits(ensemble: Ensemble, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
    """Each model gets a weight, and each of the larger branches a value to add to its leaves."""
    problem, nodes = ensemble.problem, ensemble.trees.nodes
    leaves = np.array([each for each in (ensemble.new, ensemble.old) if each is not None])
    wholes = [_whole(ensemble, values) for values in leaves]
    wholes[0] = replace(wholes[0], scores=wholes[0].scores + ensemble.constants[1])
    paths, signs = _free_paths(ensemble)
    on_rows = _members(nodes, paths, ensemble.inputs)
    shares = node_shares(ensemble.trees, paths, problem.anchors, problem.background)
    terms = Terms(on_rows, shares, np.sqrt(on_rows.mean(axis=0) + 0.01), signs)

    for method, strength, found in solutions(problem, wholes, terms, sweeps):
        added = np.zeros(len(nodes.left))
        added[[path[-1] for path in paths]] = found.terms
        values = found.weights @ leaves + summed_downwards(nodes, added)
        bias = found.bias + found.weights[0] * ensemble.constants[1]
        yield Candidate(
            method, strength, partial(ensemble.model, ensemble.with_leaves(values), bias)
        )


def remedies(ensemble: Ensemble) -> Iterator[Candidate]:
    """Recalibration, blends and more rounds, where the old model is boosted trees too."""
    problem, leaves = ensemble.problem, ensemble.old
    assert leaves is not None

    def mix(old: float, new: float, bias: float) -> Any:
        values = old * leaves + new * ensemble.new
        return ensemble.model(
            ensemble.with_leaves(values), bias + np.dot((old, new), ensemble.constants)
        )

    margin = (ensemble.scores(leaves) + ensemble.constants[0])[: len(problem.real)]
    yield from recalibrated(problem.matchup, mix, margin, problem.labels)
    scale = "score" if problem.matchup.outcome.is_number else "log_odds"
    yield from blends(problem.matchup, mix, scale, plain=ensemble.is_whole)
    for rounds, rate in MORE_ROUNDS if problem.labels is not None else ():
        grown = joined([ensemble.with_leaves(leaves), _more_rounds(ensemble, margin, rounds, rate)])
        yield Candidate(ROUNDS, rounds, partial(ensemble.model, grown, ensemble.constants[0]))


def _whole(ensemble: Ensemble, values: np.ndarray) -> WholeModel:
    problem, trees = ensemble.problem, replace(ensemble.trees, nodes=ensemble.with_leaves(values))
    scorer = Scorer(lambda rows: leaf_sums(trees.nodes, trees.inputs(rows)), trees=lambda: trees)
    return WholeModel(
        ensemble.scores(values), tree_shap(scorer, problem.anchors, background=problem.background)
    )


def _free_paths(ensemble: Ensemble) -> tuple[list[list[int]], np.ndarray]:
    """The paths to the smaller branch of the largest splits, each once; and the signs they allow.

    A value added to a branch keeps a constraint if the branch lies only at the feature's high end
    or only at its low end, and the value has the sign that goes with that.
    """
    nodes, owners = ensemble.trees.nodes, ensemble.trees.owners
    assert owners is not None
    counts, parent = covers(nodes, ensemble.inputs), np.full(len(nodes.left), -1)
    splits = np.concatenate([np.zeros(0, dtype=int), *splits_by_depth(nodes)])
    left, right = nodes.left[splits], nodes.right[splits]
    parent[left] = parent[right] = splits
    branches = np.where(counts[left] <= counts[right], left, right)

    found: dict[frozenset, tuple[list[int], int]] = {}
    for branch in branches[np.argsort(-counts[branches], kind="stable")].tolist():
        if len(found) == MOST_TERMS or not counts[branch]:
            break
        path = [branch]
        while parent[path[0]] >= 0:
            path.insert(0, parent[path[0]])
        tests, ways = [], 0
        for node, child in pairwise(path):
            column, is_left = nodes.column[node], child == nodes.left[node]
            levels = nodes.levels[nodes.first_level[node] : nodes.end_level[node]].tobytes()
            tests.append(
                (column, nodes.limit[node].tobytes(), levels, nodes.gap_left[node], is_left)
            )
            if rule := ensemble.constraints[owners[column]]:
                way = monotone.FALLS if is_left else monotone.RISES
                way = monotone.BOTH if levels or nodes.gap_within[node] >= 0 else way
                ways |= monotone.through(rule, monotone.through(ensemble.moves[column], way))
        if ways != monotone.BOTH:
            found.setdefault(frozenset(tests), (path, (0, 1, -1)[ways]))
    return [path for path, _ in found.values()], np.array([sign for _, sign in found.values()])


def _members(nodes: Nodes, paths: list[list[int]], inputs: np.ndarray) -> sparse.csc_array:
    """(rows, paths) 1 where a row follows a path."""
    members = [np.zeros(0, dtype=np.int32)]
    for path in paths:
        rows = np.arange(inputs.shape[1], dtype=np.int32)
        for node, child in pairwise(path):
            left = goes_left(nodes, node, inputs[nodes.column[node], rows])
            rows = rows[left == (child == nodes.left[node])]
        members.append(rows)
    rows, ends = np.concatenate(members), np.cumsum([len(each) for each in members], dtype=np.int32)
    ones = np.ones(len(rows), dtype=np.float32)
    return sparse.csc_array((ones, rows, ends), (inputs.shape[1], len(paths)))


def _more_rounds(ensemble: Ensemble, margin: np.ndarray, rounds: int, rate: float) -> Nodes:
    """Trees that XGBoost grows from the old model's scores, on the challenger's inputs."""
    import xgboost

    from xstab.libraries.xgboost.trees import OBJECTIVES, xgboost_nodes

    labels, nodes, count = ensemble.problem.labels, ensemble.trees.nodes, ensemble.new_inputs
    assert labels is not None and ensemble.trees.owners is not None
    known = np.flatnonzero(~np.isnan(labels))
    listing = np.isin(
        np.arange(count), nodes.column[(nodes.first_level < nodes.end_level) & (nodes.left != LEAF)]
    )
    inputs = ensemble.inputs[:count, known].T
    data = xgboost.DMatrix(
        np.where(listing & (inputs < 0), np.nan, inputs),
        labels[known],
        base_margin=margin[known],
        feature_types=["c" if each else "q" for each in listing],
        enable_categorical=True,
    )
    rules = zip(ensemble.constraints[ensemble.trees.owners[:count]], ensemble.moves, strict=False)
    settings = {
        "objective": OBJECTIVES[ensemble.problem.matchup.outcome.task],
        "max_depth": min(len(splits_by_depth(nodes)), MOST_DEPTH),
        "learning_rate": rate,
        "monotone_constraints": tuple((0, 1, -1, 0)[monotone.through(*rule)] for rule in rules),
        "nthread": 1,
    }
    grown = xgboost_nodes(xgboost.train(settings, data, rounds))
    # Halfway to the float32 below, a limit also suits inputs that are not rounded to float32.
    threshold = grown.limit.astype(np.float32)
    limit = (np.nextafter(threshold, -np.inf).astype(np.float64) + threshold) / 2
    return grown._replace(limit=limit, gap_left=grown.gap_left & ~np.isnan(limit))
