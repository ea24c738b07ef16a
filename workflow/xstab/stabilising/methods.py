"""The one place that chooses how a challenger is refitted, and what else is worth trying."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.errors import listing
from xstab.model.model import Model
from xstab.model.scorer import Untrusted
from xstab.stabilising.candidates import Candidate, blends, mixed, pinned, recalibrated, scale_of
from xstab.stabilising.problem import Budget, Sweep, pose
from xstab.stabilising.refit import linear, monotone, trees
from xstab.stabilising.refit.ensemble import Ensemble, can_be_refitted, gather


@dataclass(frozen=True)
class Refitter:
    along: Callable[[Sequence[Sweep]], Iterator[Candidate]]
    sweeps: Sequence[Sweep]  # those that suit it
    rivals: Callable[[], Iterator[Candidate]] = lambda: iter(())  # more training of the old model
    ensemble: Ensemble | None = None


def refitter_for(
    matchup: Matchup, adverse: np.ndarray | None, budget: Budget, penalty: str = "hinge"
) -> Refitter:
    """The challenger's kind decides. Raises `Untrusted` if it can only be blended."""
    new, problem = matchup.new, partial(pose, matchup, adverse, budget, penalty)
    if new.module:
        from xstab.stabilising.refit import networks

        posed = problem()
        return Refitter(
            partial(networks.refits, posed), budget.tunings, partial(networks.more_epochs, posed)
        )
    if new.terms and _is_on_scale(new):
        return Refitter(partial(linear.refits, problem()), budget.refits)
    if can_be_refitted(matchup, new):
        ensemble = gather(problem())
        return Refitter(partial(trees.refits, ensemble), budget.refits, ensemble=ensemble)
    raise Untrusted("it is not boosted trees, a linear model of one output or a torch module")


def candidates(
    matchup: Matchup,
    adverse: np.ndarray | None,
    strength: float | None,
    budget: Budget,
    notes: list[str],
) -> Iterator[Candidate]:
    """Those that keep reasons by design, and then the simple remedies. `notes` is added to."""
    if matchup.dropped:
        notes.append(
            f"The result does not read {listing(matchup.dropped)}, which the challenger dropped. "
            "Where it uses the old model, each is held at a typical value."
        )
    ensemble = None
    try:
        refitter = refitter_for(matchup, adverse, budget)
        if ensemble := refitter.ensemble:
            notes += _about_constraints(ensemble)
        sweeps = refitter.sweeps[:1] if adverse is None else refitter.sweeps
        sweeps = [each for each in sweeps if not each.old or _is_on_scale(matchup.old)]
        yield from refitter.along([Sweep([strength])] if strength else sweeps)
        yield from refitter.rivals()
    except Untrusted as error:
        notes.append(f"The challenger cannot be refitted, since {error}. It can only be blended.")

    if ensemble is not None and ensemble.old is not None and not matchup.old.chosen:
        yield from trees.remedies(ensemble)
    elif broken := _broken_constraints(matchup, ensemble):
        notes.append(
            f"No blend was tried: the challenger is monotone in {listing(broken)}, and the old "
            "model is not."
        )
    else:
        scale = scale_of(matchup)
        mix = partial(mixed, matchup, scale)
        if adverse is not None and (scale == "log_odds" or matchup.outcome.is_number):
            scorer = matchup.old.scorer(matchup.old.fitted_scale)
            old = matchup.turn * scorer.raw(pinned(matchup, matchup.rows))
            yield from recalibrated(matchup, mix, old, matchup.labels(adverse))
        yield from blends(matchup, mix, scale, plain=not matchup.dropped)


def _is_on_scale(model: Model) -> bool:
    return model.outcome.is_number or model.logistic


def _about_constraints(ensemble: Ensemble) -> list[str]:
    columns = ensemble.problem.matchup.codec.columns
    names = [columns[at] for at in np.flatnonzero(ensemble.constraints)]
    note = f"Every tree of the challenger is monotone in {listing(names)}, and so is the result."
    return [note] if names else []


def _broken_constraints(matchup: Matchup, ensemble: Ensemble | None) -> list[str]:
    """The columns in which the challenger is held to one direction, and the old model goes back."""
    rows, codec = pinned(matchup, matchup.rows), matchup.codec
    old, new = (model.scorer() for model in matchup.models)
    rules = dict(enumerate(ensemble.constraints)) if ensemble else {}
    if ensemble is None and monotone.declares_constraints(matchup.new.original):
        numeric = set(matchup.new.columns.positions.tolist()) - set(codec.levels)
        rules = {at: monotone.swept(new, rows, at) % monotone.BOTH for at in sorted(numeric)}
    turn = monotone.RISES if matchup.turn > 0 else monotone.FALLS
    return [
        str(codec.columns[at])
        for at, rule in rules.items()
        if rule and monotone.through(turn, monotone.swept(old, rows, at)) & ~rule
    ]
