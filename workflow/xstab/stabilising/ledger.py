"""The plans that were issued: which the result must honour, and how a model stands by them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xstab.advice.issued import Issued
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.plans import features_of, promises_of, scores_of
from xstab.errors import counted, listing

UNAPPROVED, DROPPED = "declined by the old model", "changes a dropped column"


@dataclass(frozen=True)
class Standing:
    """One model's own scores of some plans."""

    matchup: Matchup  # whose codec numbers the rows
    targets: np.ndarray  # (plans, features)
    riskiest: np.ndarray  # the point at or beyond the targets
    scores: np.ndarray  # (2, plans) at those two
    declined: np.ndarray  # likewise
    is_wide: np.ndarray  # (plans,) it promises more than its targets
    proven: np.ndarray  # (plans,) that no point is riskier

    @classmethod
    def of(cls, plans: Issued, matchup: Matchup, side: int = 1) -> "Standing":
        wider, promises = promises_of(plans, matchup)
        decider = wider.deciders[side]
        riskiest, proven = promises.riskiest(decider, wider.codec, wider.rows)
        scores = np.array([decider.scores(each) for each in (promises.near, riskiest)])
        declined, is_wide = decider.policy.declines(scores), np.abs(promises.signs).sum(axis=1) > 0
        return cls(wider, promises.near, riskiest, scores, declined, is_wide, proven)

    @property
    def broken(self) -> np.ndarray:
        return self.declined[0] | self.declined[1]


@dataclass(frozen=True)
class Ledger:
    whole: Matchup
    plans: Issued  # that are to be honoured
    set_aside: pd.DataFrame  # a line for each of the others
    cut_back: int  # plans that the old model approves at their targets, but not everywhere beyond

    @classmethod
    def of(cls, issued: Issued, whole: Matchup) -> "Ledger":
        """No update is held to more than the old model promises."""
        old = Standing.of(issued, whole, side=0)
        is_dropped = (issued.changes(whole.dropped) != "").to_numpy() & issued.tells_changes
        aside = old.declined[0] | is_dropped
        set_aside = _lines(
            issued[aside],
            whole,
            why=pd.array(np.where(is_dropped, DROPPED, UNAPPROVED)[aside], dtype="str"),
            old_score=old.scores[0, aside],
        )
        limits = issued.limits.copy()
        limits.loc[old.broken] = np.nan
        plans = replace(issued, limits=limits)[~aside]
        return cls(whole, plans, set_aside, int(old.broken[~aside].sum()))

    def notes(self) -> Iterator[str]:
        if self.cut_back:
            yield (
                f"The old model itself declines {counted(self.cut_back, 'plan')} at some point "
                "beyond the targets. Such a plan is honoured at its targets alone."
            )
        if self.whole.dropped and not self.plans.tells_changes.all():
            yield (
                "A table of changed rows does not say what was changed, so none of its plans is "
                f"set aside for changing {listing(self.whole.dropped)}."
            )

    def counts(self, standing: Standing) -> dict[str, int]:
        """Two more count among the honoured: those that are so only "at_targets", as they promise
        no more, and those whose points beyond were "sampled".
        """
        honoured = ~standing.broken
        found = {"honoured": honoured, "broken": standing.broken}
        found |= {
            "at_targets": honoured & ~standing.is_wide,
            "sampled": honoured & ~standing.proven,
        }
        total = {"issued": len(self.plans) + len(self.set_aside), "set_aside": len(self.set_aside)}
        return total | {name: int(each.sum()) for name, each in found.items()}

    def exceptions(self, standing: Standing) -> pd.DataFrame:
        """A line for each plan that is broken, the riskiest by the challenger first."""
        broken, whole = standing.broken, self.whole
        plans, codec = self.plans[broken], replace(standing.matchup.codec, array_dtype=None)
        scores, declined = standing.scores[:, broken], standing.declined[:, broken]
        near, worst = (
            pd.DataFrame(codec.decode(rows[broken])).rename(columns=str)
            for rows in (standing.targets, standing.riskiest)
        )
        table = _lines(
            plans,
            whole,
            declined=pd.array(np.where(declined[0], "at the targets", "beyond them"), dtype="str"),
            score=scores[0],
            worst_score=np.where(declined[1], scores[1], scores[0]),
            worst_beyond=replace(plans, before=near, followed=worst).changes(features_of(whole)),
            challenger_score=scores_of(plans, whole)[1],
        )
        risks = whole.policies[1].risk(table["challenger_score"].to_numpy())
        return table.iloc[np.argsort(-risks, kind="stable")].reset_index(drop=True)


def _lines(plans: Issued, whole: Matchup, **columns: object) -> pd.DataFrame:
    changes = plans.changes(features_of(whole))
    return plans.origins.assign(id=plans.ids, changes=changes, **columns)[
        ["advice", "id", "plan", "changes", *columns]
    ]
