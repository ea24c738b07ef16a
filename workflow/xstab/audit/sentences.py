"""The findings in words, for the terminal and the page."""

import math
import textwrap

from xstab.audit.findings import Findings
from xstab.metrics.words import capital, metric_name, with_interval


def findings(result: Findings) -> list[str]:
    counts, summary = result.counts, result.summary
    main, scored = summary["main_reason_changed"], summary["decision_changed"].rows > 0
    lines = []
    if main.rows:
        who = f"{main.rows:,} row{'s' * (main.rows != 1)}{' that both models decline' * scored}"
        lines.append(
            f"Of the {who}, {with_interval(main, '%')} get a different main reason, and "
            f"{with_interval(summary['reasons_changed'], '%', 'ends')} a different set of reasons."
        )
    for swap in result.replacements.head(1).itertuples():
        kind = "main reason" if swap.kind == "main" else "reason"
        lines.append(
            f"The commonest change of {kind} is from '{swap.old_reason}' to '{swap.new_reason}', "
            f"in {swap.rows:,} of them."
        )
    if scored:
        changed = with_interval(summary["decision_changed"], "%", "ends")
        lines.append(
            f"The decision changes for {changed} of all "
            f"{counts['rows']:,} rows: {counts['newly_declined']:,} newly declined and "
            f"{counts['newly_approved']:,} newly approved."
        )
    name = capital(metric_name("sa", result.settings["k"]))
    return [*lines, f"{name} (sa) is {with_interval(summary['sa'], '.3f', 'ends')}."]


def trust(result: Findings) -> str:
    """The explainer's agreement with itself."""
    if not result.self_agreement:
        return "The explainer's agreement with itself is unknown."
    if not result.settings["sampled"]:
        return "The explainer samples nothing, so it agrees with itself exactly."

    def both(name: str, form: str) -> str:
        values = {side: model[name].value for side, model in result.self_agreement.items()}
        shown = {
            side: "undefined" if math.isnan(v) else f"{v:{form}}" for side, v in values.items()
        }
        return f"{shown['old']} (old) and {shown['new']} (new)"

    return (
        f"Under fresh samples the explainer agrees with itself at sa {both('sa', '.3f')}, and "
        f"keeps the main reason for {both('same_main_reason', '.1%')}."
    )


def as_text(result: Findings) -> str:
    blocks = [
        [*findings(result), trust(result)],
        [f"{topic}: {text}" for topic, text in result.statements.items()],
        [f"Note: {note}" for note in result.notes],
        [f"Warning: {warning}" for warning in result.warnings],
        [str(check) for check in result.gates],
    ]
    wrap = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False).fill
    return "\n\n".join("\n".join(map(wrap, block)) for block in blocks if block)
