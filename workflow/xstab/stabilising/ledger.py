"""The plans that were issued: which the result must honour, and how a model stands by them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.advice.issued import Issued
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.plans import features_of, promises_of, scores_of
from xstab.errors import counted

UNAPPROVED, DROPPED = "the old model declines it", "it changes a dropped column"


@dataclass(frozen=True)
class Standing:
    """One model's own scores of the plans."""

    matchup: Matchup  # whose codec numbers the rows
    targets: np.ndarray  # (plans, features)
    riskiest: np.ndarray  # the point at or beyond the targets
    scores: np.ndarray  # (2, plans) at those two
    declined: np.ndarray  # likewise

    @classmethod
    def of(cls, plans: Issued, matchup: Matchup, side: int = 1) -> "Standing":
        wider, promises = promises_of(plans, matchup)
        decider = wider.deciders[side]
        points = promises.near, promises.riskiest(decider, wider.codec, wider.rows)
        scores = np.array([decider.scores(each) for each in points])
        return cls(wider, *points, scores, decider.policy.declines(scores))

    @property
    def broken(self) -> np.ndarray:
        return self.declined[0] | self.declined[1]


@dataclass(frozen=True)
class Ledger:
    plans: Issued  # that are to be honoured
    set_aside: pd.DataFrame  # a line for each of the others
    cut_back: int  # plans that the old model approves only at their targets, and not beyond

    @classmethod
    def of(cls, issued: Issued, whole: Matchup) -> "Ledger":
        """No update is held to more than the old model promises."""
        old = Standing.of(issued, whole, side=0)
        is_dropped = (issued.changes(whole.dropped) != "").to_numpy()
        aside = old.declined[0] | is_dropped
        table = {
            "id": issued.ids,
            "why": pd.array(np.where(is_dropped, DROPPED, UNAPPROVED), dtype="str"),
            "old_score": old.scores[0],
        }
        changes = issued[aside].changes(features_of(whole))
        set_aside = pd.DataFrame(table)[aside].reset_index(drop=True).assign(changes=changes)
        limits = issued.limits.copy()
        limits.loc[old.broken] = np.nan
        return cls(replace(issued, limits=limits)[~aside], set_aside, int(old.broken[~aside].sum()))

    def account(
        self, standing: Standing | None, whole: Matchup, notes: list[str]
    ) -> dict[str, Any]:
        """The fields of a `Search`. Without a `standing` the old model stays, and breaks none."""
        exceptions = self._exceptions(standing or Standing.of(self.plans, whole, side=0), whole)
        counts = {"honoured": len(self.plans) - len(exceptions), "broken": len(exceptions)}
        counts["set_aside"] = len(self.set_aside)
        if self.cut_back:
            notes.append(
                f"The old model itself declines {counted(self.cut_back, 'plan')} at some point "
                "beyond the targets. Such a plan is honoured at its targets alone."
            )
        plans = {"issued": sum(counts.values())} | counts
        return {"plans": plans, "exceptions": exceptions, "set_aside": self.set_aside}

    def _exceptions(self, standing: Standing, whole: Matchup) -> pd.DataFrame:
        """A line for each plan that is broken, the riskiest by the challenger first."""
        broken, features = standing.broken, features_of(whole)
        plans, codec = self.plans[broken], replace(standing.matchup.codec, array_dtype=None)
        at_targets, scores = standing.declined[0, broken], standing.scores[:, broken]
        worst = pd.DataFrame(codec.decode(standing.riskiest[broken])).rename(columns=str)
        near = pd.DataFrame(codec.decode(standing.targets[broken])).rename(columns=str)
        beyond = replace(plans, before=near, followed=worst).changes(features)
        table = {
            "id": plans.ids,
            "declined": pd.array(
                np.where(at_targets, "at the targets", "beyond them"), dtype="str"
            ),
            "score": scores[0],
            "worst_score": np.where(standing.declined[1, broken], scores[1], scores[0]),
            "challenger_score": scores_of(plans, whole)[1],
            "changes": plans.changes(features),
            "worst_beyond": beyond,
        }
        risks = whole.policies[1].risk(table["challenger_score"])
        return pd.DataFrame(table).iloc[np.argsort(-risks, kind="stable")].reset_index(drop=True)
