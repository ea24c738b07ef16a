"""The mix of main reasons, and whose doing its change is: the model's or the applicants'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xstab.audit.evidence import Explained
from xstab.audit.figures.reasons import NO_REASON, comparable, reason_codes

DEALS = 3999
ALARMS = 1 / 40  # of the periods in which nothing changes
ROUNDING = 1e-12


def main_reasons(explained: Explained) -> pd.Series:
    """How many declined rows have each main reason, for those that any has."""
    codes = reason_codes(explained.values[comparable(explained.judged)], 1)[:, 0]
    return pd.Series(np.array([*explained.reasons, NO_REASON])[codes]).value_counts().sort_index()


@dataclass(frozen=True)
class Split:
    """One period's change. A size is the share of the letters that would need another reason."""

    parts: pd.DataFrame  # by reason, the `change` of its share: `from_model` plus `from_rows`
    noise: float  # the size that sampling alone exceeds in one period of forty

    def size(self, part: str) -> float:
        return float(self.parts[part].abs().sum(skipna=False) / 2) if len(self.parts) else np.nan

    @property
    def cause(self) -> str:
        """Which parts are larger than that: "model", "rows", "both", "neither" or "unknown"."""
        if np.isnan(self.noise + self.size("from_model")):
            return "unknown"
        beyond = [n for n in ("model", "rows") if self.size(f"from_{n}") > self.noise + ROUNDING]
        return "both" if len(beyond) == 2 else next(iter(beyond), "neither")


def split(last: pd.Series, before: pd.Series, now: pd.Series, rng: np.random.Generator) -> Split:
    """From three counts of `main_reasons`, of which each differs from the one before in one way.

    They are the old model's on its own period, the old model's on the new period, and the new
    model's on the new period.
    """
    counts = pd.DataFrame({"last": last, "before": before, "now": now}).fillna(0).astype(int)
    shares = counts / counts.sum()
    steps = {
        "change": ("last", "now"),
        "from_model": ("before", "now"),
        "from_rows": ("last", "before"),
    }
    parts = pd.DataFrame(
        {name: shares[end] - shares[start] for name, (start, end) in steps.items()}
    )
    return Split(parts, _noise(counts["last"].to_numpy(), counts["before"].to_numpy(), rng))


def _noise(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> float:
    """The two periods' declined rows are dealt anew, which makes it a permutation test."""
    if not (first.sum() and second.sum()):
        return np.nan
    dealt = rng.multivariate_hypergeometric(first + second, first.sum(), size=DEALS)
    sizes = np.abs(dealt / first.sum() - (first + second - dealt) / second.sum()).sum(axis=1) / 2
    return float(np.sort(sizes)[-round(ALARMS * (DEALS + 1))])
