"""The surrogates that ROPE is compared with, besides LIME and SHAP."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from xstab.rope.candidates import mine
from xstab.rope.estimator import Surrogate, check_counts, check_sizes
from xstab.rope.muse import fit_muse
from xstab.rope.problem import Problem
from xstab.rope.robust import RobustDecisionSet, RobustLinear
from xstab.rope.rules import Rule, RuleSet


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


@dataclass(eq=False, repr=False)
class Muse(Surrogate):
    """A two-level decision set (Lakkaraju et al., AIES 2019).

    A rule is one of up to `max_subgroups` subgroup conditions, then up to `max_width` inner
    conditions. The other settings are those of `RobustDecisionSet`.
    """

    black_box: Any
    _: KW_ONLY
    max_rules: int = 10
    max_width: int = 2
    max_subgroups: int = 5
    cuts: int = 7
    min_support: float = 0.01
    candidates: int = 5000

    def explain(self, problem: Problem) -> RuleSet:
        check_counts(max_rules=self.max_rules, max_width=self.max_width, cuts=self.cuts)
        check_counts(max_subgroups=self.max_subgroups, candidates=self.candidates)
        check_sizes(zero=True, min_support=self.min_support)
        labels = problem.ask(problem.rows) > 0.5
        mined = mine(
            problem.conditions(self.cuts),
            problem.rows[None],
            labels[None],
            max_width=self.max_width + 1,
            min_support=self.min_support,
            most=self.candidates,
        )
        return fit_muse(
            problem, mined, labels, max_rules=self.max_rules, max_subgroups=self.max_subgroups
        )

    @property
    def rules_(self) -> list[Rule]:
        """The rules, the most accurate first."""
        return list(self._fitted().rules)
