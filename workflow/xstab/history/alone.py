"""What one version says by itself: of a period's rows, and of the plans that others issued."""

from typing import Any

import numpy as np
import pandas as pd

from xstab.advice.issued import Issued
from xstab.audit.evidence import Explained, identify
from xstab.audit.gathering.explaining import explain_declined
from xstab.audit.gathering.matchup import Matchup
from xstab.audit.gathering.plans import plans_of, scores_of
from xstab.audit.gathering.reading import match_up
from xstab.config.audit import AuditOptions
from xstab.errors import XstabError


def at_home(model: Any, home: pd.DataFrame, options: AuditOptions) -> AuditOptions:
    """The options with a fixed reference group, which is taken from these rows.

    A row's reasons then depend on that row alone, whichever period it comes in.
    """
    if not isinstance(options.reference, str):
        return options
    found = _alone(model, home, options)
    return found.options.model_copy(update={"reference": home.iloc[found.group.positions]})


def explained_alone(model: Any, rows: pd.DataFrame, options: AuditOptions) -> Explained:
    """Only the rows that it declines have values."""
    matchup = _alone(model, rows, options)
    return Explained(
        ids=identify(rows, options)[0],
        reasons=matchup.codes.names,
        values=explain_declined(matchup),
        scores=matchup.scores[0],
        declined=matchup.declined[0],
        policy=matchup.policies[0],
    )


def plans_honoured(
    model: Any, rows: pd.DataFrame, issued: list[list[Any]], options: AuditOptions
) -> pd.DataFrame:
    """A line for each list of advice: its `plans`, the `honoured`, and why any cannot be judged."""
    matchup = _alone(model, rows, options.model_copy(update={"reference": "all"}))
    lines = [_judged(matchup.with_options(advice=advice)) for advice in issued]
    return pd.DataFrame(lines, columns=["plans", "honoured", "problem"]).astype({"problem": "str"})


def _judged(matchup: Matchup) -> tuple[int, int, str | None]:
    try:
        plans = plans_of(matchup)
        assert isinstance(plans, Issued)
        (scores,) = scores_of(plans, matchup, slice(1))
    except XstabError as error:  # as where they lack a column that the model has since gained
        return 0, 0, str(error)
    return len(scores), int(np.sum(~matchup.policies[0].declines(scores))), None


def _alone(model: Any, rows: pd.DataFrame, options: AuditOptions) -> Matchup:
    same = {"new_columns": options.old_columns, "new_missing": options.old_missing}
    return match_up((model, model), rows, options.model_copy(update=same))
