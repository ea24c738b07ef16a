"""A finished history in memory, from the files that its manifest names."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.evidence import Explained
from xstab.audit.findings import from_summary
from xstab.audit.gate import Check, unchanged
from xstab.history.mix import Split, main_reasons, split
from xstab.metrics.intervals import Measure, share_of
from xstab.seeds import stream
from xstab.store.folder import header_of
from xstab.store.header import decode
from xstab.store.tables import read_frame

AGAINST = ("previous", "first")
ENDS = ["value", "ci_low", "ci_high"]
SIZES = {"mix_change": "change", "mix_from_model": "from_model", "mix_from_rows": "from_rows"}


@dataclass(frozen=True)
class Step:
    """One version against an earlier one."""

    earlier: str
    folder: str  # of its audit, within the history's
    figures: dict[str, Measure]
    gates: list[Check]
    warnings: list[str]


@dataclass(frozen=True)
class Period:
    """One version, with the applicants of its time."""

    name: str
    is_new: bool  # its model is not that of the version before
    rows: int
    reasons: pd.Series  # how many declined rows have each main reason
    split: Split | None
    steps: dict[str, Step]  # by what it is against: "previous", and "first" if it is after that
    plans: pd.DataFrame  # by the version that issued them: `plans`, `honoured` and any `problem`
    problem: str | None  # why its reference group is not of the first period

    @property
    def audits(self) -> list[Step]:
        """Each once, since the version before may be the first."""
        return list({step.folder: step for step in self.steps.values()}.values())

    @property
    def passed(self) -> bool:
        return all(gate.passed for step in self.steps.values() for gate in step.gates)


@dataclass(frozen=True)
class History:
    """The versions that were shipped, with their audits as tables."""

    name: str
    baseline: str  # the version that "first" stands for
    periods: list[Period]
    settings: dict[str, Any]  # any "about"

    @property
    def passed(self) -> bool:
        """Whether the newest version keeps every gate, against both of the others."""
        return self.periods[-1].passed

    @property
    def figures(self) -> pd.DataFrame:
        """A line for each figure of each audit, and for the sizes of each change of the mix."""
        lines = []
        for period, against, step in self._steps():
            own = {name: astuple(found)[:3] for name, found in step.figures.items()}
            if against == "previous" and period.split:
                sizes = {name: period.split.size(part) for name, part in SIZES.items()}
                sizes["mix_noise"] = period.split.noise
                own |= {name: (size, np.nan, np.nan) for name, size in sizes.items()}
            lines += [(period.name, against, name, *ends) for name, ends in own.items()]
        return pd.DataFrame(lines, columns=["version", "against", "metric", *ENDS])

    @property
    def mix(self) -> pd.DataFrame:
        """A line for each main reason of each version, with the parts of its change."""
        tables = []
        for period in self.periods:
            parts = period.split.parts if period.split else pd.DataFrame(index=period.reasons.index)
            counts = period.reasons.reindex(parts.index, fill_value=0)
            shares = [astuple(share_of(count, counts.sum()))[:3] for count in counts]
            own = pd.DataFrame(shares, parts.index, ["share", *ENDS[1:]]).join(parts)
            cause = period.split.cause if period.split else None
            tables.append(
                own.assign(version=period.name, reason=own.index, rows=counts, cause=cause)
            )
        columns = ["version", "reason", "rows", "share", *ENDS[1:], *SIZES.values(), "cause"]
        return pd.concat(tables, ignore_index=True).reindex(columns=columns)

    @property
    def plans(self) -> pd.DataFrame:
        """A line for each version and each earlier one that issued plans."""
        lines = [
            (period.name, issuer, plans, honoured, *astuple(share_of(honoured, plans))[:3], problem)
            for period in self.periods
            for issuer, plans, honoured, problem in period.plans.itertuples()
        ]
        heads = ["version", "issued_by", "plans", "honoured", *ENDS, "problem"]
        return pd.DataFrame(lines, columns=heads)

    @property
    def gates(self) -> pd.DataFrame:
        lines = [
            (period.name, against, gate.metric, gate.limit, gate.value, gate.passed)
            for period, against, step in self._steps()
            for gate in step.gates
        ]
        return pd.DataFrame(
            lines, columns=["version", "against", "metric", "limit", "value", "passed"]
        )

    def _steps(self) -> Iterator[tuple[Period, str, Step]]:
        return ((period, *step) for period in self.periods for step in period.steps.items())


def load_history(results: Path, manifest: dict[str, Any]) -> History:
    periods: list[Period] = []
    for line in manifest["history"]:
        own, change = Explained.load(results / line["own"]), None
        reasons, steps = main_reasons(own), {}
        if periods:
            before = main_reasons(Explained.load(results / line["before"]))
            change = split(periods[-1].reasons, before, reasons, stream(manifest["seed"], "mix"))
            earlier = {"previous": periods[-1].name, "first": manifest["baseline"]}
            steps = {n: _step(results, line[n], earlier[n]) for n in AGAINST if n in line}
        plans = read_frame(results / line["plans"])[0] if "plans" in line else pd.DataFrame()
        plans = plans.set_axis(line["issuers"])
        problem = header_of(results / line["own"]).get("problem")
        periods.append(
            Period(
                line["name"], line["is_new"], len(own.ids), reasons, change, steps, plans, problem
            )
        )
    about = {"about": manifest["about"]} if "about" in manifest else {}
    return History(manifest["study"], manifest["baseline"], periods, about)


def newest_passes(results: Path, manifest: dict[str, Any]) -> bool:
    """As `History.passed`, from the newest audits alone."""
    newest = manifest["history"][-1]
    steps = (_step(results, newest[against], "") for against in AGAINST if against in newest)
    return all(gate.passed for step in steps for gate in step.gates)


def _step(results: Path, summary: str, earlier: str) -> Step:
    found = from_summary(decode((results / summary).read_bytes(), results / summary))
    figures = found["summary"] | unchanged(found["summary"])
    for line in found["outcomes"].itertuples():
        own = {line.metric: line.new, f"base_{line.metric}": line.old}
        figures |= {name: Measure(value, np.nan, np.nan, line.rows) for name, value in own.items()}
    folder = "/".join(Path(summary).parts[1:-1])
    return Step(earlier, folder, figures, found["gates"], found["warnings"])
