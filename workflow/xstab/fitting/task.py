"""What a kind of model is given to fit, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.model.columns import Columns
from xstab.model.model import Model
from xstab.seeds import stream
from xstab.store.weights import Arrays, Pair

Fitted = Iterator[tuple[Pair, Arrays]]


@dataclass(frozen=True, kw_only=True)
class Task:
    """Fit one model for each trial on each of some draws of the data."""

    rows: Callable[[int], tuple[np.ndarray, np.ndarray]]  # draw -> (rows, features), labels
    features: Features
    trials: int
    draws: range
    seed: int
    vary: str | None = None  # "init" or "order": use other random numbers than the base model's
    start: Callable[[int], Arrays] | None = None  # trial -> the model to go on from
    history: bool = False  # also keep the weights after every epoch
    device: str = "cpu"
    first: int = 0  # the trial whose random numbers its trial 0 has

    def rng(self, purpose: str, trial: int, member: int = 0) -> np.random.Generator:
        """A trial's random numbers for "init" or "order"."""
        return stream(self.seed, purpose, self.first + trial, member, int(purpose == self.vary))

    def pairs(self) -> Iterator[tuple[Pair, np.ndarray, np.ndarray, int]]:
        """Every pair with its rows, labels and seed, for kinds that fit one model at a time.

        Here "order" shuffles the rows, and "init" changes the estimator's own seed.
        """
        for draw in self.draws:
            rows, labels = self.rows(draw)
            for trial in range(self.trials):
                order = self.rng("order", trial).permutation(len(rows))
                seed = int(self.rng("init", trial).integers(2**31))
                yield (trial, draw), rows[order], labels[order], seed

    def each(self, fit: Callable[[np.ndarray, np.ndarray, int], Arrays]) -> Fitted:
        """Call `fit(rows, labels, seed)` for every one of `pairs`."""
        return ((pair, fit(rows, labels, seed)) for pair, rows, labels, seed in self.pairs())


def numbered(outcome: Outcome) -> Outcome:
    """A study's models know a class by its position."""
    return outcome if outcome.is_number else replace(outcome, classes=tuple(range(outcome.outputs)))


def study_model(features: Features, **fields: Any) -> Model:
    """A model of the study's own matrices."""
    levels = {at: pd.Series(range(len(shares))) for at, shares in features.frequencies.items()}
    codec = Codec(features.names, levels, np.dtype(np.float64))
    columns = Columns(list(features.names), np.arange(len(features)), codec)
    fields |= {"outcome": numbered(features.outcome), "columns": columns}
    fields.setdefault("title", "study's model")
    return Model(**fields)
