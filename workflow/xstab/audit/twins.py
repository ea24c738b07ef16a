"""Twins of the old model: retrainings of its recipe that differ from it only by chance."""

import copy
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from xstab.audit.decisions import Policy
from xstab.audit.explaining import progress_bar
from xstab.audit.labels import class_numbers, model_outcomes
from xstab.audit.options import AuditOptions
from xstab.data.codec import Codec
from xstab.data.rows import library_of, named
from xstab.errors import XstabError, about, gist
from xstab.libraries.adapted import Adapted
from xstab.libraries.binding import Claim, adapt_all
from xstab.libraries.columns import columns_for
from xstab.libraries.intake import last_output
from xstab.libraries.recognise import take_in
from xstab.seeds import stream

SEEDS = ("random_state", "seed", "random_seed")
SAME = 0.004  # of the scores' spread: a mean difference that is only a solver's tolerance
ADVICE = "Retrain it yourself with other seeds, and pass those models as `twins`."


@dataclass(frozen=True)
class Refits:
    models: list[Any]
    how: str  # "seeds" or "resampling"
    warnings: list[str]


def refit_twins(old: Any, view: Adapted, policy: Policy, options: AuditOptions) -> Refits:
    """Clones of the old estimator, fitted on the training rows with other seeds.

    If another seed gives the same model, each gets a bootstrap sample of the rows instead.
    `view` is the old model as the audit has it.
    """
    _check_refittable(old)
    assert options.label is not None
    with about("training rows"):
        table, intake = named(options.train), take_in(old)
        known, labels = _labels(table, view, policy, options)
        table, taken = table[known], view.columns
        spare = [name for name in table if name != options.label]
        given = taken if not intake.names and set(taken) <= set(spare) else options.columns[0]
        columns = columns_for(intake, spare, given, options.id, options.groups)
        claim = Claim("old model", intake, list(range(len(columns))), columns)
        own = table[columns]
        codec, (model,) = adapt_all([claim], Codec.fit(own).in_container_of(options.train), [own])
        matrix = codec.encode(own)
    probe = matrix[:: -(-len(matrix) // 2000)]

    def fit(number: int, resampled: bool, bar: tqdm) -> Any:
        rng = stream(options.seed, "twin", number)
        twin = _reseeded(old, int(rng.integers(2**31)))
        rows = rng.integers(len(matrix), size=len(matrix)) if resampled else slice(None)
        try:
            twin.fit(model.rows(matrix[rows]), labels[rows])
        except Exception as error:
            cause = gist(error)
            raise XstabError(f"The old model cannot be refitted: {cause}. {ADVICE}") from error
        bar.update()
        return twin

    def apart(a: Any, b: Any) -> float:
        first, second = (model.ask(last_output(take_in(each).predict), probe) for each in (a, b))
        return float(np.abs(first - second).mean() / (first.std() or 1))

    with progress_bar("twins", options.refits, options.progress) as bar:
        first = [fit(number, False, bar) for number in range(2)]
        if resampled := apart(*first) < SAME:
            bar.reset()
        kept = [] if resampled else first
        twins = kept + [fit(number, resampled, bar) for number in range(len(kept), options.refits)]

    # If the old model is no twin of its twins, their distance from it is more than chance.
    among = np.mean([apart(a, b) for a, b in combinations(twins[:5], 2)])
    from_old = np.mean([apart(old, twin) for twin in (first if resampled else twins[:5])])
    doubt = (
        "Refitting does not give a model like the old one, so the twins overstate chance. Check "
        "that `train` holds the rows that it was fitted on. If its fit took weights or other "
        "arguments, retrain it yourself and pass `twins`."
    )
    unlike = from_old > max(SAME, among * (0.25 if resampled else 1.5))
    return Refits(twins, "resampling" if resampled else "seeds", [doubt] * bool(unlike))


def _labels(
    table: pd.DataFrame, view: Adapted, policy: Policy, options: AuditOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a label, and their labels as the old model was fitted on them."""
    found, classes = model_outcomes(table, options, policy, view.intake)[0], view.intake.classes
    known = ~np.isnan(found)
    if not len(classes):
        return known, policy.sign * found[known]
    if view.intake.whole:
        classes = view.intake.whole.classes
        found = class_numbers(table[options.label], classes)
    elif policy.sign < 0:
        found = 1 - found
    return known, np.asarray(classes)[found[known].astype(int)]


def _parts(estimator: Any) -> list[Any]:
    """The estimator and all those within it."""
    within = estimator.get_params(deep=True).values()
    return [part for part in (estimator, *within) if hasattr(part, "get_params")]


def _check_refittable(old: Any) -> None:
    if not (hasattr(old, "get_params") and hasattr(old, "fit")) or "skorch" in library_of(old):
        raise XstabError(
            f"`train` refits an estimator in scikit-learn's style, but the old model is a "
            f"{take_in(old).title}, which does not keep its recipe. {ADVICE}"
        )
    if any(type(part).__name__ == "FrozenEstimator" for part in _parts(old)):
        raise XstabError(f"Part of the old model is frozen, so `train` cannot refit it. {ADVICE}")


def _reseeded(old: Any, seed: int) -> Any:
    from sklearn.base import clone

    original = copy.deepcopy(old)
    for part in _parts(original):
        if "catboost" in library_of(part):  # it copies its lists, which `clone` takes for a fault
            part.__sklearn_clone__ = partial(part.__class__, **part.get_params())
    try:
        twin = clone(original)
    except (RuntimeError, TypeError) as error:
        raise XstabError(f"The old model cannot be cloned: {error}. {ADVICE}") from error
    for part in _parts(twin):
        names = [name for name in SEEDS if name in part.get_params(deep=False)]
        if not names and "catboost" in library_of(part):  # it lists only what was set
            names = ["random_seed"]
        part.set_params(**dict.fromkeys(names, seed))
    return twin
