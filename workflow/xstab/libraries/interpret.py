"""InterpretML's explainable boosting machines. Each of their tables is read as one tree."""

import copy
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from xstab.libraries import sklearn
from xstab.libraries.library import POWERS, Library, from_package, not_fitted
from xstab.model.model import Model, Terms
from xstab.model.trees import LEAF, Nodes, Trees, joined, tree

STEPS = 24  # that a refit may add to a feature's own table


def read(ebm: Any) -> Model:
    if not hasattr(ebm, "term_scores_"):
        raise not_fitted(type(ebm).__name__)
    found, names = sklearn.read(ebm), list(ebm.feature_names_in_)
    if names == [f"feature_{at:04}" for at in range(len(names))]:  # as it names an array's
        found = replace(found, interface=replace(found.interface, names=None))
    if found.outcome.is_multiclass:
        return found

    def margin(rows: Any) -> np.ndarray:
        return ebm.eval_terms(rows).sum(axis=1) + np.sum(ebm.intercept_)

    loss, _, setting = str(ebm.objective).partition("_deviance")
    power = float(setting.partition("=")[2] or 1.5) if loss == "tweedie" else POWERS.get(loss)
    return replace(found, margin=margin, trees=partial(_trees, ebm), terms=_terms(ebm), power=power)


def _bins(ebm: Any, axes: list[tuple[int, int]], rows: Any) -> np.ndarray:
    """(axes, rows) each row's place along these axes of these terms, by the model's own binning."""
    finder = copy.copy(ebm)
    finder.term_features_ = [ebm.term_features_[term] for term, _ in axes]
    finder.term_scores_ = [np.indices(ebm.term_scores_[t].shape, float)[axis] for t, axis in axes]
    return np.ascontiguousarray(finder.eval_terms(rows).T)


def _trees(ebm: Any) -> Trees:
    """The terms of one order share a feature's bins, and so one input."""
    inputs: dict[tuple[int, int], tuple[int, int]] = {}  # (feature, order) -> (term, axis)
    parts = []
    for term, (features, scores) in enumerate(
        zip(ebm.term_features_, ebm.term_scores_, strict=True)
    ):
        keys = [(feature, len(features)) for feature in features]
        for axis, key in enumerate(keys):
            inputs.setdefault(key, (term, axis))
        nodes, columns = _grid(scores.shape), np.array([list(inputs).index(key) for key in keys])
        values = scores.ravel()[nodes.value.astype(int)]
        parts.append(nodes._replace(column=columns[nodes.column], value=values))
    owners = np.array([feature for feature, _ in inputs])
    read = partial(_bins, ebm, list(inputs.values()))
    return Trees(joined(parts), "log_odds", read, len(inputs), owners)


@cache
def _grid(shape: tuple[int, ...]) -> Nodes:
    """A tree that halves the axes in turn. A leaf's value is its cell's place in the flat table."""
    nodes: list[tuple] = []
    boxes = [[(0, size) for size in shape]]
    for box in boxes:  # which grows meanwhile
        axis = next((at for at, (low, high) in enumerate(box) if high - low > 1), None)
        if axis is None:
            nodes.append((LEAF, LEAF, 0, 0.0, np.ravel_multi_index([low for low, _ in box], shape)))
            continue
        low, high = box[axis]
        middle = (low + high) // 2
        nodes.append((len(boxes), len(boxes) + 1, axis, middle - 0.5, 0))
        boxes += [[*box[:axis], half, *box[axis + 1 :]] for half in ((low, middle), (middle, high))]
    return tree(*zip(*nodes, strict=True))


def _terms(ebm: Any) -> Terms | None:
    """A refit weighs the whole model, and adds steps to the tables of single features."""
    mains = [term for term, features in enumerate(ebm.term_features_) if len(features) == 1]
    if not mains:
        return None
    steps = [_steps(ebm, term) for term in mains]

    def inputs(rows: Any) -> np.ndarray:
        bins = _bins(ebm, [(term, 0) for term in mains], rows).astype(int)
        return np.vstack([own[:, at] for (own, _), at in zip(steps, bins, strict=True)])

    def write(weight: float, change: np.ndarray, bias: float) -> Any:
        found = copy.deepcopy(ebm)
        found.term_scores_ = [weight * scores for scores in ebm.term_scores_]
        changes = np.split(change, np.cumsum([len(own) for own, _ in steps])[:-1])
        for term, (own, _), part in zip(mains, steps, changes, strict=True):
            centre = np.average(part @ own, weights=ebm.bin_weights_[term])
            found.term_scores_[term] += part @ own - centre
            bias += centre
        found.intercept_ = weight * ebm.intercept_ + bias
        # As its own `monotonize` leaves a term whose bags no longer make it up.
        found.bagged_intercept_ = None
        found.bagged_scores_ = [None] * len(ebm.term_scores_)
        found.standard_deviations_ = [None] * len(ebm.term_scores_)
        return found

    signs = np.concatenate([own for _, own in steps])
    return Terms(inputs, np.zeros(len(signs)), 0.0, ebm, write, signs=signs, is_partial=True)


def _steps(ebm: Any, term: int) -> tuple[np.ndarray, np.ndarray]:
    """(steps, bins) what each adds, and (steps,) the sign that a monotone constraint gives it.

    A table's first bin is for a gap, and its last for a value that it never saw.
    """
    (feature,), weights = ebm.term_features_[term], ebm.bin_weights_[term]
    bins = np.arange(len(weights))
    if ebm.feature_types_in_[feature] != "continuous":
        commonest = np.argsort(-weights, kind="stable")[: min(2 * STEPS, np.count_nonzero(weights))]
        return (bins == commonest[:, None]) * 1.0, np.zeros(len(commonest))
    shares = weights[1:-1].cumsum() / (weights[1:-1].sum() or 1)
    starts = np.unique(shares.searchsorted(np.arange(1, STEPS + 1) / (STEPS + 1))) + 2
    steps = (bins >= starts[starts < bins[-1], None]) & (bins < bins[-1])
    limits = getattr(ebm, "monotone_constraints", None)
    signs = np.full(len(steps), 0 if limits is None else limits[feature])
    return np.vstack([steps, bins == 0]) * 1.0, np.append(signs, 0)


LIBRARY = Library(
    recognises=lambda model: from_package("interpret")(model) and hasattr(model, "eval_terms"),
    read=read,
    offset="init_score",
)
