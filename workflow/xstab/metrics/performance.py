"""How well a model predicts. Each function gives a value for every row, to be averaged."""

import numpy as np

LOSS_FLOOR = 1e-15  # a tree's leaf can give the true label a probability of 0


def accuracy(probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (probability > 0.5) == labels


def log_loss(probability: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(np.where(labels == 1, probability, 1 - probability).clip(min=LOSS_FLOOR))


def auc(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The AUC plus each row's influence on it, so that the rows' variance is DeLong's."""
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


def predicts_one_class(probability: np.ndarray, positive_rate: float) -> bool:
    """True if every row falls on one side of the threshold.

    The threshold is 0.5, or twice the rare class's share where that is lower. With 3% positives
    a sound model may never reach 0.5, but it does put some rows above 0.06.
    """
    threshold = float(np.clip(0.5, 2 * positive_rate - 1, 2 * positive_rate))
    above = probability > threshold
    return bool(above.all() or not above.any())


def parameter_distance(old: dict[str, np.ndarray], new: dict[str, np.ndarray]) -> float:
    """The L2 distance over the weight matrices. Biases are left out, as in Meyer et al."""
    gaps = (old[name].astype(float) - new[name] for name in old if name.startswith("weight"))
    return float(np.sqrt(sum((gap**2).sum() for gap in gaps)))
