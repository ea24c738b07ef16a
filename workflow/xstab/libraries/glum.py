"""glum's generalised linear models, with or without a formula."""

import copy
from typing import Any

import numpy as np

from xstab.data.rows import has_names
from xstab.libraries.library import POWERS, Library, from_package, not_fitted
from xstab.model.columns import Cells, Interface, KnownLevels
from xstab.model.model import Model, Terms, outcome_for


def read(glm: Any) -> Model:
    if not hasattr(glm, "coef_"):
        raise not_fitted(type(glm).__name__)
    family = type(glm.family_instance).__name__.removesuffix("Distribution")
    names, known = _columns(glm)

    def levels(columns: Cells) -> dict[int, KnownLevels]:
        return {at: KnownLevels(known[n], True) for at, n in enumerate(names or ()) if n in known}

    def inputs(rows: Any) -> np.ndarray:
        """Only a private method gives the matrix that it makes of a table."""
        matrix = glm._convert_from_df(rows) if has_names(rows) else rows
        return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float).T

    def write(weight: float, change: np.ndarray, bias: float) -> Any:
        found = copy.deepcopy(glm)
        found.coef_, found.intercept_ = weight * glm.coef_ + change, weight * glm.intercept_ + bias
        found.covariance_matrix_ = None  # it was that of the other coefficients
        return found

    terms = Terms(inputs, glm.coef_, float(glm.intercept_), glm, write)
    is_free = glm.lower_bounds is None and glm.upper_bounds is None and glm.A_ineq is None
    return Model(
        title=f"glum {type(glm).__name__}",
        outcome=outcome_for((0, 1) if family == "Binomial" else ()),
        predict=glm.predict,
        margin=glm.linear_predictor,
        power=getattr(glm.family_instance, "power", POWERS.get(family.lower())) or None,
        terms=terms if is_free and hasattr(glm, "_convert_from_df") else None,
        interface=Interface(
            names=names,
            count=len(names) if names else glm.n_features_in_,
            levels=levels,
            opaque=True,
        ),
    )


def _columns(glm: Any) -> tuple[list[str] | None, dict[str, list[Any]]]:
    """Their names, unless it was fitted on an array, and the levels of its categories."""
    if spec := getattr(glm, "X_model_spec_", None):
        return sorted(spec.required_variables), {}
    if not hasattr(glm, "categorical_levels_"):
        return None, {}
    return list(dict.fromkeys(glm.term_names_)), glm.categorical_levels_


LIBRARY = Library(recognises=from_package("glum", "linear_predictor"), read=read, offset="offset")
