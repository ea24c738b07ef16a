"""A search for plans that only asks the model, in batches, and a bounded number of times.

It shortlists the ways that do most alone, and takes each set of them to its far ends. Where that
wins approval, it bisects its way back: first along all the ways together, then along each.
"""

from itertools import combinations

import numpy as np

from xstab.advice.branches import NONE
from xstab.advice.trials import SCATTERED, Trials

TRIED_ALONE = np.array([0.05, 0.15, 0.35, 0.6, 1.0])  # shares of a way's whole effort
SHORTLIST = 7  # ways
ALL_SETS = 3  # of up to so many ways. Larger ones are the first of the shortlist
HALVINGS = 7
SPARE = 2  # plans beyond those asked for, in case one does not hold
FEW_POINTS, MANY_POINTS = SCATTERED, 256  # of a plan's box


def search(trials: Trials, shape: tuple[int, int]) -> np.ndarray:
    """(rows, plans, changes) the plans' cells, or NONE."""
    plans, changes = shape
    whose, taken = _sets(trials, changes)
    hopeful = trials.hold(whose, taken, 2)
    whose, taken = whose[hopeful], _together(trials, whose[hopeful], taken[hopeful], 1)
    kept = _cheapest(trials, whose, taken, plans + 2 * SPARE, distinct=False)
    whose, taken = whose[kept], _one_by_one(trials, whose[kept], taken[kept], 1)
    kept = _cheapest(trials, whose, taken, plans + SPARE, distinct=False)
    whose, taken = whose[kept], taken[kept]

    failing = np.flatnonzero(~trials.hold(whose, taken, MANY_POINTS))
    for points in (FEW_POINTS, MANY_POINTS):
        own = whose[failing]
        again = _together(trials, own, _farthest(trials, own, taken[failing]), points)
        taken[failing] = _one_by_one(trials, own, again, points)
        failing = failing[~trials.hold(own, taken[failing], MANY_POINTS)]
    whose, taken = (np.delete(each, failing, axis=0) for each in (whose, taken))

    kept = _cheapest(trials, whose, taken, plans, distinct=True)
    found, own = np.full((len(trials.rows), *shape), NONE), whose[kept]
    found[own, np.arange(len(own)) - np.searchsorted(own, own)] = taken[kept]
    return found


def _sets(trials: Trials, changes: int) -> tuple[np.ndarray, np.ndarray]:
    """Plans that take each set of a row's most promising ways as far as they go."""
    windows, cells = trials.windows, trials.cells
    is_open = windows.first <= windows.reach
    whose, taken = np.nonzero(is_open)[0], windows.reach[is_open][:, None]
    now, whole = trials.decider.room(trials.rows)[whose], trials.efforts(whose, taken)
    gain, rate = np.full((2, *is_open.shape), -np.inf)
    for share in TRIED_ALONE:
        moved = trials.at_effort(whose, taken, share * whole)
        gained = trials.room(whose, moved) - now
        gain[is_open] = np.maximum(gain[is_open], gained)
        effort = trials.efforts(whose, moved)[:, 0]
        rate[is_open] = np.maximum(rate[is_open], gained / effort.clip(min=1e-12))
    places = [np.argsort(np.argsort(-each, kind="stable")) for each in (gain, rate)]
    order = np.argsort(np.minimum(2 * places[0], 2 * places[1] + 1))[:, : max(SHORTLIST, changes)]

    sets, listed = list[tuple[int, ...]](), range(order.shape[1])
    for size in range(1, min(changes, len(listed)) + 1):
        some = combinations(listed, size) if size <= ALL_SETS else [tuple(listed[:size])]
        sets += [each + (NONE,) * (changes - size) for each in some]
    whose, chosen = np.repeat(np.arange(len(order)), len(sets)), np.tile(sets, (len(order), 1))
    ways, unused = order[whose[:, None], chosen], chosen == NONE
    columns = np.sort(np.where(unused, -1 - np.arange(changes), cells.columns[ways]), axis=1)
    possible = (is_open[whose[:, None], ways] | unused).all(axis=1) & np.diff(columns).all(axis=1)
    return whose[possible], np.where(unused, NONE, windows.reach[whose[:, None], ways])[possible]


def _farthest(trials: Trials, whose: np.ndarray, taken: np.ndarray) -> np.ndarray:
    return np.where(taken == NONE, NONE, trials.of(trials.windows.reach, whose, taken))


def _together(trials: Trials, whose: np.ndarray, taken: np.ndarray, points: int) -> np.ndarray:
    """The plans, drawn back to the same effort along each way for as long as they hold."""
    low, high = np.zeros((len(whose), 1)), trials.efforts(whose, taken).max(axis=1, keepdims=True)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        tried = trials.at_effort(whose, taken, middle)
        holds = trials.hold(whose, tried, points)[:, None]
        low, high = np.where(holds, low, middle), np.where(holds, middle, high)
        taken = np.where(holds, tried, taken)
    return taken


def _one_by_one(trials: Trials, whose: np.ndarray, taken: np.ndarray, points: int) -> np.ndarray:
    """The plans, drawn back along each way in turn."""
    taken, first = taken.copy(), trials.of(trials.windows.first, whose, taken)
    for change in reversed(range(taken.shape[1])):  # the least promising way first
        low = first[:, change].copy()
        while len(left := np.flatnonzero(low < taken[:, change])):
            tried = taken[left]
            tried[:, change] = (low[left] + tried[:, change]) // 2
            holds = trials.hold(whose[left], tried, points)
            taken[left[holds]], low[left[~holds]] = tried[holds], tried[~holds, change] + 1
    return taken


def _cheapest(
    trials: Trials, whose: np.ndarray, taken: np.ndarray, count: int, *, distinct: bool
) -> np.ndarray:
    """The positions of each row's cheapest plans, in order of row and effort.

    If `distinct`, none has all the columns of a cheaper one.
    """
    kept, earlier = [], dict[int, list[set[int]]]()
    columns = np.where(taken == NONE, NONE, trials.cells.columns[trials.cells.way[taken]])
    for at in np.lexsort((trials.efforts(whose, taken).sum(axis=1), whose)).tolist():
        if len(others := earlier.setdefault(whose[at], [])) < count:
            own = set(columns[at].tolist()) - {NONE}
            if not (distinct and any(each <= own for each in others)):
                others.append(own)
                kept.append(at)
    return np.array(kept, dtype=int)
