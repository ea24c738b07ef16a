"""A surrogate study's results in plain words."""

import math

from xstab.report.surrogates.results import MATCH, Shifted, SurrogateResults

VERDICTS = {1: "helps", -1: "hurts", 0: "has no clear effect on"}


def findings(study: SurrogateResults) -> list[str]:
    """A paragraph for each shift at its largest size, and one on the known black boxes."""
    paragraphs = [_after(study, shift) for shift in study.largest_shifts]
    closest = (_closest(study, metric) for metric in ("coefficient_mismatch", "rule_match"))
    return [*paragraphs, *filter(None, [" ".join(filter(None, closest))])]


def _after(study: SurrogateResults, shift: Shifted) -> str:
    after = {m: study.over_models(m, shift, "shifted_fidelity").mean for m in study.methods}
    best = max(after.values())
    text = f"After the shift {shift}, fidelity is highest for {_equal(after, best)}, at {best:.3f}."
    gains = {method: study.over_models(method, shift, "shifted_gain") for method in study.plain}
    clauses = []
    for sign, verb in VERDICTS.items():
        if named := [f"{m} ({gain.mean:+z.3f})" for m, gain in gains.items() if gain.sign == sign]:
            clauses.append(f"{verb} {_and(named)}")
    return f"{text} Robustness {', and '.join(clauses)}." if clauses else text


def _closest(study: SurrogateResults, metric: str) -> str:
    rows, parts = study.summary[study.summary["metric"] == metric], []
    for model, own in rows.groupby("model", sort=False):
        means = dict(zip(own["method"], own["mean"], strict=True))
        best = (max if metric == "rule_match" else min)(means.values())
        nothing = metric == "rule_match" and best == 0
        parts.append(f"for {model}, {'none' if nothing else _equal(means, best)} ({best:.3f})")
    return f"Best {MATCH[metric].lower()}: {'; '.join(parts)}." if parts else ""


def _equal(values: dict[str, float], best: float) -> str:
    return _and([name for name, value in values.items() if math.isclose(value, best)])


def _and(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
