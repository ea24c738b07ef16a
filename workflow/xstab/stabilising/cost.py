"""What a model costs to run: its trees, and its time for a row."""

from contextlib import suppress
from functools import partial
from timeit import repeat
from typing import Any

import numpy as np

from xstab.audit.gathering.matchup import Matchup
from xstab.libraries.recognise import read_model
from xstab.model.checks import checked
from xstab.model.scorer import Untrusted
from xstab.saved import Combined

REPEATS = 5


def trees_in(matchup: Matchup) -> int | None:
    """The new model's, as its library counts them. None if it has none, or they cannot be read."""
    model = matchup.new.uncalibrated(matchup.probe) or matchup.new
    with suppress(Untrusted, LookupError, AttributeError):
        if isinstance(own := model.original, Combined) and own.nodes is not None:
            # With several classes it also asks the challenger, to share out each side.
            shell = own.members[0].read().shell if model.whole else None
            return len(own.nodes.roots) + (shell().size if shell else 0)
        if model.shell:
            return model.shell().size
        if (model := model if model.trees else model.whole or model).trees:
            weights = [np.ones(len(model.classes))] if model.outcome.is_multiclass else []
            return len(model.trees(*weights).nodes.roots)
    return None


def cost_of(matchup: Matchup) -> dict[str, Any]:
    """The new model's time is the least of a few of its own predictions of all the rows."""
    new, rows = matchup.new, matchup.new.columns.rows(matchup.rows)
    own = read_model(new.original, matchup.options.side(1).missing)
    predict = checked(own, rows, number=new.outcome.is_number).predict
    seconds = min(repeat(partial(predict, rows), number=1, repeat=REPEATS))
    return {"trees": trees_in(matchup), "seconds_a_row": seconds / len(matchup.rows)}
