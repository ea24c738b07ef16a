"""`stabilise` as an update in a study: one strength, fitted on the shifted training rows."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from xstab.advice.promises import Promises
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.study import Sorting
from xstab.fitting.task import Fitted
from xstab.model.model import Model
from xstab.stabilising.budget import Budget, Sweep
from xstab.stabilising.candidates import BLEND, Candidate
from xstab.stabilising.duty import Owed
from xstab.stabilising.methods import Methods, methods_for
from xstab.stabilising.rows import FEWEST_ANCHORS, MOST_ROWS
from xstab.store.weights import Pair
from xstab.updates.plans import owed
from xstab.updates.updating import Updating

GAUGED, MOST_GAUGED = 0.25, 3000  # of a period's applicants, who fix the share that is declined


def stabilise(
    updating: Updating,
    *,
    strength: float,
    labels: float,
    off_data: float,
    plans: float,
    periods: int,
    margin: float,
    **options: Any,
) -> Fitted:
    """Here `fit` stores a refit in the model's own form, or the challenger if there is none."""
    task, base, challengers = updating.task, updating.models["base"], updating.models["challenger"]
    methods = partial(methods_for, budget=Budget(off_data=off_data), **options)
    owing = partial(owed, updating, periods=periods, margin=margin)
    sweep, has_plans = Sweep([strength], labels, plans=plans), bool(updating.periods and plans)
    for draw, trial in product(task.draws, range(task.trials)):
        pair, refit = (trial, draw), None
        challenger = challengers.load(*pair, device=task.device)
        if strength and not (base.diverged(trial) or challengers.diverged(*pair)):
            models = [base.load(trial, device=task.device), challenger]
            refit = _refit(updating, pair, models, sweep, methods, owing if has_plans else None)
        store: Any = updating.fit
        yield pair, store(refit, challenger, challengers.arrays(*pair), task.features)


def _refit(
    updating: Updating,
    pair: Pair,
    models: list[Model],
    sweep: Sweep,
    find: Callable[..., Methods],
    owing: Callable[..., Owed] | None,
) -> Any:
    """None if there are no reasons to keep."""
    task, rules = updating.task, updating.reasons
    assert rules
    rng = task.rng("stabilise", pair[0])
    every, labels = task.rows(pair[1])
    some, applicants, gauge = rng.permutation(len(every)), None, every[:0]
    if owing:  # its thresholds are those at which the plans were given
        is_applicant = updating.periods[0].rows(pair[1])[1]
        held = some[is_applicant[some]][: min(MOST_GAUGED, int(GAUGED * is_applicant.sum()))]
        some, applicants, gauge = some[~np.isin(some, held)], every[is_applicant], every[held]
    rows, adverse = every[some[:MOST_ROWS]], rules.outcomes(labels[some[:MOST_ROWS]])
    decisions = rules.decide(rows, models, applicants)
    before, after = decisions.declined
    if (before & after).sum() < FEWEST_ANCHORS or not len(decisions.group):
        print(f"No reasons to keep: trial {pair[0]}, draw {pair[1]}")
        return None
    if task.features.outcome.is_multiclass and len(np.unique(labels)) < 3:
        updating.notes.append("The challenger stands, as its rows have only two of the classes.")
        return None
    own = owing(pair, models[0], gauge) if owing else None
    known = [rows, own.gauge, own.issued.near, own.made] if own else [rows]
    sorting, options = (
        Sorting.of(models, np.vstack(known)),
        rules.options(decisions, seed=rng.integers(2**31)),
    )
    matchup = sorting.matchup(models, rows, decisions.group, options)
    methods = find(matchup, adverse, owed=own and _sorted(own, sorting, matchup))
    found = methods.at(sweep)
    updating.notes.extend(methods.unfitted)
    if found.method == BLEND:
        share = f"It is a blend with {1 - found.parameter:.0%} of the model before."
        updating.notes.append(" ".join([share, *methods.notes[-1:]]))
    refit = (_honouring(found, updating.notes) if own and own.issued else found.build)()
    return sorting.for_the_study(refit) if isinstance(refit, Model) else refit


def _sorted(own: Owed, sorting: Sorting, matchup: Matchup) -> Owed:
    """In the matchup's encoding, and with no more than the base model promises."""
    near, far = sorting.sorted(own.issued.near), sorting.sorted(own.issued.far)
    far[:, list(sorting.codes)] = near[:, list(sorting.codes)]
    old, issued = matchup.deciders[0], Promises(near, far)
    holds = old.approves(issued.riskiest(old, matchup.codec, matchup.rows)[0])
    issued = Promises(near, np.where(holds[:, None], far, near))[old.approves(near)]
    return Owed(sorting.sorted(own.gauge), issued, sorting.sorted(own.made))


def _honouring(found: Candidate, notes: list[str]) -> Callable[[], Any]:
    """The round that breaks fewest of the issued plans."""
    rounds = []
    for each in found.rounds(1.0) if found.rounds else ():
        if not each.broken:
            return each.build
        rounds.append(each)
    notes.append("In some trials it could not be made to honour every plan that was issued.")
    return min(rounds, key=lambda each: each.broken).build if rounds else found.build
