"""`xstab.explain`: attributions of a caller's own model."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.explainers import EXPLAINERS, SLOPES
from xstab.config.kinds import settings_for
from xstab.data.codec import Codec
from xstab.data.levels import positions_among
from xstab.data.rows import Rows, as_frame, as_table, has_names, library_of, named
from xstab.errors import XstabError, listing
from xstab.explainers.adapted import explained
from xstab.libraries.adapted import Adapted
from xstab.libraries.binding import adapt
from xstab.libraries.columns import columns_for
from xstab.libraries.recognise import take_in
from xstab.libraries.views import (
    check_task,
    of_classes,
    recognised,
)


def explain(
    model: Any,
    rows: Rows,
    *,
    method: str,
    background: Rows,
    samples: int | None = None,
    seed: int = 0,
    target: str = "probability",
    engine: str | None = None,
    sigma: float | None = None,
    missing: float | None = None,
    output: Any = None,
    task: str | None = None,
) -> pd.DataFrame:
    """Signed attributions, with the index and columns of `rows`.

    `model` is anything that `xstab.compare` takes: a classifier, a regressor, a Pipeline, a
    Booster, statsmodels' results, a torch module, or a function from rows (of the type passed in)
    to scores. `method` is `saliency`, `smoothgrad`, `integrated_gradients`, `lime`, `kernel_shap`,
    `captum_lime` or `tree_shap`. `missing` is the code for a gap that an XGBoost Booster was
    trained with.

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
    settings = settings_for(EXPLAINERS, method, {k: v for k, v in given.items() if v is not None})
    intake = take_in(model, missing)
    if "torch" in library_of(rows) and intake.kind == "function":
        intake = replace(intake, predict=_on_arrays(model, rows.device))
    tables = [rows, as_table(background)]
    if not has_names(rows) and has_names(tables[1]) and intake.names:  # the array is in its order
        known = named(tables[1])
        with suppress(XstabError):
            tables[1] = known[columns_for(intake, list(known))]
    if intake.module is not None:  # to a network, a dummy is a number
        tables = [_without_booleans(table) for table in tables]
    codec, adapted = adapt(intake, Codec.fit(*tables), *tables)
    matrix, reference = map(codec.encode, tables)
    both = np.vstack([matrix, reference])
    adapted = recognised(adapted, both, number=task is not None)

    views = _views(adapted, output, len(matrix))
    notes, cautions = [*adapted.notes, *adapted.warnings], views[0][1].cautions(both)
    if len(reference) == 1 and method in SLOPES:
        cautions.append(
            "A background of one row has no spread, so slopes are per unit, not per standard "
            "deviation, and features in different units cannot be compared. Pass more rows."
        )
    values, exact = np.empty(matrix.shape), True
    for which, view, sign in views:
        part = matrix[which]
        found, is_exact = explained(view, settings, codec, part, reference, seed, notes, cautions)
        values[which], exact = sign * found + 0.0, exact and is_exact
    notes, cautions = list(dict.fromkeys(notes)), list(dict.fromkeys(cautions))

    frame = as_frame(rows)
    if len(bad := frame.index[~np.isfinite(values).all(axis=1)]):
        raise XstabError(
            f"The model gave NaN or infinite values for {len(bad):,} rows, such as row {bad[0]}. "
            "Check them for missing values."
        )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    result = pd.DataFrame(values, index=frame.index, columns=frame.columns)
    result.attrs = {"exact": exact, "notes": [*cautions, *notes]}
    return result


def _views(model: Adapted, output: Any, count: int) -> list[tuple[Any, Adapted, int]]:
    """Which rows are explained by which score, and -1 where that is the first of two classes."""
    classes = model.intake.classes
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
        return [(which, of_classes(model, wanted), 1) for which, wanted in parts]
    return [(which, model, 2 * positions_among(classes, wanted)[0] - 1) for which, wanted in parts]


def _on_arrays(function: Callable, device: Any) -> Callable:
    import torch

    return lambda array: function(torch.as_tensor(array, device=device))


def _without_booleans(table: Rows) -> Rows:
    if not has_names(table):
        return table
    frame = as_frame(table)
    return frame.astype(dict.fromkeys(frame.select_dtypes(bool), float))
