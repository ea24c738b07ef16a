"""`xstab.explain`: attributions of a caller's own model."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.audit import check_task
from xstab.config.explainers import EXPLAINERS, SLOPES, Explainer
from xstab.config.kinds import settings_for
from xstab.data.codec import Codec
from xstab.data.levels import positions_among
from xstab.data.rows import Rows, as_frame, as_table, has_names, library_of, named
from xstab.errors import XstabError, listing, suggest
from xstab.explainers.backgrounds import dominant_cells
from xstab.explainers.ladder import (
    FALLBACK,
    SCALES,
    SHAPLEY,
    Engine,
    Method,
    by_trees,
    remarks,
    sampling,
)
from xstab.explainers.native import NATIVE, by_libraries
from xstab.explainers.points import POINTS, by_points
from xstab.libraries.binding import bind_one
from xstab.libraries.matching import by_position, columns_for
from xstab.libraries.recognise import read_model
from xstab.libraries.registry import resolved
from xstab.model.cautions import cautions, only_labels
from xstab.model.checks import mixtures, repeatable_scores
from xstab.model.model import Model
from xstab.model.scorer import Scorer
from xstab.seeds import stream


def explain(
    model: Any,
    rows: Rows,
    *,
    method: str,
    background: Rows | None = None,
    samples: int | None = None,
    seed: int = 0,
    target: str = "probability",
    engine: str | None = None,
    sigma: float | None = None,
    missing: float | None = None,
    output: Any = None,
    task: str | None = None,
    adverse: str = "high",
) -> pd.DataFrame:
    """Signed attributions, with the index and columns of `rows`.

    `model` is anything that `xstab.compare` takes: a classifier, a regressor, a Pipeline, a
    Booster, statsmodels' results, a torch module, or a function from rows (of the type passed in)
    to scores. `method` is `saliency`, `smoothgrad`, `integrated_gradients`, `lime`, `kernel_shap`,
    `captum_lime`, `tree_shap`, `native` or `points_below_max`. `missing` is the code for a gap that
    an XGBoost Booster was trained with.

    `native` gives a library's own contributions of its trees, on their own scale, and needs no
    `background`. `points_below_max` gives each term of an additive model less the best that it can
    be. The best is the lowest, unless `adverse` is "low", as for a scorecard's points.

    With more than two classes, `output` names the one to explain. A list stands for those classes
    together, and an array or a Series gives each row its own, as `old.predict(rows)` does. The
    `target` is their `probability`, their `log_odds` against all others, or one class's `margin`
    before the softmax. A regressor's attributions are in its target's units. `task="regression"`
    says that a torch module's one output is a number and not a logit.

    `background` gives the standard deviations that slopes are measured in, the frequencies of
    levels, and the rows that SHAP compares with. KernelSHAP's time grows with its length, so pass
    a sample of 10 to 100 rows there. Two models explained with one `background` and `seed` get the
    same samples, so that only the models differ.

    Text, booleans and pandas categories are categories. Cast a column of codes with
    `astype("category")` unless the model records its levels, or it is perturbed like any number.

    The result's `attrs["exact"]` is False if the values are estimates, and `attrs["notes"]` says
    why, and what else was assumed. Where `tree_shap` is not exact, it also warns.

        xstab.explain(model, test, method="kernel_shap", background=train.sample(50))
    """
    check_task(task)
    given = {"samples": samples, "target": target, "engine": engine, "sigma": sigma}
    settings = _settings(method, {k: v for k, v in given.items() if v is not None}, adverse)
    if background is None and method != NATIVE:
        raise XstabError(f"{method} needs a `background`, such as some of the training rows.")
    background = rows if background is None else background
    codec, (matrix, reference), bound = _bound(model, rows, background, missing, task)
    views, both = _views(bound, output, len(matrix)), np.vstack([matrix, reference])
    notes = bound.said([*bound.notes, *bound.columns.warnings])
    notes += by_position(bound, bound.columns.names) if has_names(rows) else []
    doubts = cautions(bound, both, "give it as `missing`")
    if len(reference) == 1 and method in SLOPES:
        doubts.append(
            "A background of one row has no spread, so slopes are per unit, not per standard "
            "deviation, and features in different units cannot be compared. Pass more rows."
        )
    values, exact = np.empty(matrix.shape), True
    for which, view, sign in views:
        notes += only_labels(view, repeatable_scores(view, both))
        if settings:
            found, how = _explained(view, settings, codec, matrix[which], reference, seed)
        else:
            worse = -sign if adverse == "low" else sign
            how = _of_production(method, view, worse, both, reference, target)
            found = how.engines[0](matrix[which], reference)
            notes += [f"The values are of the {SCALES.get(how.target, 'score')}.", *how.notes]
        values[which], exact = sign * found + 0.0, exact and how.exact
        doubts += remarks(how) if settings else []
        if how.obstacle:
            doubts.append(
                f"tree_shap cannot be trusted here, as {how.obstacle}. It got kernel_shap."
            )
        scorers = [view.scorer(how.target)] if method in SHAPLEY else []
        notes += [
            f"In column '{codec.columns[column]}', the background is dominated by {len(far):,} of "
            f"its {len(reference):,} rows. That moves every row's attributions."
            for column, far in dominant_cells(reference, both, codec.levels, scorers)
        ]
        if how.samples and not how.exact:
            notes.append(f"The values are estimates from {how.samples:,} samples.")
    notes, doubts = list(dict.fromkeys(notes)), list(dict.fromkeys(doubts))

    frame = as_frame(rows)
    if len(bad := frame.index[~np.isfinite(values).all(axis=1)]):
        raise XstabError(
            f"The model gave NaN or infinite values for {len(bad):,} rows, such as row {bad[0]}. "
            "Check them for missing values."
        )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    result = pd.DataFrame(values, index=frame.index, columns=frame.columns)
    result.attrs = {"exact": exact, "notes": [*doubts, *notes]}
    return result


def _settings(method: str, given: dict[str, Any], adverse: str) -> Explainer | None:
    """None for the methods that have no settings."""
    if adverse not in ("high", "low"):
        raise XstabError(f"`adverse` is high or low, not {adverse!r}. Name a class as `output`.")
    if method not in (*EXPLAINERS, NATIVE, POINTS):
        hint = suggest(method, [*EXPLAINERS, NATIVE, POINTS])
        raise XstabError(f"There is no method '{method}'. {hint}")
    if method in EXPLAINERS:
        return settings_for(EXPLAINERS, method, given)
    if extra := sorted(set(given) - {"target"}):
        raise XstabError(f"{method} has no `{extra[0]}`. Leave it out.")
    return None


def _of_production(
    method: str, model: Model, sign: int, table: np.ndarray, reference: np.ndarray, target: str
) -> Method:
    """These have a scale of their own, which stands for the default `target`."""
    probe, target = mixtures(table, reference), "auto" if target == "probability" else target
    if method == NATIVE:
        return by_libraries([model], table, probe, target)
    return by_points([model], [sign], table, reference, probe, target)


def _bound(
    given: Any, rows: Rows, background: Rows, missing: float | None, task: str | None
) -> tuple[Codec, list[np.ndarray], Model]:
    model = read_model(resolved({"model": given})[0][0], missing)
    takes, tables = model.interface, [rows, as_table(background)]
    if "torch" in library_of(rows) and takes.kind == "function":
        model = replace(model, predict=_on_arrays(given, rows.device))
    if not has_names(rows) and has_names(tables[1]) and takes.names:  # the array is in its order
        known = named(tables[1])
        with suppress(XstabError):
            tables[1] = known[columns_for(takes, list(known))]
    if takes.kind == "module":  # to a network, a dummy is a number
        tables = [_without_booleans(table) for table in tables]
    return bind_one(model, Codec.fit(*tables), *tables, number=task is not None)


def _explained(
    model: Model,
    settings: Explainer,
    codec: Codec,
    rows: np.ndarray,
    background: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, Method]:
    """Only `tree_shap` climbs the ladder. Any other explainer is the one that was asked for."""
    of_trees, target = settings.kind == "tree_shap", settings.target
    taken = np.isin(np.arange(rows.shape[1]), model.columns.positions)

    def sampled(_: Model, scorer: Scorer) -> Engine:
        sampler = FALLBACK if of_trees else settings
        return sampling(sampler, scorer, taken, codec.features, lambda _: stream(seed, "explain"))

    def work(method: Method) -> tuple[np.ndarray, Method]:
        return method.engines[0](rows, background), method

    if not of_trees:
        return work(Method(settings.kind, target, [sampled(model, model.scorer(target))]))
    inner = model.uncalibrated(mixtures(rows, background))
    inner = inner if inner and inner.trees else model
    if not (model.hides_trees or inner.scorer(target).trees):
        raise XstabError(
            "tree_shap needs a tree model, and for the target 'log_odds' a boosted one, but "
            f"this is a {model.title}. Use kernel_shap."
        )
    return by_trees(model, rows, background, target, sampled).climb(work)


def _views(model: Model, output: Any, count: int) -> list[tuple[Any, Model, int]]:
    """Which rows are explained by which score, and -1 where that is the first of two classes."""
    classes = model.classes
    if output is None and len(classes) <= 2:
        return [(slice(None), model, 1)]
    if output is None or not len(classes):
        raise XstabError(
            f"The model has {len(classes)} classes: {listing(classes)}. Name one as `output`, or "
            "give each row its own, as in output=model.predict(rows)."
            if len(classes)
            else "A regressor has no classes, so leave out `output`."
        )
    parts: list[tuple[Any, Any]] = [(slice(None), output)]
    if np.ndim(output) and not isinstance(output, list | tuple):
        if np.size(output) != count:
            raise XstabError(f"`output` has {np.size(output):,} classes for {count:,} rows.")
        codes, names = pd.factorize(np.asarray(output).ravel(), use_na_sentinel=False)
        parts = [(codes == code, name) for code, name in enumerate(names)]
    if len(classes) > 2:
        return [(which, model.view(wanted), 1) for which, wanted in parts]
    return [(which, model, 2 * positions_among(classes, wanted)[0] - 1) for which, wanted in parts]


def _on_arrays(function: Callable, device: Any) -> Callable:
    import torch

    return lambda array: function(torch.as_tensor(array, device=device))


def _without_booleans(table: Rows) -> Rows:
    if not has_names(table):
        return table
    frame = as_frame(table)
    return frame.astype(dict.fromkeys(frame.select_dtypes(bool), float))
