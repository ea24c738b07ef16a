"""A forest of classes under pledges: each leaf moves little, and stays a probability."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from xstab.model.model import Model
from xstab.model.scorer import logit, sigmoid
from xstab.model.sums import shared_out
from xstab.model.trees import Nodes, Trees
from xstab.model.walking import leaf_sums, leaves
from xstab.stabilising.candidates import Round
from xstab.stabilising.duty import NUMBER, Duty
from xstab.stabilising.pledges import Pledges
from xstab.stabilising.refit.frame import Frame

ITERATIONS, SHIFTS = 40, 6
SURE = 1e-4  # how near to 0 or 1 a probability is taken to come
RIDGE = 0.02  # on each leaf's change, as if so many rows reached it alone
EASE = 0.05  # added to a probability's variance, so that sure rows can move too


class Votes:
    """`nodes` have a column for each class, and sum to the probabilities."""

    def __init__(self, frame: Frame, nodes: Nodes, duty: Duty, owed: Sequence[Pledges]) -> None:
        self.frame, self.nodes, self.duty, self.owed = frame, nodes, duty, Pledges.joined(owed)
        self.chosen, self.count = frame.problem.new.chosen or (1,), len(nodes.roots)
        self.start = self.count * nodes.value[:, self.chosen].sum(axis=1).clip(0, 1 / self.count)
        self.gauge = self._reached(duty.owed.gauge)
        self.values = self.start = self._shifted(self.start, self._by_gauge)

    def refit(
        self, binding: Pledges | None = None, leeway: float = 0
    ) -> tuple[Model, Callable[[], Any]]:
        """Go on with the fit, as `Duty.rounds` asks."""
        pledges = Pledges.joined([self.owed, binding]) if binding else self.owed
        rows, pledged = map(self._reached, (self.frame.problem.applicants, pledges.rows))
        start, wanted = self.values, rows @ self.start
        weights = 1 / (wanted * (1 - wanted) + EASE) / len(wanted)
        ridge = RIDGE / len(wanted) / self.count
        reach = weights @ rows + pledges.weights @ pledged + ridge * self.count
        scale, cut = np.sqrt(self.count / reach), self.duty.cut.at(logit(rows @ start, SURE))

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            values = start + scale * point
            own = [(each @ values).clip(SURE, 1 - SURE) for each in (pledged, rows)]
            loss, *slopes = cut.cost(pledges, *map(logit, own))
            pull, push = (s / (p * (1 - p)) for s, p in zip(slopes, own, strict=True))
            error, moved = own[1] - wanted, values - self.start
            loss += (weights @ error**2 + ridge * moved @ moved) / 2
            gradient = pull @ pledged + (push + weights * error) @ rows + ridge * moved
            return loss, scale * gradient

        bounds, options = Bounds(-start / scale, (1 - start) / scale), {"maxiter": ITERATIONS}
        options |= {"ftol": 0, "gtol": 0}
        found = minimize(objective, 0 * start, jac=True, bounds=bounds, options=options)
        values = (start + scale * found.x).clip(0, 1)
        self.values = self._shifted(values, lambda own: cut.shift(logit(rows @ own, SURE)))
        self.values = self._shifted(self.values, partial(self._by_gauge, leeway=leeway))
        return self.scores(), partial(self._forest, self.values)

    def rounds(self, values: np.ndarray, pace: float) -> Iterator[Round]:
        self.values = values
        return self.duty.rounds(self.scores(), self.refit, pace)

    def scores(self) -> Model:
        """The log-odds, which rise with a sum of leaves."""
        frame, nodes = self.frame, self.nodes._replace(value=self.values / self.count)
        trees = Trees(nodes, "", frame.inputs, len(frame.listing), frame.owners)

        def margin(rows: np.ndarray) -> np.ndarray:
            return leaf_sums(nodes, frame.inputs(rows))

        model = Model(title="Forest", outcome=NUMBER, predict=lambda r: logit(margin(r), SURE))
        return replace(model, margin=margin, trees=lambda: trees)

    def _reached(self, rows: np.ndarray) -> sparse.csr_array:
        """(rows, nodes) each leaf's share in a row's probability."""
        nodes, inputs = self.nodes._replace(value=self.start), self.frame.inputs(rows)
        at = np.column_stack([leaves(nodes, root, inputs) for root in nodes.roots]).ravel()
        shares, ends = np.full(len(at), 1 / self.count), np.arange(0, len(at) + 1, self.count)
        return sparse.csr_array((shares, at, ends), (len(rows), len(self.start)))

    def _by_gauge(self, values: np.ndarray, leeway: float = 0) -> float:
        return self.duty.gauge.shift(logit(self.gauge @ values, SURE), leeway)

    def _shifted(self, values: np.ndarray, needed: Callable[[np.ndarray], float]) -> np.ndarray:
        """By the log-odds that are `needed`. Leaves at 0 or 1 cannot follow, so it takes steps."""
        cut = np.array(self.duty.cut.score)
        for _ in range(SHIFTS):
            values = (values + sigmoid(cut) - sigmoid(cut - needed(values))).clip(0, 1)
        return values

    def _forest(self, values: np.ndarray) -> Any:
        shares = shared_out(np.column_stack([1 - values, values]), self.nodes.value, self.chosen)
        return self.frame.write(self.nodes._replace(value=shares / self.count))
