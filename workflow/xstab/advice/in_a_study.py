"""Plans for a study's models, whose rows may be standardised where the actions are in units."""

from dataclasses import replace

import numpy as np

from xstab.advice.decider import Decider
from xstab.advice.plans import make_plans
from xstab.advice.promises import Promises
from xstab.advice.ways import ways_of
from xstab.config.actions import Actions, Asked
from xstab.data.encoding import Encoding, in_units, rescaled, standardised
from xstab.data.raw import codec_of, is_raw
from xstab.model.model import OfRows

MOST_DECIMALS = 6


def promised(
    decider: Decider,
    rows: np.ndarray,
    reference: np.ndarray,
    encoding: Encoding,
    actions: Actions,
    margin: float,
) -> tuple[np.ndarray, Promises]:
    """Which of the rows have a plan, and those plans, encoded as the rows were."""

    def encoded(matrix: np.ndarray) -> np.ndarray:
        own = matrix if is_raw(encoding) else rescaled(matrix, encoding, standardised)
        return own.astype(rows.dtype)

    def of_units(function: OfRows) -> OfRows:
        return lambda matrix: function(encoded(matrix))

    model = replace(decider.model, module=None).wrapped(of_units, np.arange(len(encoding)))
    table, codec = _in_units(rows, encoding), codec_of(encoding)
    how: dict = {
        "reference": _in_units(reference, encoding),
        "asked": Asked(margin=margin, threads=1),
    }
    plans = make_plans(model, table, decider.policy, codec, actions, **how)
    ends = (encoded(each[plans.has_plan]) for each in (plans.followed(), plans.farthest()))
    return plans.has_plan, Promises(*ends)


def check_actions(rows: np.ndarray, encoding: Encoding, actions: Actions) -> None:
    """Refuse those that do not suit their columns."""
    table = _in_units(rows, encoding)
    ways_of(actions, codec_of(encoding), table, table)


def _in_units(rows: np.ndarray, encoding: Encoding) -> np.ndarray:
    return rows if is_raw(encoding) else rescaled(rows, encoding, _as_written)


def _as_written(scaled: np.ndarray, entry: dict) -> np.ndarray:
    """Each with the fewest decimals that give its float32 again, so whole numbers stay whole."""
    rough = found = in_units(scaled, entry)
    for decimals in range(MOST_DECIMALS, -1, -1):
        rounded = np.round(rough, decimals)
        found = np.where(standardised(rounded, entry).astype(np.float32) == scaled, rounded, found)
    return found
