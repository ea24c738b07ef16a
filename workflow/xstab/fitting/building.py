"""Making a user's model from its settings, and finding out what it is before any job."""

import inspect
import json
import warnings
from collections.abc import Callable
from typing import Any

from xstab.config.code import blamed
from xstab.config.own import refuse_unknown, taken
from xstab.data.rows import library_of
from xstab.errors import XstabError
from xstab.libraries.library import is_a, steps_of

TRIAL_INPUTS = 8  # a model is made once before any job, when the table has not been read
BOOSTERS = {"lightgbm", "xgboost", "catboost"}
BOOSTING = ("GradientBoostingClassifier", "GradientBoostingRegressor")
LIGHTGBM_MODE = ("boosting_type", "boosting", "boost")


def build(
    function: Callable[..., Any], kind: str, arguments: dict[str, Any], **offered: int
) -> Any:
    """The user's model, unfitted. It may take a `seed`, and counts of `inputs` and `outputs`."""
    with blamed(kind):
        return function(**taken(function, **offered) | arguments)


def examine(
    function: Callable[..., Any], kind: str, arguments: dict[str, Any]
) -> tuple[str, bool | None]:
    """A key of `config.own_models.FORMS`, and whether the model regresses, if that is known."""
    model = build(function, kind, arguments, seed=0, inputs=TRIAL_INPUTS, outputs=2)
    if is_a(model, "torch.nn", "Module"):
        return "module", None
    if not hasattr(model, "fit") or isinstance(model, type):
        raise XstabError(
            f"{kind} returned a {type(model).__name__}. Return an unfitted estimator with "
            "`fit`, or a torch module."
        )
    last = last_step(model)
    _refuse_idle_keywords(last, kind, arguments)
    declares, regresses = is_a(last, "sklearn.base", "RegressorMixin", "ClassifierMixin"), None
    if declares and not taken(function, outputs=None):
        regresses = is_a(last, "sklearn.base", "RegressorMixin")
    settings = last.get_params(deep=False) if hasattr(last, "get_params") else {}
    if library_of(last) & BOOSTERS or is_a(last, "sklearn.ensemble", *BOOSTING):
        forest = is_a(last, "xgboost", "XGBRFClassifier", "XGBRFRegressor") or any(
            settings.get(name) in ("rf", "random_forest") for name in LIGHTGBM_MODE
        )
        return "estimator" if forest else "booster", regresses
    # scikit-learn's `partial_fit` refuses to balance the classes.
    learns = hasattr(last, "partial_fit") and settings.get("class_weight") != "balanced"
    return "learner" if learns else "estimator", regresses


def last_step(model: Any) -> Any:
    steps = steps_of(model)
    return last_step(steps[-1]) if steps else model


def _refuse_idle_keywords(model: Any, kind: str, arguments: dict[str, Any]) -> None:
    """Three libraries' classes take any keyword, so a misspelt one would show late or never."""
    library = type(model).__module__.partition(".")[0]
    if library not in ("lightgbm", "xgboost", "skorch"):
        return
    known = [name for c in type(model).__mro__[:-1] for name in inspect.signature(c).parameters]
    # Of skorch's `module__width`, only the part that it goes to can be checked.
    passed_on = (key.partition("__")[0] for key in arguments if key in model.get_params())
    if others := [key for key in passed_on if key not in known]:
        native = {"lightgbm": _of_lightgbm, "xgboost": _of_xgboost}.get(library)
        if (more := native(model) if native else []) is not None:
            refuse_unknown(others, known + more, kind)


def _of_lightgbm(_model: Any) -> list[str] | None:
    """Its parameters with their aliases, or None if they cannot be listed."""
    try:
        from lightgbm.basic import _ConfigAliases  # no public function lists them

        return [name for each in _ConfigAliases._get_all_param_aliases().values() for name in each]
    except (ImportError, AttributeError):
        return None


def _of_xgboost(model: Any) -> list[str] | None:
    """The parameters of this objective, booster and metric, or None if XGBoost cannot set them up.

    XGBoost finds the unused ones in the same way, but only in a fit.
    """
    import xgboost

    given = {key: value for key, value in model.get_xgb_params().items() if not callable(value)}
    given |= {"num_feature": TRIAL_INPUTS, "device": "cpu"}
    given |= {"monotone_constraints": None, "interaction_constraints": None}  # they name columns
    if str(given.get("objective")).startswith("multi:"):
        given["num_class"] = 2
    names = list(xgboost.get_config())
    try:
        with warnings.catch_warnings(action="ignore"):
            json.loads(xgboost.Booster(given).save_config(), object_hook=names.extend)
    except ValueError:
        return None
    return names
