"""The audit as one HTML page."""

import io
import textwrap
import warnings
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from xstab.compare.sentences import findings, percent, ranged, trust
from xstab.compare.shares import Measure
from xstab.metrics.agreement import METRICS, TOP_K_METRICS
from xstab.report import theme
from xstab.report.html import render
from xstab.report.words import capital, metric_name

if TYPE_CHECKING:
    from xstab.compare.comparison import Comparison

MOST_LINES, MOST_GROUPS, MOST_BARS = 15, 50, 12
NAMES = {"rank_correlation": "rank correlation", "pra": "pairwise rank agreement"}
NAMES |= {"cosine": "cosine similarity"}


def page(result: "Comparison") -> str:
    cited = result.reasons[result.reasons[["old_any", "new_any"]].max(axis=1) > 0]
    return render(
        "compare.html",
        result=result,
        findings=findings(result),
        trust=trust(result),
        chart=_chart(cited.head(MOST_BARS)) if len(cited) else None,
        swaps={kind: _swaps(part) for kind, part in result.replacements.groupby("kind")},
        groups={name: _groups(result, name) for name in result.groups["column"].unique()},
        examples=_examples(result.rows),
        metrics=_metrics(result),
        itself=_itself(result),
        most_lines=MOST_LINES,
        most_groups=MOST_GROUPS,
    )


def _chart(reasons: pd.DataFrame) -> bytes:
    # The theme must not outlast the figure: the caller's notebook has its own.
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        theme.use_theme()
        title = "How often each feature is given as a reason"
        figure, axes = theme.grid(1, 2, title, (3.6, 0.6 + 0.3 * len(reasons)))
        looks, places = theme.styles(["Old model", "New model"]), np.arange(len(reasons))
        labels = [textwrap.shorten(name, 400)[:40] for name in reasons["feature"]]
        panels = {"main": "As the main reason", "any": "As any reason"}
        for axis, (kind, heading) in zip(axes[0], panels.items(), strict=True):
            for offset, side, look in zip((-0.2, 0.2), ("old", "new"), looks.values(), strict=True):
                axis.barh(places + offset, reasons[f"{side}_{kind}"], 0.4, color=look["color"])
            axis.set_yticks(places, labels if kind == "main" else [""] * len(labels))
            axis.set(title=heading, xlabel="Share of rows", ylim=(len(labels) - 0.4, -0.6))
            axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axis.grid(False, axis="y")
        theme.legend(figure, {n: look | {"marker": "s", "ls": ""} for n, look in looks.items()})
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def _swaps(part: pd.DataFrame) -> pd.DataFrame:
    names = {"old_reason": "Old", "new_reason": "New", "rows": "Rows", "share": "Share"}
    return part.assign(share=part["share"].map(percent))[list(names)].rename(columns=names)


def _groups(result: "Comparison", column: str) -> pd.DataFrame:
    part, swaps = (t[t["column"] == column] for t in (result.groups, result.group_replacements))
    commonest = {
        swap.group: f"{swap.old_reason} → {swap.new_reason} ({swap.rows:,})"
        for swap in swaps[swaps["kind"] == "main"].drop_duplicates("group").itertuples()
    }

    def shown(name: str) -> list[str]:
        ends = part[[name, f"{name}_ci_low", f"{name}_ci_high"]].to_numpy()
        return [ranged(Measure(v, low, high, 0), as_percent=name != "sa") for v, low, high in ends]

    if len(part) > MOST_GROUPS:
        part = part.sort_values("rows", ascending=False, kind="stable")
    columns = {
        "Group": part["group"],
        "Rows": part["rows"],
        "Both decline": part["declined_by_both"],
        "Main reason changed": shown("main_reason_changed"),
        "Set changed": shown("reasons_changed"),
        "Decision changed": shown("decision_changed"),
        "sa": shown("sa"),
        "Commonest change of main reason": part["group"].map(commonest),
    }
    return pd.DataFrame(columns)


def _examples(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows whose reasons changed most."""
    changed = rows[(rows["main_reason_changed"] | rows["reasons_changed"]).fillna(False)]
    order = changed.sort_values(
        ["main_reason_changed", "sa", "cosine"], ascending=[False, True, True]
    )
    worst = order.head(MOST_LINES)
    columns: dict[str, Any] = {"Id": worst["id"].astype("str")}
    for side in ("old", "new"):
        ranks = [name for name in worst if name.startswith(f"{side}_reason_")]
        columns[f"{capital(side)} score"] = worst[f"{side}_score"]
        columns[f"{capital(side)} reasons"] = [
            ", ".join(line.dropna()) for _, line in worst[ranks].iterrows()
        ]
    return pd.DataFrame(columns).dropna(axis="columns", how="all")


def _metrics(result: "Comparison") -> pd.DataFrame:
    lines = [
        (
            capital(NAMES.get(m) or metric_name(m, result.settings["k"] * (m in TOP_K_METRICS))),
            m,
            ranged(result.summary[m], as_percent=False),
        )
        for m in METRICS
    ]
    return pd.DataFrame(lines, columns=["Metric", "Name", "Mean (95% interval)"])


def _itself(result: "Comparison") -> pd.DataFrame:
    lines = [
        (
            capital(side),
            model["sa"].rows,
            ranged(model["sa"], as_percent=False),
            ranged(model["same_main_reason"]),
            ranged(model["same_reasons"]),
        )
        for side, model in result.self_agreement.items()
    ]
    return pd.DataFrame(lines, columns=["Model", "Rows", "sa", "Same main reason", "Same set"])
