"""The one place that chooses how a challenger is refitted, and what else is worth trying."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.errors import XstabError, listing
from xstab.model.scorer import Untrusted
from xstab.stabilising import wrapping
from xstab.stabilising.budget import Budget, Sweep
from xstab.stabilising.candidates import Candidate, Mixer
from xstab.stabilising.duty import Owed
from xstab.stabilising.problem import Problem, pose
from xstab.stabilising.refit import trees
from xstab.stabilising.refit.constraints import broken_by_a_blend
from xstab.stabilising.refit.ensemble import gather
from xstab.stabilising.refit.forests import Forests
from xstab.stabilising.refit.frame import is_forest
from xstab.stabilising.refit.holders import frame_for
from xstab.stabilising.refit.linear import Line
from xstab.stabilising.scale import fitted_forms

NO_REFIT = "its score is no sum of leaves or of terms that xstab can read, nor a torch module's"


@dataclass(frozen=True, kw_only=True)
class Methods:
    """What can be done with one challenger. Each gives candidates."""

    refits: Callable[[Sequence[Sweep]], Iterator[Candidate]]  # may raise `Untrusted`
    sweeps: Sequence[Sweep]  # those that suit it
    blends: Callable[[Sequence[float]], Iterator[Candidate]]
    mixer: Mixer | None = None  # if it holds the old model as it is
    more: Callable[[], Iterator[Candidate]] = lambda: iter(())  # training of the old model
    notes: list[str]
    unfitted: Sequence[str] = ()  # those of the notes that name an explainer which no fit can keep

    def at(self, sweep: Sweep) -> Candidate:
        """A refit at one strength. Failing that, a blend in which the old model has that weight."""
        with suppress(StopIteration):
            return next(self._refitted([sweep]))
        with suppress(StopIteration):
            return next(self.blends([1 / (1 + sweep.strengths[0])]))
        raise XstabError(f"`strength` can do nothing here. {' '.join(self.notes)}")

    def candidates(
        self, strength: float | None, blends: Sequence[float], *, labelled: bool
    ) -> Iterator[Candidate]:
        """Those that keep reasons by design, and then the simple remedies."""
        if strength:
            yield self.at(Sweep([strength]))
        else:
            plain = [each for each in self.sweeps if each.is_plain]
            yield from self._refitted(self.sweeps if labelled else plain)
        if labelled and self.mixer:
            yield from self.mixer.recalibrated()
        yield from self.blends(blends)
        yield from self.more()

    def further(self, sweeps: Sequence[Sweep], *, blended: bool) -> Iterator[Candidate]:
        """Refits by other sweeps: of the challenger, or of the blend that its own sweeps have."""
        if blend := next((s for s in self.sweeps if blended and s.second), None):
            sweeps = [replace(s, old=s.old or blend.old, second=blend.second) for s in sweeps]
        with suppress(Untrusted):  # which `candidates` has noted
            yield from self.refits(sweeps)

    def _refitted(self, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
        try:
            yield from self.refits(sweeps)
        except Untrusted as error:
            self.notes.append(f"The challenger cannot be refitted, since {error}.")


def methods_for(
    matchup: Matchup,
    adverse: np.ndarray | None,
    budget: Budget,
    *,
    max_trees: int | None = None,
    penalty: str = "hinge",
    keep_also: str | None = None,
    owed: Owed | None = None,
) -> Methods:
    """The challenger's kind decides."""
    notes: list[str] = []
    if matchup.dropped:
        notes.append(
            f"The result does not read {listing(matchup.dropped)}, which the challenger dropped. "
            "Where it uses the old model, each is held at a typical value."
        )
    new, why = fitted_forms(matchup)[1], NO_REFIT
    if (
        new.module
        or (new.whole or new).trees
        or new.trees
        or (new.terms and (new.outcome.is_number or new.logistic))
    ):
        try:
            unfitted: list[str] = []
            problem = pose(matchup, adverse, budget, penalty, keep_also, unfitted, owed)
            notes += unfitted
            return replace(_own_methods(problem, max_trees, notes), unfitted=unfitted)
        except Untrusted as error:
            why = str(error)
    return _with_wrapped_blends(matchup, notes, refits=partial(_refuse, why), sweeps=())


def _own_methods(problem: Problem, max_trees: int | None, notes: list[str]) -> Methods:
    matchup, sweeps = problem.matchup, problem.budget.refits
    if problem.new.module:
        from xstab.stabilising.refit import networks

        tune, more = partial(networks.refits, problem), partial(networks.more_epochs, problem)
        return _with_wrapped_blends(
            matchup, notes, refits=tune, sweeps=problem.budget.tunings, more=more
        )
    if problem.owed and len(problem.owed.made):
        sweeps = [*sweeps, *problem.budget.roomy]
    if problem.labels is None:
        sweeps = [each for each in sweeps if not each.labels]
    if problem.new.terms:
        line = Line(problem)
        mixer, is_old = line.mixer()
        exact = mixer if is_old else None
        return Methods(
            refits=line.refits, sweeps=sweeps, blends=mixer.blends, mixer=exact, notes=notes
        )
    frame = frame_for(problem, notes)
    if is_forest(problem.new):
        forests = Forests(frame, max_trees)
        notes += forests.constraints.notes(matchup)
        sweeps = problem.budget.forests
        return Methods(refits=forests.refits, sweeps=sweeps, blends=forests.blends, notes=notes)
    ensemble = gather(frame, max_trees)
    notes += ensemble.constraints.notes(matchup)
    if ensemble.imitates:
        notes.append("The old model does not fit into the result as it is, and is imitated.")
    return Methods(
        refits=partial(trees.refits, ensemble),
        sweeps=sweeps,
        blends=(mixer := trees.mixer(ensemble)).blends,
        mixer=None if ensemble.imitates else mixer,
        more=partial(trees.more_rounds, ensemble),
        notes=notes,
    )


def _with_wrapped_blends(matchup: Matchup, notes: list[str], **fields: Any) -> Methods:
    if broken := broken_by_a_blend(matchup):
        notes.append(
            f"No blend was tried: the challenger is monotone in {listing(broken, most=len(broken))}"
            ", and the old model is not."
        )
        return Methods(blends=lambda shares: iter(()), notes=notes, **fields)
    blends = partial(wrapping.blends, matchup)
    return Methods(blends=blends, mixer=wrapping.mixer_of(matchup), notes=notes, **fields)


def _refuse(why: str, sweeps: Sequence[Sweep]) -> Iterator[Candidate]:
    raise Untrusted(why)
