"""The model is the judge: each short cut is set beside the model's own prediction."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from xstab.errors import listing
from xstab.model.scorer import FLOAT32, FLOAT64, Scorer, Untrusted, sigmoid
from xstab.model.trees import Trees
from xstab.seeds import stream

PROBE_ROWS = 500


def mixtures(rows: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows to check on, which like an explainer's take each cell from `rows` or from `others`."""
    first, second = (part[rng.integers(len(part), size=PROBE_ROWS)] for part in (rows, others))
    return np.where(rng.random(first.shape) < 0.5, first, second)


def is_log_odds(margin: np.ndarray, probability: np.ndarray, dtype: np.dtype) -> bool:
    """Within 1e-4 in log-odds, but for rounding, which is all that is left of 1 - p near 1."""
    if margin.size != probability.size or margin.dtype.kind != "f":
        return False
    implied = sigmoid(margin.ravel().astype(np.float64))
    slack = 1e-4 * implied * (1 - implied) + 4 * (FLOAT32 if dtype == np.float32 else FLOAT64)
    return bool((np.abs(probability - implied) <= slack).all())


def check_trees(trees: Trees, scorer: Scorer, probe: np.ndarray) -> None:
    """The trees as they were read must give the model's score, up to a constant."""
    from xstab.model.walking import leaf_sums

    scores, sums = scorer.raw(probe), leaf_sums(trees.nodes, trees.inputs(probe))
    size = max(np.abs(scores).max(), np.abs(sums).max())
    if (error := np.ptp(scores - sums)) > max(100 * scorer.precision, 1e-9) * size:
        raise Untrusted(f"the sum of its leaves misses its score by up to {error:.2g}")


def trace_owners(
    inputs: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """(inputs,) the one feature that each of the trees' inputs is made from.

    Half the features are passed on to another row, and each input must go with them or stay. With
    the halves chosen by the bits of the features' positions, a few passes spell out every owner.
    One cycle through all the rows moves every input that is not constant, even a rare level's.
    The rows should include mixtures, on which an input of two features may move for the first time.
    """

    def same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return ((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1)

    cycle = stream(0, "owners").permutation(len(rows))
    source = np.roll(cycle, 1)[np.argsort(cycle)]
    before = inputs(rows)
    places = np.zeros(len(before), dtype=int)
    for bit in range((len(features) - 1).bit_length()):
        half = features[np.arange(len(features)) >> bit & 1 > 0]
        changed = rows.copy()
        changed[:, half] = rows[np.ix_(source, half)]
        after = inputs(changed)
        stayed = same(after, before)
        if not (stayed | same(after, before[:, source])).all():
            raise Untrusted("its Pipeline combines columns before the trees")
        places += ~stayed << bit
    if (places >= len(features)).any():
        raise Untrusted("the inputs of its trees could not be traced to columns")
    return features[places]


def codes_for_gaps(
    predict: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, numeric: dict[int, str]
) -> Iterator[str]:
    """Values that look like a code for a gap, where the score depends on whether they are one.

    `predict` scores the rows with gaps in the cells of a mask. `numeric` names columns of `rows`.
    """
    suspects: dict[float, list[int]] = {}
    for column in numeric:
        values, counts = np.unique(rows[~np.isnan(rows[:, column]), column], return_counts=True)
        for end, rest in ((0, values[1:]), (-1, values[:-1])) if len(values) > 2 else ():
            value, apart = values[end], np.abs(rest - values[end]).min()
            nines = re.fullmatch(r"-9+|9{3,}", f"{value:.15g}") and apart > 1
            if nines or (counts[end] > 1 and (apart > np.ptp(rest) or value == -1 < 0 <= rest[0])):
                suspects.setdefault(value, []).append(column)
    for value, columns in suspects.items():
        gaps = rows == value
        if moved := np.count_nonzero(predict(gaps) != predict(gaps & False)):
            yield (
                "is an XGBoost Booster, which does not keep the code for missing values that it "
                f"was trained with. {value:.15g} looks like one in "
                f"{listing(numeric[column] for column in columns)}, and as a gap it would change "
                f"{moved:,} of {len(rows):,} scores. If it is one, give it as `missing`."
            )
