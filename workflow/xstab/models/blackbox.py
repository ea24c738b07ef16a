"""A caller's classifier, torch module or function, as a `Scorer`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from xstab.data.codec import Codec
from xstab.errors import XstabError, listing, suggest
from xstab.models.scorer import (
    FLOAT32,
    FLOAT64,
    Scorer,
    Trees,
    as_array,
    logit,
    one_score_each,
    sigmoid,
)

TARGETS = ("probability", "log_odds", "logit_sum")
TREE_LIBRARIES = ("sklearn.tree", "sklearn.ensemble", "xgboost", "lightgbm")


def as_scorer(
    model: Any, codec: Codec, probe: np.ndarray, *, target: str = "probability"
) -> Scorer:
    """Wrap `model`, which takes rows as `codec` decodes them. `probe` is a few encoded rows.

    A classifier's score is the probability of its second class, and a function's is whatever
    it returns. Every answer is checked for its shape and for NaN.
    """
    if target not in TARGETS:
        raise XstabError(f"Unknown target '{target}'. {suggest(target, TARGETS)}")
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(model, torch.nn.Module):
        from xstab.models.torch_module import module_scorer

        return module_scorer(model, codec, probe, target=target)
    if target == "logit_sum":
        raise XstabError("The target 'logit_sum' needs a torch module with two logits.")

    predict = _predictor(model, codec)
    single = as_array(predict(codec.decode(probe))).dtype == np.float32
    precision = FLOAT32 if single or codec.array_dtype == np.float32 else FLOAT64
    margin = _margin(model, codec, probe, predict)

    def raw(rows: np.ndarray) -> np.ndarray:
        scores = one_score_each((margin or predict)(codec.decode(rows)), len(rows))
        return logit(scores, precision) if target == "log_odds" and not margin else scores

    logistic = margin is not None and target == "probability"
    return Scorer(raw, logistic, precision, trees=_trees(model, codec, target))


def _predictor(model: Any, codec: Codec) -> Callable[[Any], Any]:
    if not hasattr(model, "predict_proba") and not hasattr(model, "predict"):
        if callable(model):
            return model
        raise XstabError(
            f"A {type(model).__name__} is not a model. Pass a classifier with predict_proba, "
            "a torch module, or a function from rows to one score each."
        )
    check_classifier(model)
    if hasattr(model, "predict_proba"):
        return _with_fitted_columns(model, model.predict_proba, codec)
    predict = _with_fitted_columns(model, model.predict, codec)
    if hasattr(model, "classes_"):
        return lambda rows: np.asarray(predict(rows)) == model.classes_[1]
    return predict


def check_classifier(model: Any) -> None:
    """Refuse a regressor, an unfitted model, and one without exactly two classes."""
    name = type(model).__name__
    if hasattr(model, "__sklearn_tags__"):
        from sklearn.base import is_regressor
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        if is_regressor(model):
            raise XstabError(f"The {name} is a regressor, and xstab needs a binary classifier.")
        try:
            check_is_fitted(model)
        except NotFittedError:
            raise XstabError(f"The {name} is not fitted. Call its fit method first.") from None
    classes = getattr(model, "classes_", (0, 1))
    if len(classes) != 2:
        kind = "a single class" if len(classes) == 1 else f"{len(classes)} classes (multi-class)"
        raise XstabError(f"The {name} has {kind}: {listing(classes)}. xstab handles two classes.")


def _with_fitted_columns(model: Any, method: Callable, codec: Codec) -> Callable[[Any], Any]:
    """Hand an estimator the columns that it was fitted on, in their order."""
    names = list(getattr(model, "feature_names_in_", ()))
    if not names or codec.array_dtype is not None:
        return method
    if missing := [name for name in names if name not in codec.columns]:
        raise XstabError(f"The model needs columns that the rows lack: {listing(missing)}.")
    return lambda rows: method(rows[names])


def _margin(model: Any, codec: Codec, probe: np.ndarray, predict: Callable) -> Callable | None:
    """The decision function, if it is the log-odds: unlike a probability, it never saturates."""
    if not (hasattr(model, "decision_function") and hasattr(model, "predict_proba")):
        return None
    margin = _with_fitted_columns(model, model.decision_function, codec)
    rows = codec.decode(probe)
    implied, given = sigmoid(one_score_each(margin(rows), len(probe))), as_array(predict(rows))
    # Within 1e-4 in log-odds, but for rounding, which is all that is left of 1 - p near 1.
    slack = 1e-4 * implied * (1 - implied) + 4 * (FLOAT32 if given.dtype == np.float32 else FLOAT64)
    return margin if (np.abs(one_score_each(given, len(probe)) - implied) <= slack).all() else None


def _trees(model: Any, codec: Codec, target: str) -> Trees | None:
    if not type(model).__module__.startswith(TREE_LIBRARIES) or codec.levels:
        return None
    boosted = hasattr(model, "decision_function") or not type(model).__module__.startswith(
        "sklearn"
    )
    if target == "log_odds" and not boosted:
        return None
    output = "probability" if boosted and target == "probability" else "raw"

    def inputs(rows: np.ndarray) -> Any:
        # shap goes by position, whatever the columns are called.
        names = list(getattr(model, "feature_names_in_", codec.columns))
        if codec.array_dtype is None and names != list(codec.columns):
            raise XstabError(
                f"tree_shap needs exactly the model's columns, in its order: {listing(names)}."
            )
        return codec.decode(rows)

    return Trees(model, inputs, output)
