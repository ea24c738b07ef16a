"""How well a model predicts. A mean over rows is given as a value for every row.

A figure that is no such mean is given as a function of the rows' weights, for the bootstrap.
"""

from collections.abc import Callable

import numpy as np

from xstab.data.outcome import Outcome

LOSS_FLOOR = 1e-15  # a tree's leaf can give the true label a probability of 0
FIT = {"binary": "accuracy", "multiclass": "accuracy", "regression": "r2"}  # as Meyer et al. judge
LOSS = {"binary": "log_loss", "multiclass": "log_loss", "regression": "mae"}  # beside the quality
CONSTANT = 0.01  # of the labels' spread: predictions that vary less have learnt nothing
Weighted = Callable[[np.ndarray], float]


def quality(outcome: Outcome, predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The outcome's own measure."""
    return (r2 if outcome.is_number else auc)(predictions, labels)


def figures(outcome: Outcome, predictions: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Every measure that suits the outcome, by its name."""
    wanted = (r2, rmse, mae) if outcome.is_number else (accuracy, auc, log_loss)
    return {function.__name__: function(predictions, labels) for function in wanted}


def predicted(probability: np.ndarray) -> np.ndarray:
    """(rows,) the likeliest class, from the second one's probability or from (rows, classes)."""
    return probability.argmax(axis=1) if probability.ndim == 2 else probability > 0.5


def accuracy(probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return predicted(probability) == labels


def log_loss(probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if probability.ndim == 2:
        right = probability[np.arange(len(labels)), labels.astype(int)]
    else:
        right = np.where(labels == 1, probability, 1 - probability)
    return -np.log(right.clip(min=LOSS_FLOOR))


def r2(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """R squared plus each row's influence on it, by the delta method."""
    if not np.ptp(labels) > 0:
        return np.full(len(labels), np.nan)
    errors, spreads = (predictions - labels) ** 2, (labels - labels.mean()) ** 2
    missed = errors.mean() / spreads.mean()
    return 1 - missed - (errors - missed * spreads) / spreads.mean()


def rmse(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The root mean square error plus each row's influence on it."""
    errors = (predictions - labels) ** 2
    root = np.sqrt(errors.mean())
    return root + (errors - errors.mean()) / (2 * root or 1)


def mae(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.abs(predictions - labels)


def auc(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The AUC plus each row's influence on it, so that the rows' variance is DeLong's.

    For (rows, classes) it is the mean, over the classes that occur, of each against the rest.
    """
    if scores.ndim == 2:
        return np.mean([auc(scores[:, int(at)], labels == at) for at in np.unique(labels)], axis=0)
    positive = labels == 1
    if positive.all() or not positive.any():
        return np.full(len(labels), np.nan)

    def below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
        others = np.sort(others)
        ends = np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")
        return ends / (2 * len(others))

    ordered = np.empty(len(labels))  # the share of the other class that a row is right about
    ordered[positive] = below(scores[positive], scores[~positive])
    ordered[~positive] = 1 - below(scores[~positive], scores[positive])
    area = ordered[positive].mean()
    return area + (ordered - area) / np.where(positive, positive.mean(), 1 - positive.mean())


def ks(scores: np.ndarray, labels: np.ndarray) -> Weighted:
    """Kolmogorov and Smirnov's largest gap between the two classes' distributions of the score."""
    rank = np.unique(scores, return_inverse=True)[1]

    def gap(weights: np.ndarray) -> float:
        bad, good = (np.bincount(rank, weights * side).cumsum() for side in (labels, 1 - labels))
        return (
            float(np.abs(bad / bad[-1] - good / good[-1]).max()) if bad[-1] * good[-1] else np.nan
        )

    return gap


def calibration_error(probability: np.ndarray, labels: np.ndarray) -> Weighted:
    """The mean gap between the predicted and the observed rate, over the score's tenths."""
    tenth, errors = _tenths(probability, probability), probability - labels
    return lambda w: float(np.abs(np.bincount(tenth, w * errors)).sum() / w.sum())


def psi(old: np.ndarray, new: np.ndarray) -> Weighted:
    """The population stability index, over the old scores' tenths. An empty one has half a row."""
    tenths = [_tenths(scores, old) for scores in (old, new)]

    def index(weights: np.ndarray) -> float:
        a, b = (np.bincount(each, weights, 10).clip(min=0.5) / len(old) for each in tenths)
        return float(((b - a) * np.log(b / a)).sum())

    return index


def _tenths(values: np.ndarray, of: np.ndarray) -> np.ndarray:
    """An edge that falls on tied scores moves halfway to their neighbours above, or else below.

    Otherwise the least change to a tree's score would take a whole leaf across it.
    """
    edges = np.quantile(of, np.arange(1, 10) / 10)
    distinct, counts = np.unique(of, return_counts=True)
    if len(distinct) > 1:
        between = (distinct[:-1] + distinct[1:]) / 2
        at = np.searchsorted(distinct, edges).clip(max=len(distinct) - 1)
        tied = (distinct[at] == edges) & (counts[at] > 1)
        edges = np.sort(np.where(tied, between[at.clip(max=len(between) - 1)], edges))
    return np.searchsorted(edges, values)


def learnt_nothing(outcome: Outcome, predictions: np.ndarray, training: np.ndarray) -> bool:
    """True for a model that gives every row one class, or much the same number."""
    if outcome.is_number:
        return bool(predictions.std() < CONSTANT * training.std())
    if not outcome.is_multiclass:
        return predicts_one_class(predictions, training.mean())
    shares = outcome.wanted(training).mean(axis=0)
    return all(map(predicts_one_class, predictions.T[shares > 0], shares[shares > 0]))


def predicts_one_class(probability: np.ndarray, positive_rate: float) -> bool:
    """True if every row falls on one side of the threshold.

    The threshold is 0.5, or twice the rare class's share where that is lower. With 3% positives
    a sound model may never reach 0.5, but it does put some rows above 0.06.
    """
    threshold = float(np.clip(0.5, 2 * positive_rate - 1, 2 * positive_rate))
    above = probability > threshold
    return bool(above.all() or not above.any())


def score_change(old: np.ndarray, new: np.ndarray) -> float:
    """The scores' root mean square change, in standard deviations of the old ones."""
    with np.errstate(all="ignore"):
        moved = np.sqrt(np.mean((new - old) ** 2))
        return float(moved / (old - old.mean(axis=0)).std()) if moved else 0.0


def parameter_distance(old: dict[str, np.ndarray], new: dict[str, np.ndarray]) -> float:
    """The L2 distance over the weight matrices. Biases are left out, as in Meyer et al."""
    gaps = (old[name].astype(float) - new[name] for name in old if name.startswith("weight"))
    return float(np.sqrt(sum((gap**2).sum() for gap in gaps)))
