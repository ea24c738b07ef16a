"""The anchors' attributions, as a linear function of a refit's terms.

A fit reads all of it at every step, so its speed is that of the memory. Hence the numbers are kept
in 16 bits, and the way back skips the anchors whose reasons hold, which are most of them.
"""

from functools import partial

import numpy as np

from xstab.compiling import compiled
from xstab.explainers.shapley.trees import Shares

LARGEST = np.iinfo(np.int16).max


class PackedShares:
    def __init__(self, shares: Shares) -> None:
        """It empties the list, so that both forms are never held in full."""
        # For each feature: the terms that reach it, the unit of each, and (anchors, terms).
        self.parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        while shares:
            which, block = shares.pop(0)
            units = np.abs(block).max(axis=1, initial=1e-30) / LARGEST
            whole = np.rint(block / units[:, None]).T.astype(np.int16, order="C")
            self.parts.append((which, units, whole))

    def attributions(self, terms: np.ndarray) -> np.ndarray:
        """(anchors, features)"""
        each = [_times(whole, _single(terms[which] * units)) for which, units, whole in self.parts]
        return np.array(each).T

    def gradient(self, pull: np.ndarray, count: int) -> np.ndarray:
        """In the `count` terms, from that in the attributions."""
        found = np.zeros(count)
        for (which, units, whole), line in zip(self.parts, pull.T, strict=True):
            found[which] += units * _weighted_sum(whole, _single(line))
        return found


def _single(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=np.float32)


@partial(compiled, fastmath={"reassoc", "contract"})  # so that the sum is vectorised
def _times(whole: np.ndarray, values: np.ndarray) -> np.ndarray:
    found = np.empty(len(whole), np.float32)
    for row in range(len(whole)):
        total = np.float32(0)
        for term in range(len(values)):
            total += np.float32(whole[row, term]) * values[term]
        found[row] = total
    return found


@compiled
def _weighted_sum(whole: np.ndarray, weights: np.ndarray) -> np.ndarray:
    found = np.zeros(whole.shape[1], np.float32)
    for row in range(len(whole)):
        weight = weights[row]
        if weight != 0:
            for term in range(len(found)):
                found[term] += np.float32(whole[row, term]) * weight
    return found
