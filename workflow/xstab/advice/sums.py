"""A model's score as a sum, of leaves or of one term a feature, where it can be read so."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from xstab.advice.branches import Runs, runs_of
from xstab.advice.cells import Cells
from xstab.advice.decider import Decider
from xstab.advice.exact import Problem
from xstab.explainers.shapley.additive import is_additive
from xstab.model.checks import PROBE_ROWS, checked_trees
from xstab.model.model import Model
from xstab.model.scorer import Scorer, Untrusted, logit
from xstab.model.trees import LEAF, Nodes, Trees, tree

ROUNDING = 16  # units of a score's precision by which a plan clears the threshold
TERMS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Sum:
    """`scorer.raw` is such a sum, and the model's score is a function of it alone."""

    scorer: Scorer
    trees: Trees | None
    scale: str  # how the score gives it: "same", "logit" or "log"; "unknown" behind a calibration
    probe: np.ndarray

    @classmethod
    def of(cls, model: Model, table: np.ndarray, probe: np.ndarray) -> Self | None:
        """`table` and `probe` are as `checked_trees` takes them."""
        for owner, scorer, scale in _scales(model, probe):
            with suppress(Untrusted):
                if scorer.trees:
                    return cls(scorer, checked_trees(owner, scorer, table, probe), scale, probe)
                if is_additive(scorer, probe[:PROBE_ROWS]):
                    return cls(scorer, None, scale, probe)
        return None

    def needs(self, decider: Decider, rows: np.ndarray) -> np.ndarray | None:
        """(rows,) by how much each one's risk must fall. None if the sum does not decide that."""
        policy, raw = decider.policy, self.scorer.raw
        risks, threshold = policy.sign * raw(self.probe), np.array(policy.threshold)
        if (
            self.scale == "unknown"
        ):  # then the riskiest row that is seen to be approved is the limit
            approved = decider.approves(self.probe)
            limit = risks[approved].max(initial=-np.inf)
            if not approved.any() or limit > risks[~approved].min(initial=np.inf):
                return None
        else:
            cut = 1 - threshold if policy.probability and policy.sign < 0 else threshold
            if self.scale == "logit":
                cut = logit(cut.clip(0, 1), 1e-15)
            elif self.scale == "log":
                cut = np.log(cut.clip(min=1e-300))
            limit = policy.sign * cut
        slack = max(ROUNDING * self.scorer.precision, 1e-12) * np.abs(risks).max()
        return np.maximum(policy.sign * raw(rows) - limit, 0) + max(slack, 1e-300)

    def problem(self, cells: Cells, sign: int) -> Problem:
        """`sign` turns the sum into a risk."""
        if self.trees:
            nodes, runs = self.trees.nodes, runs_of(self.trees, cells, self.probe[0])
            term = np.zeros(len(cells.edge))
        else:
            nodes = tree([LEAF], [LEAF], 0, 0.0, 0.0)
            runs = Runs(np.zeros(2, np.int64), np.zeros((0, 4), np.int32), cells.columns)
            values = cells.signs[cells.way] * cells.edge + 0.0
            term = sign * self._terms(cells.columns[cells.way], values)
        # One layout of every array, so that the search is compiled once.
        nodes = nodes._replace(value=sign * nodes.value, cover=np.zeros(0))
        nodes = Nodes(*(np.array(field, order="C") for field in nodes))
        return Problem(nodes, runs, cells.rank, term, cells.way)

    def of_rows(self, cells: Cells, sign: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(rows, inputs) what the trees test, and (rows, ways) the terms of the present values."""
        if self.trees:
            return self.trees.inputs(rows).T.copy(), np.zeros((len(rows), len(cells.ways)))
        columns, of_way = np.unique(cells.columns, return_inverse=True)
        terms = self._terms(np.tile(columns, len(rows)), rows[:, columns].ravel())
        return np.zeros((len(rows), 1)), sign * terms.reshape(len(rows), -1)[:, of_way].copy()

    def _terms(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The sum for one and the same row, with each value in its column."""
        found = []
        for start in range(0, len(values), TERMS_AT_ONCE):
            part = slice(start, start + TERMS_AT_ONCE)
            rows = np.tile(self.probe[0], (len(values[part]), 1))
            rows[np.arange(len(rows)), columns[part]] = values[part]
            found.append(self.scorer.raw(rows))
        return np.concatenate(found)


def _scales(model: Model, probe: np.ndarray) -> Iterator[tuple[Model, Scorer, str]]:
    """The scores that may be sums, with those first whose threshold is known."""
    own = model.scorer()
    yield model, replace(own, logistic=False), "logit" if own.logistic else "same"
    if model.link == "log":
        yield model, model.scorer("margin"), "log"
    elif not (model.margin or model.outcome.is_number or model.trees):
        yield model, model.scorer("log_odds"), "logit"
    for inner in filter(None, (model, model.uncalibrated(probe))):
        if inner is not model or (inner.margin and not inner.link):
            scorer = Scorer(inner.margin or inner.predict, precision=inner.precision)
            yield inner, replace(scorer, trees=inner.trees), "unknown"


def trees_within(model: Model, table: np.ndarray, probe: np.ndarray) -> Trees | None:
    """The trees of all the classes. Their sum is no score, but they show where that can step."""
    whole = model.whole
    if not (whole and whole.trees and whole.margin):
        return None
    mixed = whole.weighted(np.arange(1.0, len(whole.classes) + 1))
    with suppress(Untrusted):
        return checked_trees(mixed, mixed.scorer(), table, probe)
    return None
