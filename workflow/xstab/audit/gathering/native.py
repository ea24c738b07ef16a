"""The library's own contributions beside an audit's, for some of the rows that have reasons."""

import numpy as np

from xstab.audit.gathering.explaining import Attributions, by_reason
from xstab.audit.gathering.matchup import Matchup
from xstab.errors import XstabError
from xstab.explainers.native import NATIVE, by_libraries, has_trees
from xstab.seeds import stream

MOST_ROWS, FEWEST_ROWS = 1000, 100
MOST_WORK = 20_000_000  # rows x nodes, since a library's time grows with both


def native_values(matchup: Matchup, found: Attributions) -> tuple[list[np.ndarray], list[str]]:
    """Both models' values, with NaN in the rows that are left out, and notes. Only for trees."""
    models, probe = matchup.models[:2], matchup.probe
    if found.method.explainer == NATIVE:
        return found.values[:2], []
    if not all(has_trees(model, probe) for model in models):
        return [], []
    order = stream(matchup.options.seed, "native").permutation(np.lexsort(matchup.rows.T))
    nodes = max(len(each.trees.nodes.left) if each.trees else 1 for each in found.method.engines)
    count = np.clip(MOST_WORK // nodes, FEWEST_ROWS, MOST_ROWS)
    if not len(some := order[(matchup.declined[0] & matchup.declined[1])[order]][:count]):
        return [], []
    rows, values = matchup.rows[some], np.full((2, *matchup.rows.shape), np.nan)
    try:
        method = by_libraries(models, rows, probe, quickly=True)
        values[:, some] = [engine(rows, rows[:0]) for engine in method.engines]
    except XstabError as error:
        return [], [str(error)]
    return by_reason(matchup, list(values)), list(method.notes)
