"""`xstab.explain`: attributions of a caller's own model."""

import pkgutil
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.explainers import EXPLAINERS
from xstab.config.kinds import settings_for
from xstab.data.codec import Codec, Rows, as_frame
from xstab.errors import XstabError
from xstab.explainers.contract import attribute
from xstab.models.blackbox import as_scorer
from xstab.seeds import stream

SLOPES = ("saliency", "smoothgrad", "lime")
HINT = (
    "If a numeric column holds category codes, cast it with astype('category'). If the model "
    "needs its input in another form, pass a function that converts the rows."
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
) -> pd.DataFrame:
    """Signed attributions, with the index and columns of `rows`.

    `model` is a binary classifier with `predict_proba`, a torch module, or a function from rows
    (of the type passed in) to one score each. `method` is `saliency`, `smoothgrad`,
    `integrated_gradients`, `lime`, `kernel_shap`, `captum_lime` or `tree_shap`.

    `background` gives the standard deviations that slopes are measured in, the frequencies of
    levels, and the rows that SHAP compares with. SHAP's time grows with its length, so pass a
    sample of 10 to 100 rows there. Two models explained with one `background` and `seed` get the
    same samples, so that only the models differ.

    Text, booleans and pandas categories are categories. Cast a column of codes with
    `astype("category")`, or it is perturbed like any number.

        xstab.explain(model, test, method="kernel_shap", background=train.sample(50))
    """
    given = {"samples": samples, "target": target, "engine": engine, "sigma": sigma}
    settings = settings_for(EXPLAINERS, method, {k: v for k, v in given.items() if v is not None})
    torch = sys.modules.get("torch")
    module = torch is not None and isinstance(model, torch.nn.Module)
    if torch is not None and torch.is_tensor(rows) and callable(model) and not module:
        model = _on_arrays(model, getattr(rows, "device", None))
    only_numbers = module or method == "tree_shap"
    rows, background = (_as_table(t, only_numbers=only_numbers) for t in (rows, background))
    if isinstance(background, pd.Series):
        background = background.to_frame().T.infer_objects()
    elif np.ndim(background) == 1:
        background = np.asarray(background)[None]

    codec = Codec.fit(rows, background)
    matrix, reference = codec.encode(rows), codec.encode(background)
    if len(reference) == 1 and method in SLOPES:
        warnings.warn(
            "A background of one row has no spread, so slopes are per unit, not per standard "
            "deviation, and features in different units cannot be compared. Pass more rows.",
            stacklevel=2,
        )
    try:
        values = attribute(
            pkgutil.resolve_name(settings.function),
            as_scorer(model, codec, matrix[:8], target=settings.target),
            matrix,
            codec.features(reference),
            background=reference,
            rng=stream(seed, "explain"),
            options=settings.options,
        )
    except XstabError:
        raise
    except (TypeError, ValueError) as error:
        hint = "Use kernel_shap." if method == "tree_shap" else HINT
        raise XstabError(
            f"{method} failed on the {type(model).__name__}: {str(error)[:200]}\n{hint}"
        ) from error
    frame = as_frame(rows)
    if len(bad := frame.index[~np.isfinite(values).all(axis=1)]):
        raise XstabError(
            f"The model gave NaN or infinite values for {len(bad):,} rows, such as row {bad[0]}. "
            "Check them for missing values."
        )
    return pd.DataFrame(values, index=frame.index, columns=frame.columns)


def _on_arrays(function: Callable, device: Any) -> Callable:
    torch = sys.modules["torch"]
    return lambda array: function(torch.as_tensor(array, device=device))


def _as_table(table: Any, *, only_numbers: bool) -> Any:
    """A tensor becomes an array, and booleans 0 and 1 for a model that takes only numbers."""
    if hasattr(table, "detach") and not isinstance(table, pd.DataFrame | pd.Series):
        return table.detach().cpu().numpy()
    if only_numbers and isinstance(table, pd.DataFrame):
        return table.astype(dict.fromkeys(table.select_dtypes(bool), float))
    return table
