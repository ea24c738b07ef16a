"""ROPE's own estimators without their robustness."""

from dataclasses import KW_ONLY, dataclass

from xstab.rope.robust import RobustDecisionSet, RobustLinear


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
