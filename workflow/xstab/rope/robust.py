"""ROPE's two estimators (Lakkaraju, Arsov and Bastani, ICML 2020), and their plain versions."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from xstab.data.rows import Rows
from xstab.errors import XstabError, suggest
from xstab.model.scorer import sigmoid
from xstab.rope.conditions import Rule, RuleSet
from xstab.rope.estimator import Surrogate, check_counts, check_sizes
from xstab.rope.linear.adversarial import Linearised, minimax
from xstab.rope.linear.terms import LinearModel, design, terms_of
from xstab.rope.problem import Problem, ShiftSet
from xstab.rope.rules.candidates import Candidates, mine
from xstab.rope.rules.search import as_rule_set, choose_rules
from xstab.seeds import stream

SOLVERS = ("sample", "lp")


@dataclass(eq=False, repr=False)
class RobustLinear(Surrogate):
    """A logistic model that imitates `black_box` on the rows and on small shifts of them.

        print(RobustLinear(model).fit(rows))

    A shift moves each feature by at most `delta_max` standard deviations, and all of them by
    `s0` in total; `s0=0` gives the plain surrogate. Each row faces `samples` shifts: random
    vertices of that set (`solver="sample"`), or one from each round of linearising the loss
    (`solver="lp"`). `l2` is a ridge on the standardised weights.
    """

    black_box: Any
    _: KW_ONLY
    s0: float = 2.0
    delta_max: float = 1.0
    solver: str = "sample"
    samples: int = 10
    l2: float = 1e-5
    seed: int = 0

    def explain(self, problem: Problem) -> LinearModel:
        """Fit on arrays: minimise the mean of each row's worst loss under its shifts."""
        if self.solver not in SOLVERS:
            raise XstabError(f"Unknown solver '{self.solver}'. {suggest(self.solver, SOLVERS)}")
        check_sizes(zero=False, l2=self.l2)
        shifts, rng = shifts_of(self), stream(self.seed, "rope")
        terms, rows = terms_of(problem), problem.rows[None]
        theta = minimax(design(terms, rows), problem.ask(rows), np.zeros(len(terms) + 1), self.l2)
        if shifts.s0 > 0 and self.solver == "sample":
            points = problem.shifted(shifts, self.samples, rng)
            theta = minimax(design(terms, points), problem.ask(points), theta, self.l2)
        elif shifts.s0 > 0:
            theta = Linearised(problem, shifts, terms).train(theta, self.samples, self.l2)
        return LinearModel(terms, theta, str(problem.classes[1]))

    @property
    def coef_(self) -> np.ndarray:
        """(terms,) log-odds for each unit of a column. Gapless numbers have one term each."""
        return self._fitted().coef

    @property
    def standardised_coef_(self) -> np.ndarray:
        """(terms,) log-odds for each standard deviation, to compare columns by."""
        return self._fitted().theta[:-1]

    @property
    def intercept_(self) -> float:
        return self._fitted().intercept

    @property
    def terms_(self) -> list[str]:
        """The name of each weight: "age", "age is missing", "job = nurse"."""
        return [term.name for term in self._fitted().terms]

    def decision_function(self, X: Rows) -> np.ndarray:
        """(rows,) the log-odds of the second class."""
        return self._fitted().margin(self._encode(X))

    def predict_proba(self, X: Rows) -> np.ndarray:
        """(rows, 2) in the order of `classes_`."""
        return sigmoid(self.decision_function(X)[:, None] * [-1, 1])


@dataclass(eq=False, repr=False)
class RobustDecisionSet(Surrogate):
    """If-then rules that imitate `black_box` on the rows and on small shifts of them.

        print(RobustDecisionSet(model, max_rules=5).fit(rows))

    A row counts only if the whole set is right at the row and at all its `samples` shifts,
    which `s0` and `delta_max` bound as for `RobustLinear`. Rules have up to `max_width`
    conditions on `cuts` quantiles of each number, and each condition must win `penalty` of
    the rows. The search picks among `candidates` rules that cover `min_support` of the points.
    """

    black_box: Any
    _: KW_ONLY
    s0: float = 2.0
    delta_max: float = 1.0
    samples: int = 10
    max_rules: int = 10
    max_width: int = 2
    cuts: int = 7
    penalty: float = 0.002
    min_support: float = 0.01
    candidates: int = 5000
    seed: int = 0

    def explain(self, problem: Problem) -> RuleSet:
        check_sizes(zero=True, penalty=self.penalty)
        shifts, rng = shifts_of(self), stream(self.seed, "rope")
        mined, labels = candidate_rules(self, problem, problem.shifted(shifts, self.samples, rng))
        chosen, default = choose_rules(
            mined, labels, max_rules=self.max_rules, penalty=self.penalty, rng=rng
        )
        return as_rule_set(problem, mined, chosen, default, labels.shape[1])

    @property
    def rules_(self) -> list[Rule]:
        """The rules, the most accurate first."""
        return list(self._fitted().rules)

    @property
    def default_(self) -> Any:
        """The label of a row that no rule covers."""
        return self._fitted().default


@dataclass(eq=False, repr=False)
class PlainLinear(RobustLinear):
    """`RobustLinear` with no shift: logistic regression on the black box's probabilities."""

    _: KW_ONLY
    s0: float = 0.0


@dataclass(eq=False, repr=False)
class PlainDecisionSet(RobustDecisionSet):
    """`RobustDecisionSet` with no shift."""

    _: KW_ONLY
    s0: float = 0.0


def shifts_of(method: RobustLinear | RobustDecisionSet) -> ShiftSet:
    """The method's shift set, after checking the settings that both methods have."""
    check_sizes(zero=True, s0=method.s0)
    check_sizes(zero=False, delta_max=method.delta_max)
    check_counts(samples=method.samples)
    check_counts(0, seed=method.seed)
    return ShiftSet(method.s0, method.delta_max)


def candidate_rules(
    method: Any, problem: Problem, points: np.ndarray, *, extra_width: int = 0
) -> tuple[Candidates, np.ndarray]:
    """The rules that a decision set may pick from, and the black box's labels at the points."""
    check_counts(max_rules=method.max_rules, max_width=method.max_width, cuts=method.cuts)
    check_counts(candidates=method.candidates)
    check_sizes(zero=True, min_support=method.min_support)
    labels = problem.ask(points) > 0.5
    mined = mine(
        problem.conditions(method.cuts),
        points,
        labels,
        max_width=method.max_width + extra_width,
        min_support=method.min_support,
        most=method.candidates,
    )
    return mined, labels
