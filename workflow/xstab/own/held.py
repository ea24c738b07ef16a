"""A user's fitted estimator in the store, and as a `Scorer`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import skops.io  # noqa: F401  # slow, and so imported here, which the server does once for all jobs

from xstab.adapters.adapted import Adapted
from xstab.adapters.binding import adapt
from xstab.adapters.intake import Columns, Known
from xstab.adapters.packing import pack, unpack
from xstab.adapters.recognise import take_in
from xstab.config.code import blamed
from xstab.data.encoding import Encoding
from xstab.data.features import Features
from xstab.data.raw import codec_of, typical_rows
from xstab.errors import XstabError
from xstab.models.scorer import Scorer
from xstab.seeds import stream
from xstab.store.weights import Arrays

TRIED_ROWS = 200


@dataclass(frozen=True)
class Held:
    """An estimator, and how it takes the rows of a raw encoding."""

    model: Any
    encoding: Encoding
    categorical: bool  # it gets its text as pandas categories

    @classmethod
    def read(cls, arrays: Arrays, encoding: Encoding) -> "Held":
        return cls(unpack(arrays["model"].tobytes()), encoding, bool(arrays["categorical"][0]))

    def arrays(self) -> Arrays:
        def is_same(copy: Any) -> bool:
            rows = self.adapted.rows(self.probe)
            return np.array_equal(copy.predict_proba(rows), self.model.predict_proba(rows))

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
        intake, codec = take_in(self.model), codec_of(self.encoding, categorical=self.categorical)
        if intake.objection or list(intake.classes) != [0, 1]:
            raise XstabError(
                intake.objection or f"The model has the classes {intake.classes}, not 0 and 1."
            )

        def levels(columns: Columns) -> dict[int, Known]:
            """A number stays one, so that the matrix is the study's. None needs respelling."""
            known = intake.levels(columns)
            return {at: each for at, each in known.items() if _is_text(columns[at])}

        return adapt(replace(intake, levels=levels), codec, self.table(self.probe))[1]


def _is_text(column: pd.Series | None) -> bool:
    return column is not None and not pd.api.types.is_numeric_dtype(column)


def scorer(
    arrays: Arrays, features: Features, *, model: dict, target: str, device: str = "cpu"
) -> Scorer:
    held, name = Held.read(arrays, features.encoding), f"The model of {model['kind']}"
    with blamed(name):
        found = held.adapted.scorer(held.probe, target)

    def raw(rows: np.ndarray) -> np.ndarray:
        with blamed(name):
            return found.raw(rows)

    return replace(found, raw=raw, held=held)
