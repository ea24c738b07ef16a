"""`stabilise` as an update in a study: one strength, fitted on the shifted training rows."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from xstab.audit.gathering.study import Sorting
from xstab.fitting.task import Fitted
from xstab.model.model import Model
from xstab.stabilising.budget import Budget, Sweep
from xstab.stabilising.candidates import BLEND
from xstab.stabilising.methods import Methods, methods_for
from xstab.stabilising.problem import MOST_ROWS
from xstab.stabilising.rows import FEWEST_ANCHORS
from xstab.store.weights import Pair
from xstab.updates.updating import Updating


def stabilise(
    updating: Updating, *, strength: float, labels: float, off_data: float, **options: Any
) -> Fitted:
    """Here `fit` stores a refit in the model's own form, or the challenger if there is none."""
    task, base, challengers = updating.task, updating.models["base"], updating.models["challenger"]
    methods = partial(methods_for, budget=Budget(off_data=off_data), **options)
    for draw, trial in product(task.draws, range(task.trials)):
        pair, refit = (trial, draw), None
        challenger = challengers.load(*pair, device=task.device)
        if strength and not (base.diverged(trial) or challengers.diverged(*pair)):
            models = [base.load(trial, device=task.device), challenger]
            refit = _refit(updating, pair, models, Sweep([strength], labels), methods)
        store: Any = updating.fit
        yield pair, store(refit, challenger, challengers.arrays(*pair), task.features)


def _refit(
    updating: Updating, pair: Pair, models: list[Model], sweep: Sweep, find: Callable[..., Methods]
) -> Any:
    """None if there are no reasons to keep."""
    task, rules = updating.task, updating.reasons
    assert rules
    rng = task.rng("stabilise", pair[0])
    rows, labels = task.rows(pair[1])
    some = rng.permutation(len(rows))[:MOST_ROWS]
    rows, adverse = rows[some], rules.outcomes(labels[some])
    decisions = rules.decide(rows, models)
    before, after = decisions.declined
    if (before & after).sum() < FEWEST_ANCHORS or not len(decisions.group):
        print(f"No reasons to keep: trial {pair[0]}, draw {pair[1]}")
        return None
    if task.features.outcome.is_multiclass and len(np.unique(labels)) < 3:
        updating.notes.append("The challenger stands, as its rows have only two of the classes.")
        return None
    sorting, options = Sorting.of(models, rows), rules.options(decisions, seed=rng.integers(2**31))
    methods = find(sorting.matchup(models, rows, decisions.group, options), adverse)
    found = methods.at(sweep)
    updating.notes.extend(methods.unfitted)
    if found.method == BLEND:
        share = f"It is a blend with {1 - found.parameter:.0%} of the model before."
        updating.notes.append(" ".join([share, *methods.notes[-1:]]))
    refit = found.build()
    return sorting.for_the_study(refit) if isinstance(refit, Model) else refit
