"""The null of a natural shift: the same rows, dealt at random into sides of the same sizes."""

import numpy as np

from xstab.errors import XstabError

ATTEMPTS = 1000


def deal(
    before: np.ndarray,
    after: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows for a base model and for its update, each in a random order.

    `before` and `after` mark the rows that the real ones train on, and a deal keeps the sizes of
    both and of their overlap. Rows with one value of `groups` are dealt together, except that a
    group is cut where a side is full. Like the real sides, each has both classes.
    """
    group = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    places = np.lexsort((after, ~before))  # only before, then both, then only after
    for _ in range(ATTEMPTS):
        rows = rng.permutation(len(labels))
        rows = rows[np.argsort(rng.permutation(group.max() + 1)[group[rows]], kind="stable")]
        old, new = (rng.permutation(rows[side[places]]) for side in (before, after))
        if np.ptp(labels[old]) and np.ptp(labels[new]):
            return old, new
    raise XstabError(
        "One class is too rare to be on both sides of a random deal. Leave `resample` out of the "
        "study's `controls`."
    )
