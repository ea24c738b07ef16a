"""What one model says of some rows. An audit is a function of two of these."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from xstab.audit.decisions import Policy
from xstab.errors import XstabError
from xstab.store.tables import read_frame, write_frame

Judged = tuple[np.ndarray, np.ndarray]  # one model's values, and whom it declines
PREFIX = "attribution:"  # of a stored column, since a reason may be called `id` or `score`


@dataclass(frozen=True, kw_only=True, eq=False)
class Explained:
    ids: pd.Series
    reasons: list[str]  # the features, or the reason codes that stand for them
    values: np.ndarray  # (rows, reasons), positive towards the adverse outcome; NaN if unexplained
    scores: np.ndarray  # on the scale of the policy's threshold
    declined: np.ndarray  # all True where no threshold applies
    policy: Policy | None  # None without scores

    @property
    def judged(self) -> Judged:
        return self.values, self.declined

    @property
    def threshold(self) -> float | None:
        return self.policy.threshold if self.policy else None

    def save(self, path: str | Path) -> None:
        """Write one Parquet file."""
        keys = pd.DataFrame({"id": self.ids.array, "score": self.scores, "declined": self.declined})
        table = keys.join(pd.DataFrame(self.values, columns=self.reasons).add_prefix(PREFIX))
        policy = asdict(self.policy) if self.policy else None
        write_frame(table, path, holds="explained", policy=policy)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        table, header = read_frame(path)
        if header.get("holds") != "explained":
            raise XstabError(f"{path} does not hold a model's explained rows.")
        values = table.drop(columns=["id", "score", "declined"])
        return cls(
            ids=table["id"],
            reasons=[name.removeprefix(PREFIX) for name in values.columns],
            values=np.ascontiguousarray(values),
            scores=table["score"].to_numpy(),
            declined=table["declined"].to_numpy(),
            policy=Policy(**header["policy"]) if header["policy"] else None,
        )
