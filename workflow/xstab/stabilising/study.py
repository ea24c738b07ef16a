"""`stabilise` as an update in a study: one strength, fitted on the shifted training rows."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from xstab.audit.api import settled
from xstab.audit.from_study import as_models
from xstab.fitting import leaves
from xstab.fitting.task import Fitted
from xstab.model.scorer import Scorer
from xstab.model.trees import Nodes, Trees, together
from xstab.stabilising import trees
from xstab.stabilising.ensemble import gather
from xstab.stabilising.problem import FEWEST_ANCHORS, MOST_ROWS, Course, Problem, pose
from xstab.stabilising.setting import Setting
from xstab.store.weights import Arrays, Pair
from xstab.updates.updating import Updating


def refit_trees(updating: Updating, *, strength: float, labels: float, penalty: str) -> Fitted:
    """New leaves for the trees of both models. `xstab.fitting.leaves` loads the result."""
    features = updating.task.features
    for pair in pairs_of(updating):
        base, challenger = _scorers(updating, pair, "log_odds")
        every = [np.ones(features.outcome.outputs)] * features.outcome.is_multiclass
        both = together([each.trees(*every) for each in (challenger, base) if each.trees])

        def write(nodes: Nodes, bias: float, both: Trees = both) -> Arrays:
            return leaves.as_arrays(replace(both, nodes=nodes), bias, features)

        score = None
        if strength and (problem := _problem(updating, pair, penalty)):
            (found,) = trees.refits(gather(problem), [Course([strength], labels)], write)
            score = found.build()
        assert updating.reasons
        yield pair, leaves.in_place_of(challenger, score, updating.reasons.adverse, features)


def tune_network(updating: Updating, *, strength: float, labels: float, penalty: str) -> Fitted:
    """The base model's weights, trained on towards the challenger's scores."""
    from xstab.stabilising import networks, stored_networks

    base, challenger = updating.models["base"], updating.models["challenger"]
    read = stored_networks.module if "arguments" in base.model else stored_networks.network
    for pair in pairs_of(updating):
        diverged = base.diverged(pair[0]) or challenger.diverged(*pair)
        if strength and not diverged and (problem := _problem(updating, pair, penalty)):
            given = problem.setting, base.arrays(pair[0]), base.model, updating.task
            course = Course([strength], labels)
            (found,) = networks.tuned(problem, read(*given), read(*given), course)
            yield pair, found.build()
        else:
            yield pair, challenger.arrays(*pair)


def pairs_of(updating: Updating) -> list[Pair]:
    task = updating.task
    return [(trial, draw) for draw, trial in product(task.draws, range(task.trials))]


def _scorers(updating: Updating, pair: Pair, target: str = "probability") -> list[Scorer]:
    """The base model's and the challenger's."""
    return [
        updating.models[role].scorer(*which, target=target, device=updating.task.device)
        for role, which in (("base", (pair[0], 0)), ("challenger", pair))
    ]


def _problem(updating: Updating, pair: Pair, penalty: str) -> Problem | None:
    return (found := setting_of(updating, pair)) and pose(*found, penalty)


def setting_of(
    updating: Updating,
    pair: Pair,
    recast: Callable[[list[Scorer], np.ndarray], list[Scorer]] | None = None,
) -> tuple[Setting, np.ndarray] | None:
    """With each row's outcome. None if there are no reasons to keep, so the challenger will do.

    `recast` gives the two models in another form, which scores the rows alike.
    """
    task, rules, scorers = updating.task, updating.reasons, _scorers(updating, pair)
    assert rules
    rng = task.rng("stabilise", pair[0])
    rows, labels = task.rows(pair[1])
    some = rng.permutation(len(rows))[:MOST_ROWS]
    rows, adverse = rows[some], rules.outcomes(labels[some])
    policies, declined, group = rules.decide(rows, [scorer(rows) for scorer in scorers])
    if (declined[0] & declined[1]).sum() < FEWEST_ANCHORS or not len(group):
        print(f"No reasons to keep: trial {pair[0]}, draw {pair[1]}")
        return None
    scorers = recast(scorers, rows) if recast else scorers
    old, new, table = as_models(scorers[0], scorers[1], rows, task.features)
    given = rules.keywords(policies, table.iloc[group]) | {"seed": int(rng.integers(2**31))}
    return Setting.of(old, new, table, settled(given)[0]), adverse
