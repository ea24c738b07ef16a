"""`xstab.explain`: attributions of a caller's own model."""

import pkgutil
from typing import Any

import numpy as np
import pandas as pd

from xstab.config.explainers import EXPLAINERS
from xstab.config.kinds import settings_for
from xstab.data.codec import Codec, Rows, as_frame
from xstab.errors import XstabError
from xstab.explain.dispatch import attribute
from xstab.models.blackbox import as_scorer
from xstab.seeds import stream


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

        xstab.explain(model, test, method="kernel_shap", background=train.sample(50))
    """
    given = {"samples": samples, "target": target, "engine": engine, "sigma": sigma}
    settings = settings_for(EXPLAINERS, method, {k: v for k, v in given.items() if v is not None})
    if isinstance(background, pd.Series):
        background = background.to_frame().T.infer_objects()
    elif np.ndim(background) == 1:
        background = np.asarray(background)[None]

    codec = Codec.fit(rows, background)
    matrix, reference = codec.encode(rows), codec.encode(background)
    values = attribute(
        pkgutil.resolve_name(settings.function),
        as_scorer(model, codec, matrix[:8], target=settings.target),
        matrix,
        codec.features(reference),
        background=reference,
        rng=stream(seed, "explain"),
        options=settings.options,
    )
    frame = as_frame(rows)
    if len(bad := frame.index[~np.isfinite(values).all(axis=1)]):
        raise XstabError(
            f"The model gave NaN or infinite values for {len(bad):,} rows, such as row {bad[0]}. "
            "Check them for missing values."
        )
    return pd.DataFrame(values, index=frame.index, columns=frame.columns)
