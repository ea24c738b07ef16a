"""ROPE for the neighbourhood of one row, and for several subgroups."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from xstab.data.codec import Codec
from xstab.data.features import Features
from xstab.data.rows import as_table
from xstab.errors import XstabError
from xstab.rope.estimator import Surrogate, check_counts, check_sizes
from xstab.rope.problem import Explanation, Problem
from xstab.rope.robust import RobustDecisionSet, RobustLinear, shifts_of
from xstab.rope.subgroups import Piecewise, find_subgroups
from xstab.seeds import stream


@dataclass(eq=False, repr=False)
class _Form(Surrogate):
    method: RobustLinear | RobustDecisionSet

    @property
    def black_box(self) -> Any:
        if not isinstance(self.method, RobustLinear | RobustDecisionSet):
            raise XstabError(
                f"{type(self).__name__} wraps a method, not a {type(self.method).__name__}. "
                f"Write {type(self).__name__}(RobustLinear(black_box))."
            )
        return self.method.black_box


@dataclass(eq=False, repr=False)
class Multi(_Form):
    """Up to `groups` subgroups, described by conditions, with one explanation for each.

    print(Multi(RobustLinear(model), groups=3).fit(rows))
    """

    _: KW_ONLY
    groups: int = 3

    def explain(self, problem: Problem) -> Piecewise:
        check_counts(groups=self.groups)
        shifts, rng = shifts_of(self.method), stream(self.method.seed, "subgroups")
        cuts = getattr(self.method, "cuts", RobustDecisionSet.cuts)
        regions = find_subgroups(problem, shifts, self.groups, cuts=cuts, rng=rng)
        parts = (self.method.explain(replace(problem, region=region)) for region in regions)
        return Piecewise(regions, tuple(parts))

    @property
    def subgroups_(self) -> list[tuple[Any, Any]]:
        """For each subgroup, its conditions and its explanation."""
        return list(zip(self._fitted().regions, self._fitted().parts, strict=True))


@dataclass(eq=False, repr=False)
class Local(_Form):
    """The method's objective on `neighbours` rows drawn around `row`.

        print(Local(RobustLinear(model), rows.iloc[[7]]).fit(rows))

    The rows given to `fit` supply the spreads and levels. Numbers get Gaussian noise of
    `radius` standard deviations, and a category is redrawn with probability `radius` / 2.
    """

    row: Any
    _: KW_ONLY
    radius: float = 0.5
    neighbours: int = 2000

    # Those of the method that it wraps.
    coef_ = RobustLinear.coef_
    standardised_coef_ = RobustLinear.standardised_coef_
    intercept_ = RobustLinear.intercept_
    terms_ = RobustLinear.terms_
    rules_ = RobustDecisionSet.rules_
    default_ = RobustDecisionSet.default_

    def explain(self, problem: Problem) -> Explanation:
        check_sizes(zero=False, radius=self.radius)
        check_counts(neighbours=self.neighbours)
        shifts_of(self.method)
        rng = stream(self.method.seed, "neighbours")
        near = neighbourhood(self._centre, problem.features, self.radius, self.neighbours, rng)
        if np.ptp(problem.ask(near)) == 0:
            raise XstabError(
                "The black box gives a single class and score everywhere near this row, so "
                f"there is nothing to explain. Try a radius above {self.radius}."
            )
        return self.method.explain(replace(problem, table=near))

    def _prepare(self, problem: Problem, codec: Codec) -> None:
        row = as_table(self.row)
        codec.with_new_levels(row)  # refuses text in a column of numbers
        encoded = codec.encode(row)
        if len(encoded) != 1:
            raise XstabError(f"Local explains one row, but was given {len(encoded):,}.")
        self._centre = encoded[0]


def neighbourhood(
    row: np.ndarray, features: Features, radius: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(count, features) the row itself, then noisy copies of it."""
    near = row + radius * features.scale * rng.standard_normal((count, len(row)))
    for column, shares in features.frequencies.items():
        drawn = rng.choice(len(shares), count, p=shares)
        near[:, column] = np.where(rng.random(count) < radius / 2, drawn, row[column])
    near[0] = row
    return near
