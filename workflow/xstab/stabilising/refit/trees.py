"""Boosted trees: new values for the leaves of an ensemble, and the simple remedies within it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from xstab.explainers.shapley.trees import node_shares, tree_values
from xstab.libraries.xgboost.trees import OBJECTIVES
from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.model.sums import sum_of_leaves
from xstab.model.trees import Trees, tree_of
from xstab.model.walking import leaf_sums
from xstab.stabilising.budget import Sweep
from xstab.stabilising.candidates import ROUNDS, Candidate, Mixer
from xstab.stabilising.duty import NUMBER
from xstab.stabilising.refit.branches import Branches
from xstab.stabilising.refit.convex import Convex, Solution, Terms, WholeModel
from xstab.stabilising.refit.ensemble import Ensemble
from xstab.stabilising.refit.growing import grown
from xstab.stabilising.refit.shares import PackedShares

MORE_ROUNDS = ((10, 0.05), (20, 0.1), (60, 0.1))  # and their learning rates


def refits(ensemble: Ensemble, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
    """Each model gets a weight, and each of the larger branches a value to add to its leaves."""
    frame, problem = ensemble.frame, ensemble.frame.problem
    if frame.owners is None:
        raise Untrusted("its trees test inputs that are made from several columns")
    trees = Trees(ensemble.nodes, "log_odds", frame.inputs, len(frame.owners), frame.owners)
    trees = replace(trees, players=frame.players)
    leaves = np.array([ensemble.new, ensemble.old])

    def with_leaves(values: np.ndarray) -> Trees:
        return replace(trees, nodes=trees.nodes._replace(value=values))

    def whole(values: np.ndarray) -> WholeModel:
        attributions = [tree_values(with_leaves(values), *part) for part in problem.kept.parts]
        return WholeModel(
            lambda rows: ensemble.scores(values, frame.inputs(rows)), np.vstack(attributions)
        )

    wholes, rest = list(map(whole, leaves)), None
    if frame.adds:  # what the challenger has beyond these leaves stays as it is
        rest = WholeModel(
            lambda rows: problem.new_scores(rows) - wholes[0].scores(rows),
            problem.attributions(problem.new) - wholes[0].values,
        )
    branches = Branches(ensemble.nodes, frame.inputs(problem.rows), ensemble.constraints)
    terms = Terms(
        lambda rows: branches.members(frame.inputs(rows)),
        branches.on_rows,
        PackedShares(node_shares(trees, branches.paths, problem.kept.parts)),
        branches.spread,
        branches.signs,
    )

    def values(found: Solution) -> np.ndarray:
        return found.weights @ leaves + branches.leaves(found.terms)

    def scores(found: Solution) -> Model:
        own = sum_of_leaves(with_leaves(values(found)), found.bias, NUMBER)
        if rest is None:
            return own
        return replace(own, predict=lambda rows: own.predict(rows) + rest.scores(rows), trees=None)

    yield from Convex(problem, wholes, terms, rest).candidates(
        sweeps, lambda found: ensemble.model(values(found), found.bias), scores
    )


def mixer(ensemble: Ensemble) -> Mixer:
    problem, inputs = ensemble.frame.problem, ensemble.frame.inputs(ensemble.frame.problem.real)
    old = ensemble.scores(ensemble.old, inputs)
    if ensemble.frame.adds:
        old += problem.scale.scores - ensemble.scores(ensemble.new, inputs)
    return Mixer(
        lambda a, b, bias: ensemble.model(a * ensemble.old + b * ensemble.new, bias),
        old,
        problem.scale,
    )


def more_rounds(ensemble: Ensemble) -> Iterator[Candidate]:
    """The old model, trained on with the labels alone, as far as there is room."""
    frame, problem, nodes = ensemble.frame, ensemble.frame.problem, ensemble.nodes
    if problem.labels is None or problem.new.chosen:
        return
    inputs, known = frame.inputs(problem.real), ~np.isnan(problem.labels)
    old, level = ensemble.scores(ensemble.old, inputs), ensemble.old[nodes.roots][tree_of(nodes)]
    used = len(np.unique(tree_of(nodes)[ensemble.old != level]))
    link: dict = (
        {} if problem.outcome.is_number else {"objective": OBJECTIVES[problem.outcome.task]}
    )
    grow = partial(grown, frame, ensemble.constraints, nodes, inputs[:, known], start=old[known])
    possible = {min(rounds, ensemble.room - used): rate for rounds, rate in MORE_ROUNDS}
    for rounds, rate in possible.items() if used < ensemble.room else ():
        more = grow(problem.labels[known], count=rounds, learning_rate=rate, **link)
        shift = problem.scale.shift(old + leaf_sums(more, inputs))
        yield Candidate(ROUNDS, rounds, partial(ensemble.model, ensemble.old, shift, more))
