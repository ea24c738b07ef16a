"""The audit as one HTML page."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from xstab.audit.figures.approvals import ENDS
from xstab.audit.figures.table import FIGURES, figures_in
from xstab.audit.findings import Findings
from xstab.audit.text import findings, next_step, notes, trust, verdict
from xstab.config.about import facts, signers
from xstab.config.audit import SIDES
from xstab.metrics.intervals import UNDEFINED, Measure
from xstab.metrics.table import AGREEMENT
from xstab.metrics.words import capital, in_parts, metric_name, number, percent, with_interval
from xstab.report.audit.chart import bars, flow
from xstab.report.audit.lookup import by_interest, lookup
from xstab.report.shared.page import render

MOST_LINES, MOST_GROUPS = 15, 50
CHARTS = {"main": "How often each is the main reason", "any": "How often each is among the reasons"}
FLOWS = {"main": "Changes of the main reason", "set": "Changes in the set of reasons"}
SWAP_COLUMNS = {"group": "Group", "old_reason": "Old", "new_reason": "New"}
SWAP_COLUMNS |= {"rows": "Rows", "share": "Share"}


def page(result: Findings) -> str:
    return render("compare.html", **parts(result), next_step=next_step(result.gates))


def parts(result: Findings) -> dict[str, Any]:
    """What the template of an audit shows."""
    cited = result.reasons[["old_any", "new_any"]].any(axis=None)
    with_rows = result.settings.get("page_rows", True)  # which the first release lacked
    swaps = {str(kind): part for kind, part in result.replacements.groupby("kind")}
    return {
        "result": result,
        "verdict": verdict(result),
        "tiles": _tiles(result),
        "findings": findings(result),
        "twins": _twins(result),
        "outcomes": _outcomes(result),
        "rates": _rates(result),
        "group_tests": _group_tests(result),
        "lookup": lookup(result) if with_rows else None,
        "with_rows": with_rows,
        "notes": notes(result),
        "trust": trust(result),
        "charts": {title: bars(result, kind) for kind, title in CHARTS.items() if cited},
        "flows": {FLOWS[kind]: flow(part) for kind, part in swaps.items()},
        "swaps": {kind: _swaps(part) for kind, part in swaps.items()},
        "groups": {
            name: _groups(result, part)
            for name, part in result.groups.groupby("column", sort=False)
        },
        "approvals": _approvals(result),
        "facts": facts(result.settings),
        "signers": signers(result.settings),
        "group_swaps": _group_swaps(result),
        "examples": _examples(result.rows) if with_rows else (),
        "broken": _broken(result) if with_rows else (),
        "advice_holds": _advice_holds(result),
        "metrics": _metrics(result),
        "itself": _itself(result),
        "most_lines": MOST_LINES,
        "most_groups": MOST_GROUPS,
    }


def _tiles(result: Findings) -> list[tuple[str, str, str]]:
    """The few figures behind the verdict: a title, a value, and a line of small print."""
    tiles = []
    for figure in figures_in("tiles"):
        if (found := result.summary.get(figure.name, UNDEFINED)).rows:
            value, ends = in_parts(found, result.form(figure.name))
            rows = f"on {found.rows:,} {'plans' if figure.of_plans else 'rows'}"
            tiles.append((figure.title(), value, f"({ends}) {rows}" if ends else rows))
        elif figure.of_plans and result.decides:
            tiles.append((figure.title(), "not measured", "That takes actions, or issued plans"))
    floor = result.noise.get("main_reason_changed")
    if floor is None or np.isnan(floor.mean):
        tiles.insert(1, ("By chance alone", "unknown", "That takes twins of the old model"))
    else:
        spread = f"twins range from {percent(floor.low)} to {percent(floor.high)}"
        tiles.insert(1, ("By chance alone", percent(floor.mean), spread))
    return tiles


def _twins(result: Findings) -> pd.DataFrame:
    def shown(values: Iterable[float]) -> list[str]:
        forms = (FIGURES[name].form for name in result.noise)
        return ["" if np.isnan(v) else number(v, f) for v, f in zip(values, forms, strict=True)]

    lines = [
        (capital(name), f"{rows:,}", *shown(values))
        for name, rows, *values in result.twins.itertuples(index=False)
    ]
    if result.noise:
        lines.append(("Limit of chance", "", *shown(f.limit for f in result.noise.values())))
    heads = [capital(metric_name(name)) for name in result.twins.columns[2:]]
    return pd.DataFrame(lines, columns=["Against the old model", _with_reasons(result), *heads])


def _with_reasons(result: Findings) -> str:
    return "Both decline" if result.decides else "With reasons"


def _outcomes(result: Findings) -> pd.DataFrame:
    lines = [
        (capital(metric_name(name)), old, new, with_interval(Measure(*change), "+z.3f", "ends"))
        for name, old, new, *change in result.outcomes.itertuples(index=False)
    ]
    return pd.DataFrame(lines, columns=["Figure", "Old", "New", "Difference (95% interval)"])


def _rates(result: Findings) -> pd.DataFrame:
    lines = [
        (capital(name.replace("_", " ")), rate.rows, with_interval(rate, "%", "ends"))
        for name, rate in result.outcome_rates.items()
    ]
    return pd.DataFrame(lines, columns=["Rows", "With a label", "Adverse outcomes"])


def _group_tests(result: Findings) -> dict[str, pd.DataFrame]:
    heads = ["Figure", "Worst group", "p", "The groups differ"]
    lines: dict[str, list[tuple]] = {}
    for column, figure, worst, p, differs in result.group_tests.itertuples(index=False):
        line = (capital(metric_name(figure)), worst, f"{p:.2g}", "yes" if differs else "not shown")
        lines.setdefault(column, []).append(line)
    return {column: pd.DataFrame(own, columns=heads) for column, own in lines.items()}


def _swaps(part: pd.DataFrame) -> pd.DataFrame:
    shown = part.assign(share=part["share"].map(percent)).filter(list(SWAP_COLUMNS))
    return shown.rename(columns=SWAP_COLUMNS)


def _group_swaps(result: Findings) -> dict[str, pd.DataFrame]:
    """By group column, the commonest changes of main reason in each group."""
    swaps = result.group_replacements
    commonest = swaps[swaps["kind"] == "main"].groupby(["column", "group"]).head(3)
    return {str(column): _swaps(part) for column, part in commonest.groupby("column")}


def _groups(result: Findings, part: pd.DataFrame) -> pd.DataFrame:
    if len(part) > MOST_GROUPS:
        part = part.sort_values("rows", ascending=False, kind="stable")
    columns: dict[str, Any] = {"Group": part["group"], "Rows": part["rows"]}
    columns[_with_reasons(result)] = part.iloc[:, 3]
    for figure in figures_in("groups"):
        ends = part.reindex(columns=[figure.name + end for end in ("", "_ci_low", "_ci_high")])
        if ends.notna().any(axis=None):
            columns[figure.name if figure.metric.of_top_k else figure.title()] = [
                with_interval(Measure(value, low, high, 0), result.form(figure.name), "ends")
                for value, low, high in ends.to_numpy()
            ]
    return pd.DataFrame(columns)


def _approvals(result: Findings) -> dict[str, pd.DataFrame]:
    """By group column. Where there are too many to show, the least approved come first."""
    found, forms = {}, {"rate": "%", "ratio": result.form("approval_ratio")}
    for name, part in result.approvals.groupby("column") if len(result.approvals) else ():
        part = part.sort_values("new_rate", kind="stable") if len(part) > MOST_GROUPS else part
        columns = {"Group": part["group"], "Rows": part["rows"]}
        for side, (what, form) in product(SIDES, forms.items()):
            columns[f"{capital(side)} {what}"] = [
                with_interval(Measure(value, low, high, 0), form, "ends")
                for value, low, high in part[[f"{side}_{what}{end}" for end in ENDS]].to_numpy()
            ]
        found[str(name)] = pd.DataFrame(columns)
    return found


def _examples(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows whose reasons changed most."""
    worst = rows.iloc[by_interest(rows)[:MOST_LINES]]
    worst = worst[(worst["main_reason_changed"] | worst["reasons_changed"]).fillna(False)]
    columns: dict[str, Any] = {"Id": worst["id"].astype("str")}
    for side in SIDES:
        ranks = [name for name in worst if name.startswith(f"{side}_reason_")]
        columns[f"{capital(side)} score"] = worst[f"{side}_score"]
        columns[f"{capital(side)} reasons"] = [
            ", ".join(line.dropna()) for _, line in worst[ranks].iterrows()
        ]
    return pd.DataFrame(columns).dropna(axis="columns", how="all")


def _broken(result: Findings) -> pd.DataFrame:
    if (broken := result.broken_plans) is None:
        return pd.DataFrame()
    heads = {"id": "Id", "old_score": "Old score", "new_score": "New score", "changes": "The plan"}
    shown = broken.astype({"id": "str"}).rename(columns=heads)
    return shown if broken["changes"].any() else shown.drop(columns=heads["changes"])


def _advice_holds(result: Findings) -> str | None:
    if not (found := result.summary.get("advice_holds", UNDEFINED)).rows:
        return None
    return (
        f"A much easier test sets all the features behind a row's reasons to typical values. The "
        f"old model would then approve {found.rows:,} of its declined rows, and the new one "
        f"{with_interval(found, '%', 'ends')} of those (advice_holds)."
    )


def _metrics(result: Findings) -> pd.DataFrame:
    summary, k = result.summary, result.settings["k"]
    lines = [
        (m, with_interval(summary[m], result.form(m, ".3f"), "ends"), FIGURES[m].title(k))
        for m in AGREEMENT
    ]
    return pd.DataFrame(lines, columns=["Metric", "Mean (95% interval)", "Meaning"])


def _itself(result: Findings) -> pd.DataFrame:
    forms, lines = {"sa": ".3f", "same_main_reason": "%", "same_reasons": "%"}, []
    for side, model in result.self_agreement.items():
        shown = (with_interval(model[name], form, "ends") for name, form in forms.items())
        lines.append((capital(side), model["sa"].rows, *shown))
    return pd.DataFrame(lines, columns=["Model", "Rows", "sa", "Same main reason", "Same set"])
