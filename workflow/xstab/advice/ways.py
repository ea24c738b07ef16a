"""The actions in terms of a matrix: the ways in which each column can go, and at what effort."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from xstab.config.actions import Action, Actions
from xstab.data.codec import Codec
from xstab.data.levels import Levels
from xstab.errors import XstabError, about, suggest
from xstab.model.columns import KnownLevels

SIGNS = {"up": (1,), "down": (-1,), "either": (1, -1)}
LEVEL_EFFORT = 0.5  # the shift in percentiles between the two values of any column that has two
STEPS_IN_QUARTILES = 30  # a default step is the power of ten that gives at least so many
MOST_STEPS = 1e14  # from zero, beyond which floats do not tell all the targets apart


@dataclass(frozen=True, kw_only=True, eq=False)
class Way:
    """One column going one way, or to one value.

    Its methods take and give *positions*, which are values times `sign`, so that a move is a rise.
    """

    column: int
    sign: int
    start: float  # no target lies before this position,
    end: float  # and no promise goes beyond this one
    listed: np.ndarray | None = None  # the only positions that it may take, rising
    step: float = 1.0
    whole: bool = False  # the column has no fractions
    allowance: tuple[float, float] = (np.inf, 0.0)  # as an `Action` has it
    # Effort is the rise in rank, which is linear between these positions. None for a level.
    knots: np.ndarray | None = None
    ranks: np.ndarray | None = None
    weight: float = 1.0

    def target(self, positions: np.ndarray) -> np.ndarray:
        """The first target at or beyond each position, or infinity."""
        if self.listed is not None:
            return np.append(self.listed, np.inf)[np.searchsorted(self.listed, positions)]
        positions = np.maximum(positions, self.start)
        found = np.full(np.shape(positions), np.inf)
        for ahead in (2, 1, 0):  # the quotient may be rounded either way
            multiple = self.multiples(np.floor(positions / self.step) + ahead)
            found = np.where(multiple >= positions, multiple, found)
        return np.where(found <= self.end, found, np.inf)

    def multiples(self, counts: np.ndarray) -> np.ndarray:
        """Of the step, as they are printed: 3 steps of 0.1 are 0.3."""
        decimals = -int(Decimal(repr(self.step)).as_tuple().exponent)
        return np.round(counts * self.step, max(decimals, 0))

    def span(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each of the column's values, the nearest target and the far end, as positions.

        Where there is no move, as from a gap in a number, the first is infinite.
        """
        now = self.sign * values
        if self.knots is None:
            return np.where(now == self.end, np.inf, self.end), np.full(len(now), self.end)
        amount, share = self.allowance
        far = np.fmin(_tidy(now + amount + share * np.abs(now)), self.end)
        if self.listed is not None:
            far = np.append(-np.inf, self.listed)[np.searchsorted(self.listed, far, "right")]
        elif self.whole:
            far = np.floor(far)
        nearest = self.target(np.nextafter(now, np.inf))
        return np.where(nearest <= far, nearest, np.inf), far

    def rank(self, positions: np.ndarray) -> np.ndarray:
        assert self.knots is not None and self.ranks is not None
        return self.weight * np.interp(positions, self.knots, self.ranks)

    def effort(self, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """From the column's values to these positions."""
        if self.knots is None:
            return np.full(len(values), self.weight * LEVEL_EFFORT)
        return self.rank(targets) - self.rank(self.sign * values)


def ways_of(actions: Actions, codec: Codec, rows: np.ndarray, reference: np.ndarray) -> list[Way]:
    """In the order of the columns. `reference` gives the percentiles, and any unstated limit."""
    names, ways = [str(name) for name in codec.columns], []
    for name, action in actions.items():
        if name not in names:
            raise XstabError(f"Actions: '{name}' is no feature. {suggest(name, names)}")
        column = names.index(name)
        with about(f"the action for '{name}'"):
            if column in codec.levels:
                ways += _to_levels(action, column, codec.levels[column])
            else:
                ways += _of_number(action, column, rows[:, column], reference[:, column])
    return sorted(ways, key=lambda way: way.column)


def _to_levels(action: Action, column: int, levels: pd.Series) -> list[Way]:
    known = levels.dropna().tolist()
    if set(action.model_dump(exclude_defaults=True)) - {"to", "effort"}:
        raise XstabError(
            "it is a category, so it takes only `to` and `effort`. List the levels that it may "
            f"take, as in {{to: [{known[0] if known else 'own'}]}}."
        )
    finder, codes = Levels(known), set()
    for given in action.to or ():
        if (level := finder.find(given)) is None:
            raise XstabError(f"there is no level '{given}'. {suggest(given, known)}")
        codes.add(float(np.flatnonzero(levels.notna())[known.index(level)]))
    return [
        Way(column=column, sign=1, start=c, end=c, listed=np.array([c]), weight=action.effort)
        for c in sorted(codes)
    ]


def _of_number(action: Action, column: int, own: np.ndarray, reference: np.ndarray) -> list[Way]:
    known = reference[~np.isnan(reference)]
    seen = np.concatenate([known, own[~np.isnan(own)]])
    listed = None if action.to is None else np.unique([_number(each) for each in action.to])
    signs = SIGNS[action.direction or "either"]
    stated = {-1: action.min, 1: action.max}
    if listed is not None:
        stated = {-1: listed[0], 1: listed[-1]}
    if len(reference) == 1 and not (action.per and None not in map(stated.get, signs)):
        raise XstabError(
            "one row gives it no percentiles and no range. Give more rows as `reference`, or give "
            "it `per` and its `min` or `max`."
        )
    if not len(known):  # it has only gaps there
        known = seen = seen if len(seen) else np.zeros(1)
    every = np.append(seen, [limit for limit in stated.values() if limit is not None])
    step = action.step or _usual_step(known if len(np.unique(known)) > 1 else every)
    if listed is None and np.abs(every).max() > MOST_STEPS * step:
        raise XstabError(f"a step of {step:g} is too fine for values of {np.abs(every).max():g}.")
    knots, ranks = _scale(known, every, action.per)

    ways = []
    for sign in signs:
        near, far = stated[-sign], stated[sign]
        shared = {
            "column": column,
            "sign": sign,
            "start": (sign * every).min() if near is None else sign * near,
            "end": (sign * known).max() if far is None else sign * far,
            "allowance": action.allowance,
            "knots": (sign * knots)[::sign],
            "ranks": (sign * ranks)[::sign],
            "weight": action.effort,
        }
        if listed is None:
            ways.append(Way(**shared, step=step, whole=step % 1 == 0 and not (seen % 1).any()))
        elif action.direction:
            ways.append(Way(**shared, listed=np.sort(sign * listed)))
        else:  # no value is better than another, so each is a way of its own
            ways += [
                Way(**shared | {"start": at, "end": at}, listed=np.array([at]))
                for at in sign * listed
            ]
    return ways


def _scale(known: np.ndarray, every: np.ndarray, per: float | None) -> tuple[np.ndarray, ...]:
    """Knots that span `every` value, and their ranks. Tied values share their mean percentile."""
    ends = np.array([every.min(), every.max()])
    if per:
        return ends, ends / per
    values, counts = np.unique(known, return_counts=True)
    length = np.ptp(values) or np.ptp(ends) or 1.0
    ranks = (counts.cumsum() - counts / 2) / len(known)
    # Beyond the reference rows, a move as long as their range costs 1.
    outer = ranks[[0, -1]] + (ends - values[[0, -1]]) / length
    knots, first = np.unique(np.append(values, ends), return_index=True)
    return knots, np.append(ranks, outer)[first]


def _usual_step(values: np.ndarray) -> float:
    """A power of ten, and none finer than the values are written to."""
    spread = np.ptp(np.quantile(values, [0.25, 0.75])) or np.ptp(values) or 1.0
    power = int(np.floor(np.log10(spread / STEPS_IN_QUARTILES)))
    while power < 0 and np.allclose(values, np.round(values, -power - 1), rtol=2e-7, atol=0):
        power += 1
    return float(f"1e{power}")


def _number(given: object) -> float:
    number = pd.to_numeric(given, errors="coerce")
    if not np.isfinite(number):
        raise XstabError(f"it holds numbers, and '{given}' is not one.")
    return float(number)


def _tidy(values: np.ndarray) -> np.ndarray:
    """Without the dust of arithmetic: 0.35 + 0.1 is 0.45."""
    size = np.abs(np.where(np.isfinite(values) & (values != 0), values, 1))
    scale = 10.0 ** np.clip(12 - np.ceil(np.log10(size)), 0, 22)
    return np.rint(values * scale) / scale


def with_other_levels(
    table: pd.DataFrame, known: dict[str, KnownLevels], actions: Actions
) -> list[pd.DataFrame]:
    """A row for each level that an action leads to and the model knows, though no row has it."""
    found = []
    for name in (name for name in actions if name in table):
        column = table[name]
        is_listed = isinstance(column.dtype, pd.CategoricalDtype)
        levels = column.cat.categories.tolist() if is_listed else []
        levels = (name in known and known[name].levels) or levels
        if column.dtype.kind == "b":
            levels = [False, True]
        for given in actions[name].to or ():
            level = Levels(levels).find(given)
            if level is not None and Levels(column.dropna().unique()).find(given) is None:
                fits = is_listed and level in column.cat.categories
                cell = pd.Series([level], dtype=column.dtype if fits else None)
                found.append(table[:1].reset_index(drop=True).assign(**{name: cell}))
    return found
