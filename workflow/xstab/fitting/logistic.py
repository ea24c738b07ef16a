"""Logistic or ridge regression, stored as a network without hidden layers."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from xstab.fitting.task import Fitted, Task
from xstab.store.weights import Arrays

ABSENT = -20.0  # the logit of a class that no training row has


def fit(task: Task, *, weight_decay: float) -> Fitted:
    """Minimise the outcome's mean loss plus weight_decay / 2 x the squared coefficients."""
    outcome = task.features.outcome

    def one(rows: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
        inputs, alpha = task.features.one_hot(rows).astype(np.float64), weight_decay * len(rows)
        weight, bias = np.zeros((outcome.outputs, inputs.shape[1])), np.zeros(outcome.outputs)
        if outcome.is_number:
            model, at = Ridge(alpha, solver="svd").fit(inputs, outcome.wanted(labels)), [0]
        else:
            model = LogisticRegression(**penalty(alpha), max_iter=2000, tol=1e-6, random_state=seed)
            # Of two logits, the first is held at zero, so the second is the log-odds.
            at = model.fit(inputs, labels).classes_[-len(model.coef_) :]
            bias[np.setdiff1d(np.arange(len(bias)), model.classes_)] = ABSENT
        weight[at], bias[at] = model.coef_, model.intercept_
        return {"weight0": weight[None].astype(np.float32), "bias0": bias[None].astype(np.float32)}

    return task.each(one)


def penalty(alpha: float) -> dict[str, float]:
    """The argument for this strength. scikit-learn 1.10 replaces `C` by its inverse, `alpha`."""
    if "alpha" in LogisticRegression().get_params():
        return {"alpha": alpha}
    return {"C": 1 / alpha if alpha else np.inf}
