"""The short form of a result, in GitHub's Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from xstab.audit.figures.table import FIGURES
from xstab.audit.findings import Findings
from xstab.audit.text import next_step
from xstab.config.about import facts
from xstab.metrics.intervals import UNDEFINED
from xstab.metrics.words import CODE, in_parts

SHOWN = ["main_reason_changed", "reasons_changed", "decision_changed", "plans_honoured"]
SHOWN += ["auc_gain", "deviance_gain", "r2_gain", "approval_ratio"]
MOST_LINES, MOST_LETTERS = 10, 600  # of the warnings, and of one line: a comment has a limit
# An underscore within a word is no emphasis, and a colon or a dot may begin a link.
MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def as_markdown(audit: Findings, title: str, verdict: str, *, cures: bool = True) -> str:
    figures = []
    for figure in (FIGURES[name] for name in SHOWN):
        if (found := audit.summary.get(figure.name, UNDEFINED)).rows:
            value, ends = in_parts(found, audit.form(figure.name))
            figures.append((figure.title(), value, ends or ""))
    return joined(
        f"### {title}",
        f"**{escaped(verdict)}**",
        listed(f"{topic}: {text}" for topic, text in facts(audit.settings).items()),
        table(("Figure", "Value", "95% interval"), figures),
        listed(map(str, audit.gates)),
        (cures and next_step(audit.gates)) or "",
        listed(f"Warning: {each}" for each in audit.warnings[:MOST_LINES]),
    )


def escaped(text: str) -> str:
    """On one line, and with nothing that would be taken for markup."""
    line = " ".join(text.split())
    line = line if len(line) <= MOST_LETTERS else line[:MOST_LETTERS] + "…"
    parts = enumerate(CODE.split(line))  # every second one is code
    return "".join(f"`{own}`" if at % 2 else MARKUP.sub(r"\\\g<0>", own) for at, own in parts)


def listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def table(heads: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    cells = [list(map(escaped, line)) for line in lines]
    rows = [list(map(escaped, heads)), ["---"] * len(heads), *cells] if cells else []
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
