"""A user's fitted estimator in the store, and as a `Scorer`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import skops.io  # noqa: F401  # slow, and so imported here, which the server does once for all jobs

from xstab.config.code import blamed
from xstab.data.encoding import Encoding
from xstab.data.features import Features
from xstab.data.outcome import Outcome
from xstab.data.raw import codec_of, typical_rows
from xstab.errors import XstabError
from xstab.libraries.adapted import Adapted
from xstab.libraries.binding import adapt
from xstab.libraries.intake import Columns, Known
from xstab.libraries.packing import pack, unpack
from xstab.libraries.recognise import take_in
from xstab.libraries.views import of_classes, on_margins, recognised
from xstab.model.scorer import Scorer
from xstab.seeds import stream
from xstab.store.weights import Arrays

TRIED_ROWS = 200


@dataclass(frozen=True)
class Held:
    """An estimator, and how it takes the rows of a raw encoding."""

    model: Any
    encoding: Encoding
    categorical: bool  # it gets its text as pandas categories
    outcome: Outcome
    view: Adapted | None = None  # of one of several classes, in place of the whole

    @classmethod
    def read(cls, arrays: Arrays, features: Features) -> "Held":
        model, categorical = unpack(arrays["model"].tobytes()), bool(arrays["categorical"][0])
        return cls(model, features.encoding, categorical, features.outcome)

    def arrays(self) -> Arrays:
        def is_same(copy: Any) -> bool:
            rows = self.adapted.rows(self.probe)
            method = "predict" if self.outcome.is_number else "predict_proba"
            return np.array_equal(*(getattr(each, method)(rows) for each in (copy, self.model)))

        content = np.frombuffer(pack(self.model, is_same), dtype=np.uint8)
        return {"model": content, "categorical": np.array([self.categorical], dtype=np.uint8)}

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(codec_of(self.encoding, categorical=self.categorical).decode(rows))

    @cached_property
    def probe(self) -> np.ndarray:
        return typical_rows(self.encoding, TRIED_ROWS, stream(0, "probe"))

    @cached_property
    def adapted(self) -> Adapted:
        """It scores the study's own matrices."""
        if self.view:
            return self.view
        intake, codec = take_in(self.model), codec_of(self.encoding, categorical=self.categorical)
        known = set() if self.outcome.is_number else set(range(self.outcome.outputs))
        if not intake.undeclared and (
            set(intake.classes) - known or (known and not intake.classes)
        ):
            wanted = f"the classes 0 to {len(known) - 1}" if known else "a number"
            raise XstabError(f"The model must predict {wanted}, as it was fitted to.")

        def levels(columns: Columns) -> dict[int, Known]:
            """A number stays one, so that the matrix is the study's. None needs respelling."""
            known = intake.levels(columns)
            return {at: each for at, each in known.items() if _is_text(columns[at])}

        model = adapt(replace(intake, levels=levels), codec, self.table(self.probe))[1]
        return recognised(model, self.probe, number=self.outcome.is_number)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """(rows, classes), with zeros for any class that it was not fitted on."""
        classes = np.array(self.adapted.intake.classes)
        return self.adapted.outputs(rows) @ self.outcome.wanted(classes).astype(np.float64)

    def of_class(self, position: int, target: str) -> Scorer | None:
        """One of several classes' score. None unless the adapter has a view of that."""
        classes = list(self.adapted.intake.classes)
        if len(classes) < 3 or position not in classes:
            return None
        view = of_classes(self.adapted, [position])
        if target == "margin":
            (view,), target = on_margins([view])
        return replace(view.scorer(self.probe, target), held=replace(self, view=view))


def _is_text(column: pd.Series | None) -> bool:
    return column is not None and not pd.api.types.is_numeric_dtype(column)


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    held, name = Held.read(arrays, features), f"The model of {model['kind']}"
    with blamed(name):
        if features.outcome.is_multiclass:
            found = Scorer(held.probabilities)
        else:
            target = "probability" if features.outcome.is_number else target
            found = held.adapted.scorer(held.probe, target)

    def raw(rows: np.ndarray) -> np.ndarray:
        with blamed(name):
            return found.raw(rows)

    return replace(found, raw=raw, held=held)
