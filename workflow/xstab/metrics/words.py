"""Metrics and intervals as a sentence or a table gives them."""

import math
import re
from typing import Literal

from xstab.metrics.intervals import Estimate, Measure
from xstab.metrics.table import metric

# A command, a flag or a setting in one of xstab's own messages. Users' names come in quotes.
CODE = re.compile(r"(?<![^\s(])`([a-z-][\w .:=-]*)`")
NO_GAIN = 1e-6  # a model can gain as much over its own copy in float32


def metric_name(name: str, k: int | None = None) -> str:
    """`top-3 sign agreement`. A metric of whole vectors has no k."""
    found = metric(name)
    return f"top-{k} {found.title}" if k and found.of_top_k else found.title


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(value: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < value < 0.0005 or 0.9995 <= value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}"


def with_interval(
    result: Estimate | Measure,
    form: str = ".2f",
    style: Literal["named", "ends", "half"] = "named",
) -> str:
    """`0.87 (95% interval 0.85 to 0.89)`, `0.87 (0.85 to 0.89)` or `0.87 ± 0.02`, by `style`.

    `form` is a format for the numbers, or "%" for `percent`.
    """
    value, ends = in_parts(result, form)
    if not ends:
        return value
    if style == "half":
        return f"{value} ± {number(result.ci_high - result.value, form.lstrip('+'))}"
    return f"{value} (95% interval {ends})" if style == "named" else f"{value} ({ends})"


def in_parts(result: Estimate | Measure, form: str) -> tuple[str, str | None]:
    """`0.87` and `0.85 to 0.89`, or None for an interval that is unknown."""
    if math.isnan(result.value):
        return "undefined", None
    ends = f"{number(result.ci_low, form)} to {number(result.ci_high, form)}"
    return number(result.value, form), None if math.isnan(result.ci_low) else ends


def number(value: float, form: str) -> str:
    """A form with a sign gets more digits where it would round a gain or a loss to nothing."""
    if form == "%":
        return percent(value)
    if form.startswith("+") and abs(value) >= NO_GAIN and float(format(value, form)) == 0:
        return f"{value:+.{-math.floor(math.log10(abs(value)))}f}"
    return format(value, form)
