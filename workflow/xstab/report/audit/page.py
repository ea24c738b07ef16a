"""The audit as one HTML page."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from xstab.audit.findings import Findings
from xstab.audit.options import SIDES
from xstab.audit.sentences import findings, trust
from xstab.metrics.intervals import Measure
from xstab.metrics.table import AGREEMENT
from xstab.metrics.words import capital, metric_name, percent, with_interval
from xstab.report.shared import theme
from xstab.report.shared.page import render

MOST_LINES, MOST_GROUPS, MOST_BARS = 15, 50, 12
CHARTS = {"main": "How often each is the main reason", "any": "How often each is among the reasons"}
SWAP_COLUMNS = {"group": "Group", "old_reason": "Old", "new_reason": "New"}
SWAP_COLUMNS |= {"rows": "Rows", "share": "Share"}


def page(result: Findings) -> str:
    cited = result.reasons[["old_any", "new_any"]].any(axis=None)
    return render(
        "compare.html",
        result=result,
        findings=findings(result),
        trust=trust(result),
        charts={t: _chart(result.reasons, kind, t) for kind, t in CHARTS.items() if cited},
        swaps={kind: _swaps(part) for kind, part in result.replacements.groupby("kind")},
        groups={name: _groups(part) for name, part in result.groups.groupby("column", sort=False)},
        group_swaps=_group_swaps(result),
        examples=_examples(result.rows),
        metrics=_metrics(result),
        itself=_itself(result),
        most_lines=MOST_LINES,
        most_groups=MOST_GROUPS,
    )


def _chart(reasons: pd.DataFrame, kind: str, title: str) -> bytes:
    """Narrow enough for a phone."""
    columns = [f"{side}_{kind}" for side in SIDES]
    cited = reasons.set_index("feature")[columns]
    cited = cited.loc[cited.max(axis=1).loc[lambda most: most > 0].nlargest(MOST_BARS).index]
    # The theme must not outlast the figure: the caller's notebook has its own.
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        theme.use_theme()
        figure, ((axis,),) = theme.grid(1, 1, title, (4.6, 0.4 + 0.3 * len(cited)))
        figure.set_figwidth(4.6)
        looks, places = theme.styles(["Old model", "New model"]), np.arange(len(cited))
        for offset, column, look in zip((-0.2, 0.2), columns, looks.values(), strict=True):
            axis.barh(places + offset, cited[column], 0.4, color=look["color"])
        axis.set_yticks(places, [_label(name) for name in cited.index])
        axis.set(xlabel="Share of the rows that both decline", ylim=(len(cited) - 0.4, -0.6))
        axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axis.grid(False, axis="y")
        theme.legend(figure, {n: look | {"marker": "s", "ls": ""} for n, look in looks.items()})
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=200)
    return buffer.getvalue()


def _label(name: str) -> str:
    """Long names often differ only at the end."""
    name = " ".join(name.split())
    return name if len(name) <= 28 else f"{name[:14]}…{name[-13:]}"


def _shown(name: str, measure: Measure) -> str:
    return with_interval(measure, ".3f" if name == "sa" else "%", "ends")


def _swaps(part: pd.DataFrame) -> pd.DataFrame:
    shown = part.assign(share=part["share"].map(percent)).filter(list(SWAP_COLUMNS))
    return shown.rename(columns=SWAP_COLUMNS)


def _group_swaps(result: Findings) -> dict[str, pd.DataFrame]:
    """By group column, the commonest changes of main reason in each group."""
    swaps = result.group_replacements
    commonest = swaps[swaps["kind"] == "main"].groupby(["column", "group"]).head(3)
    return {str(column): _swaps(part) for column, part in commonest.groupby("column")}


def _groups(part: pd.DataFrame) -> pd.DataFrame:
    def shown(name: str) -> list[str]:
        ends = part[[name, f"{name}_ci_low", f"{name}_ci_high"]].to_numpy()
        return [_shown(name, Measure(v, low, high, 0)) for v, low, high in ends]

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
    for side in SIDES:
        ranks = [name for name in worst if name.startswith(f"{side}_reason_")]
        columns[f"{capital(side)} score"] = worst[f"{side}_score"]
        columns[f"{capital(side)} reasons"] = [
            ", ".join(line.dropna()) for _, line in worst[ranks].iterrows()
        ]
    return pd.DataFrame(columns).dropna(axis="columns", how="all")


def _metrics(result: Findings) -> pd.DataFrame:
    lines = [
        (
            m,
            with_interval(result.summary[m], ".3f", "ends"),
            capital(metric_name(m, result.settings["k"])),
        )
        for m in AGREEMENT
    ]
    return pd.DataFrame(lines, columns=["Metric", "Mean (95% interval)", "Meaning"])


def _itself(result: Findings) -> pd.DataFrame:
    lines = [
        (
            capital(side),
            model["sa"].rows,
            *(_shown(name, model[name]) for name in ("sa", "same_main_reason", "same_reasons")),
        )
        for side, model in result.self_agreement.items()
    ]
    return pd.DataFrame(lines, columns=["Model", "Rows", "sa", "Same main reason", "Same set"])
