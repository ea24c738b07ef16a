"""From any model to a `Model` of its own rows, through the Pipelines and wrappers around it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from xstab.errors import XstabError
from xstab.libraries import (
    catboost,
    glum,
    interpret,
    lightgbm,
    onnx,
    optbinning,
    sklearn,
    statsmodels,
    torch,
    xgboost,
)
from xstab.libraries.library import (
    Library,
    from_package,
    is_a,
    not_fitted,
    own_threshold,
    prepared,
    recorded_names,
    steps_of,
)
from xstab.libraries.sklearn.calibration import uncalibrated
from xstab.libraries.sklearn.encoders import is_opaque, levels_behind
from xstab.model.columns import Interface, KnownLevels
from xstab.model.model import Model

THRESHOLDED = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


def _function(model: Any) -> Model:
    interface = Interface(kind="function", undeclared=True, opaque=True)
    title = f"function {getattr(model, '__name__', type(model).__name__)}"
    return Model(title=title, predict=model, interface=interface)


# The first that recognises a model reads it.
LIBRARIES = [
    Library(recognises=from_package("xstab", "as_model"), read=lambda model: model.as_model()),
    torch.SKORCH,
    torch.LIBRARY,
    statsmodels.LIBRARY,
    onnx.LIBRARY,
    glum.LIBRARY,
    optbinning.LIBRARY,
    interpret.LIBRARY,
    catboost.LIBRARY,
    xgboost.LIBRARY,
    lightgbm.LIBRARY,
    sklearn.LIBRARY,
    Library(recognises=callable, read=_function),
]


def library_for(model: Any) -> Library:
    if isinstance(model, type):
        raise XstabError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    if library := next((each for each in LIBRARIES if each.recognises(model)), None):
        return library
    hint = (
        " For a file, use the command `xstab compare`." if isinstance(model, str | PathLike) else ""
    )
    raise XstabError(
        f"A {type(model).__name__} is not a model. Pass an estimator, a torch module, or a "
        f"function from rows to one score each.{hint}"
    )


def read_model(model: Any, missing: float | None = None) -> Model:
    """`missing` is the code for a gap that an XGBoost Booster was trained with."""
    library = library_for(model)
    if missing is None:
        found = _unwrapped(model) if library is sklearn.LIBRARY else library.read(model)
    elif xgboost.is_booster(model):
        found = xgboost.read(model, missing)
    else:
        raise XstabError(
            "A code for missing values is only for an XGBoost Booster or file. A "
            f"{type(model).__name__} keeps its own, so leave the code out."
        )
    return replace(found, original=model)


def _unwrapped(model: Any) -> Model:
    if is_a(model, "sklearn.frozen", "FrozenEstimator"):
        return _judged_by(model, read_model(model.estimator))
    if hasattr(type(model), "__getattr__") and (inner := _forwarded_to(model)):
        return _judged_by(model, replace(inner, terms=None))
    if hasattr(model, "best_estimator_"):
        return _judged_by(model, read_model(model.best_estimator_))
    if is_a(model, "sklearn.model_selection", *THRESHOLDED):
        return _thresholded(model)
    if steps := steps_of(model):
        return _judged_by(model, _pipeline(*steps))
    held = getattr(model, "__dict__", {}).values()
    doubts = [text for each in held for text in statsmodels.offsets(each)]
    return _with_members(
        replace(sklearn.read(model), warnings=(*doubts,), offsets=(*doubts,)), model
    )


def _forwarded_to(wrapper: Any) -> Model | None:
    """The model whose methods a wrapper hands out, unless it answers in another way."""
    score = "predict_proba" if hasattr(wrapper, "predict_proba") else "predict"
    for method in (score, "get_params"):
        inner = getattr(getattr(wrapper, method, None), "__self__", wrapper)
        if inner is not wrapper and hasattr(inner, score):
            found = read_model(inner)
            return found if method == score or found.interface.predicts_itself else None
    return None


def _judged_by(wrapper: Any, inner: Model) -> Model:
    """The wrapper's own prediction stands, and what was found inside it is only a short cut."""
    own = getattr(wrapper, "predict" if inner.outcome.is_number else "predict_proba", None)
    return replace(inner, predict=own) if own and inner.interface.predicts_itself else inner


def _thresholded(model: Any) -> Model:
    """Its probability is the inner model's. A fixed threshold needs no fit of its own."""
    name, tuned = type(model).__name__, is_a(model, "sklearn.model_selection", THRESHOLDED[1])
    if tuned and not hasattr(model, "estimator_"):
        raise not_fitted(name)
    inner = _judged_by(model, read_model(getattr(model, "estimator_", model.estimator)))
    found = replace(inner, title=f"{name} around {inner.title}", threshold=None)
    if not hasattr(model, "predict_proba"):  # then its decision is its score
        return replace(found, predict=lambda rows: model.predict(rows) == inner.classes[1])
    if (value := model.best_threshold_ if tuned else model.threshold) == "auto":
        return found
    try:  # a tuned one keeps the class of its threshold only in a private part
        positive = model._curve_scorer._get_pos_label() if tuned else model.pos_label
    except AttributeError:
        positive = None
    of = inner.classes[1] if positive is None else positive
    by_probability = model.response_method != "decision_function"
    return replace(found, threshold=own_threshold(value, of, probability=by_probability))


def _pipeline(*steps: Any) -> Model:
    early = [step for step in steps[:-1] if hasattr(step, "transform")]
    last = read_model(steps[-1])
    if not early:
        return last
    first = early[0]
    while inner := steps_of(first):
        first = inner[0]

    interface = replace(
        last.interface,
        kind="estimator",
        probe=None,
        names=recorded_names(first),
        count=getattr(first, "n_features_in_", None),
        levels=partial(levels_behind, early, last.interface),
        opaque=last.interface.opaque or any(map(is_opaque, early)),
    )
    title = "Pipeline ending in " + last.title.removeprefix("Pipeline ending in ")
    return replace(last.behind(partial(prepared, steps)), title=title, interface=interface)


def _with_members(found: Model, model: Any) -> Model:
    """A calibrator, a vote or a stack hands its rows on, so it needs what its members know."""
    folds = getattr(model, "calibrated_classifiers_", [])
    inner = [fold.estimator for fold in folds]
    one_each = is_a(model, "sklearn.multiclass", "OneVsRestClassifier")
    if one_each or hasattr(model, "named_estimators_"):
        inner = model.estimators_
    if hasattr(model, "regressor_"):  # a TransformedTargetRegressor
        inner = [model.regressor_]
    try:
        members = [read_model(each) for each in inner]
    except XstabError:  # the wrapper's own prediction still stands
        return replace(found, interface=replace(found.interface, opaque=True))
    if not members:
        return found
    if folds and found.outcome.task == "binary":
        found = replace(found, uncalibrated=partial(uncalibrated, model, members))
    own, theirs = found.interface, [member.interface for member in members]
    # LightGBM turns spaces into underscores, and another member may insist on the spaces.
    spellings = [each.names for each in (own, *theirs) if each.names]
    interface = replace(
        own,
        names=max(spellings, key=lambda names: "".join(names).count(" "), default=None),
        count=own.count or next((each.count for each in theirs if each.count), None),
        levels=lambda columns: all_levels(each.levels(columns) for each in theirs),
        opaque=any(each.opaque for each in theirs),
    )
    doubts = dict.fromkeys(text for each in (found, *members) for text in each.warnings)
    offsets = dict.fromkeys(text for each in (found, *members) for text in each.offsets)
    return replace(found, interface=interface, warnings=tuple(doubts), offsets=tuple(offsets))


def all_levels(members: Iterable[dict[int, KnownLevels]]) -> dict[int, KnownLevels]:
    """What the members of one model know together. One of them may lack a rare level."""
    known: dict[int, KnownLevels] = {}
    for member in members:
        for position, found in member.items():
            first = known.setdefault(position, found)
            if first.levels is not None and found.levels is not None:
                levels = list(dict.fromkeys([*first.levels, *found.levels]))
                known[position] = KnownLevels(levels, first.categorical or found.categorical)
    return known
