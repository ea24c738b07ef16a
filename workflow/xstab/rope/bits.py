"""Sets of rows as bit masks, 64 rows to a word."""

import numpy as np


def pack(members: np.ndarray) -> np.ndarray:
    """(..., rows) booleans -> (..., words) uint64. The last word is padded with zeros."""
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    return np.ascontiguousarray(np.packbits(np.pad(members, padding), axis=-1)).view(np.uint64)


def count(masks: np.ndarray) -> np.ndarray:
    """(..., words) -> (...) the number of rows in each set."""
    return np.bitwise_count(masks).sum(axis=-1, dtype=np.int64)
