"""Logistic regression, stored as a network without hidden layers."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from xstab.models.task import Fitted, Task
from xstab.store.weights import Arrays


def fit(task: Task, *, weight_decay: float) -> Fitted:
    """Minimise the mean cross-entropy plus weight_decay / 2 x the squared coefficients."""

    def one(rows: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
        strength = penalty(weight_decay * len(rows))
        model = LogisticRegression(**strength, max_iter=2000, tol=1e-6, random_state=seed)
        model.fit(task.features.one_hot(rows).astype(np.float64), labels)
        # The first logit is held at zero, so the second is the log-odds.
        weight = np.stack([np.zeros_like(model.coef_[0]), model.coef_[0]])
        bias = np.array([0, model.intercept_[0]])
        return {"weight0": weight[None].astype(np.float32), "bias0": bias[None].astype(np.float32)}

    return task.each(one)


def penalty(alpha: float) -> dict[str, float]:
    """The argument for this strength. scikit-learn 1.10 replaces `C` by its inverse, `alpha`."""
    if "alpha" in LogisticRegression().get_params():
        return {"alpha": alpha}
    return {"C": 1 / alpha if alpha else np.inf}
