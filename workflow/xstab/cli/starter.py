"""The text of the config that `xstab init` writes."""

import json
import re
from typing import Any

from xstab.cli.starter_models import Recipe
from xstab.data.outcome import Outcome
from xstab.metrics.words import metric_name
from xstab.shifts.suggest import Suggestion, chosen

MOST_ALTERNATIVES = 3
CONTROLS = {
    "rolling": "[init] # the noise of another seed. Add resample for a verdict on the shift",
    "natural": "[resample, order] # the same update with no shift: how much is noise?",
    "synthetic": "[rounding, order] # the same update with no shift: how much is noise?",
}

TEMPLATE = """\
# Written by `xstab init`. Check it, then start it with `xstab run`.
seed: 0
trials: 5 # base models; a verdict needs at least 5
draws: 5 # random versions of a synthetic shift; fewer give very wide intervals

datasets:
  {name}:
{dataset}

studies:
  {name}:
    dataset: {name}
    shifts:
{shifts}
    models: # gains are measured from the first, so make it the one that you train today
{models}
    updates:
{updates}
      # stabilise: {{ strength: 3 }} # refits to keep each row's `reasons`
    explainers:
{explainers}
    # reasons: {reasons} # measure reason codes, and rank by them
    top_k: [{k}]
    controls: {controls}
    recommend: {{ tolerance: 0.01 }} # the {quality} that you would give up for stability
"""


def starter(
    name: str,
    dataset: dict[str, Any],
    remarks: dict[str, str],
    shifts: list[Suggestion],
    recipe: Recipe,
    *,
    features: int,
    outcome: Outcome,
) -> str:
    """`remarks` are comments on keys of `dataset`. Shifts that are not chosen are comments."""
    active = chosen(shifts)
    lines = [_shift(s, _name(s)) for s in active]
    lines.append("# " * bool(active) + "gaussian: { sigma: 0.1 } # noise, in standard deviations")
    others = [s for s in shifts if s not in active][:MOST_ALTERNATIVES]
    lines += ["# " + _shift(s, f"by_{_slug(s.settings['column'])}") for s in others]

    axes = {"shifts": lines, **vars(recipe)}
    rolling = any(shift.settings["kind"] == "rolling" for shift in active)
    keys = [
        f"{key}: {flow(value)}" + (f" # {remarks[key]}" if key in remarks else "")
        for key, value in dataset.items()
    ]
    adverse = list(outcome.classes[-1:]) or "positive"
    reasons = (
        {"adverse": "high"} if outcome.is_number else {"adverse": adverse, "decline_rate": 0.3}
    )
    return TEMPLATE.format(
        reasons=flow(reasons),
        quality=metric_name(outcome.quality),
        name=flow(_slug(name)),
        dataset="\n".join(f"    {line}" for line in keys),
        **{axis: "\n".join(f"      {line}" for line in each) for axis, each in axes.items()},
        k=max(1, min(3, features - 1)),
        controls=CONTROLS["rolling" if rolling else "natural" if active else "synthetic"],
    )


def flow(value: Any) -> str:
    """YAML on one line. Text is quoted, unless YAML cannot take it for anything else."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    special = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
    if (
        isinstance(value, str)
        and re.fullmatch(r"[A-Za-z][\w.-]*", value)
        and value.lower() not in special
    ):
        return value
    return "".join(
        c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False)
    )


def _name(shift: Suggestion) -> str:
    """Periods such as 2021Q3 are text, so a `group` shift divides them."""
    kind: str = shift.settings["kind"]
    return "periods" if shift.in_time and kind == "group" else kind


def _shift(shift: Suggestion, name: str) -> str:
    settings = {
        key: value for key, value in shift.settings.items() if (key, value) != ("kind", name)
    }
    sizes = f" # {shift.old:,} old rows, {shift.new:,} new" if shift.old else ""
    return f"{name}: {flow(settings)}{sizes}"


def _slug(text: str) -> str:
    slug = re.sub(r"[\W_]+", "_", text.casefold()).strip("_")[:40].strip("_") or "table"
    return "logs_table" if slug == "logs" else slug  # results/logs is taken
