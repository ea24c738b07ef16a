"""Twins of the old model: retrainings of its recipe that differ from it only by chance."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.counting import Counting
from xstab.audit.gathering.explaining import progress_bar
from xstab.audit.gathering.labels import class_numbers, model_outcomes
from xstab.audit.gathering.matchup import Matchup
from xstab.data.codec import Codec
from xstab.data.rows import named
from xstab.errors import XstabError, about, gist
from xstab.libraries.binding import Placed, bind, last_output
from xstab.libraries.library import is_a, steps_of
from xstab.libraries.matching import columns_for
from xstab.libraries.recipes import parts_of, set_seeds, unfitted
from xstab.libraries.recognise import library_for, read_model
from xstab.metrics.intervals import mean
from xstab.model.model import Model
from xstab.saved import Estimator
from xstab.seeds import stream

SAME = 0.004  # of the scores' spread: a mean difference that is only a solver's tolerance
FURTHER = 1.5  # times as far from the old model as from each other: that is not chance alone
AS_GOOD = 0.9  # of the old model's skill, which a twin must have
Way = tuple[np.ndarray, dict[str, np.ndarray]]  # labels, and keywords of `fit` with a value a row
ADVICE = "Retrain it yourself with other seeds, and pass those models as `twins`."


@dataclass(frozen=True)
class Twins:
    models: list[Any]
    how: str  # "seeds" or "resampling"
    warnings: list[str]  # that they are unlike the old model


def refit_twins(matchup: Matchup) -> Twins:
    """Clones of the old estimator, fitted on the training rows with other seeds.

    If another seed gives the same model, each gets a bootstrap sample of the rows instead.
    """
    old, options = matchup.old.original, matchup.options
    _check_refittable(matchup.old)
    with about("training rows"):
        table, read = named(options.train), replace(read_model(old), name="old model")
        known, labels = _labels(table, matchup)
        ways = _ways_to_fit(labels, Counting.of(table, options)[known], matchup.old)
        table, taken = table[known], matchup.old.columns.names
        spare = options.offered(table, taken)
        by_name = not read.interface.names and set(taken) <= set(spare)
        given = taken if by_name else options.old_columns
        own = table[columns_for(read.interface, spare, given, options.id, options.group)]
        placed = Placed(read, list(range(own.shape[1])), list(own), matchup.old.outcome.is_number)
        codec = Codec.fit(own).in_container_of(options.train)
        _, (matrix,), (model,) = bind([placed], codec, [own], quick=True)
    probe = model.columns.rows(matrix[:: -(-len(matrix) // 2000)])

    def fit(number: int, resampled: bool, way: Way) -> Any:
        rng, (labels, extras) = stream(options.seed, "twin", number), way
        twin = _reseeded(old, int(rng.integers(2**31)))
        rows = rng.integers(len(matrix), size=len(matrix)) if resampled else slice(None)
        try:
            twin.fit(
                model.columns.rows(matrix[rows]),
                labels[rows],
                **{n: v[rows] for n, v in extras.items()},
            )
        except Exception as error:
            cause = gist(error)
            raise XstabError(f"The old model cannot be refitted: {cause}. {ADVICE}") from error
        bar.update()
        return twin

    def apart(a: Any, b: Any) -> float:
        first, second = (last_output(read_model(each), probe).astype(float) for each in (a, b))
        return float(np.abs(first - second).mean() / (first.std() or 1))

    with progress_bar("twins", options.refits, options.progress) as bar:
        tried = [(fit(0, False, way), way) for way in ways]
        nearest, way = min(tried, key=lambda each: apart(old, each[0])) if tried[1:] else tried[0]
        first, bar.n = [nearest, fit(1, False, way)], 2
        if resampled := apart(*first) < SAME:
            bar.reset()
        kept = [] if resampled else first
        twins = kept + [fit(number, resampled, way) for number in range(len(kept), options.refits)]

    among = np.mean([apart(a, b) for a, b in combinations(twins[:5], 2)])
    from_old = np.mean([apart(old, twin) for twin in (first if resampled else twins[:5])])
    doubt = (
        "Refitting does not give a model like the old one, so the twins overstate chance. Check "
        "that `train` holds the rows that it was fitted on. If its fit took weights, name them. "
        "If it took other arguments, retrain it yourself and pass `twins`."
    )
    unlike = from_old > max(SAME, among * (0.25 if resampled else FURTHER))
    return Twins(twins, "resampling" if resampled else "seeds", [doubt] if unlike else [])


def as_given(matchup: Matchup, outcomes: np.ndarray | None) -> Twins:
    """The user's own, with a warning if the old model is not one of their kind."""
    if not matchup.options.twins:
        return Twins([], "given", [])
    old, _, *twins = (pd.Series(risks).rank(pct=True).to_numpy() for risks in matchup.risks)
    doubts = []
    if len(twins) > 1:
        among = np.mean([np.abs(a - b).mean() for a, b in combinations(twins[:10], 2)])
        if np.mean([np.abs(old - twin).mean() for twin in twins]) > max(SAME, FURTHER * among):
            doubts.append("The twins are nearer to each other than to the old model")
    if outcomes is not None and (known := ~np.isnan(outcomes)).sum() > 1:
        # Each row's part in the covariance of a model's ranks with the outcomes.
        own, theirs = ((each[known] - each[known].mean()) for each in (old, np.mean(twins, axis=0)))
        lost = mean(
            (AS_GOOD * own - theirs) * (outcomes[known] - outcomes[known].mean()), -np.inf, np.inf
        )
        if lost.ci_low > 0 < own @ outcomes[known]:
            doubts.append("The twins predict the outcomes worse than the old model")
    advice = "so they overstate chance. Retrain its own recipe on its own rows, with other seeds."
    return Twins(matchup.options.twins, "given", [f"{doubt}, {advice}" for doubt in doubts])


def _labels(table: pd.DataFrame, matchup: Matchup) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and their labels as the old model was fitted on them."""
    old, policy = matchup.old, matchup.policies[0]
    found = model_outcomes(table, matchup.options, policy, old)[0]
    known = ~np.isnan(found)
    if old.outcome.is_number:
        return known, policy.sign * found[known]
    if old.whole:
        found = class_numbers(table[matchup.options.label], old.whole.classes)
    elif policy.sign < 0:
        found = 1 - found
    return known, np.asarray((old.whole or old).classes)[found[known].astype(int)]


def _ways_to_fit(labels: np.ndarray, counting: Counting, old: Model) -> list[Way]:
    """Those in which the old model may have been given its weights and offsets.

    Under any Tweedie deviance, a count with an exposure is the same as a weighted rate.
    """
    last, prefix, offsets = old.original, "", counting.offsets
    while steps_of(last):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    weights = {} if counting.weights is None else {f"{prefix}sample_weight": counting.weights}
    if offsets is None:
        return [(labels, weights)]
    ways: list[Way] = []
    keyword = None if old.intercept else library_for(last).offset  # it would replace that
    if keyword and (old.link or not counting.is_exposure):
        ways.append((labels, weights | {prefix + keyword: offsets}))
    if old.lacks_intercept or not old.outcome.is_number:
        if not ways:
            raise XstabError(f"A {type(last).__name__} cannot be fitted with an offset. {ADVICE}")
    elif counting.is_exposure or old.link == "log":
        own = np.exp(offsets * (2 - (old.power or 1))) * next(iter(weights.values()), 1)
        ways.append((labels / np.exp(offsets), {f"{prefix}sample_weight": own}))
    else:
        ways.append((labels - offsets, weights))
    return ways


def _check_refittable(old: Model) -> None:
    parts = parts_of(old.original)
    is_frozen = any(isinstance(part, Estimator) for part in parts)  # whose `fit` does nothing
    if is_frozen or not (parts and hasattr(old.original, "fit")) or old.interface.kind == "module":
        raise XstabError(
            f"`train` refits an estimator in scikit-learn's style, but the old model is a "
            f"{old.title}, which does not keep its recipe. {ADVICE}"
        )
    if any(is_a(part, "sklearn.frozen", "FrozenEstimator") for part in parts):
        raise XstabError(f"Part of the old model is frozen, so `train` cannot refit it. {ADVICE}")


def _reseeded(old: Any, seed: int) -> Any:
    try:
        twin = unfitted(old)
    except (RuntimeError, TypeError) as error:
        raise XstabError(f"The old model cannot be cloned: {error}. {ADVICE}") from error
    set_seeds(twin, seed)
    return twin
