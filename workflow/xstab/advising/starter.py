"""A file of actions to begin with, in which every feature is frozen."""

import json
import re

import pandas as pd

from xstab.advice.words import shown
from xstab.config.actions import FROZEN
from xstab.data.codec import Codec
from xstab.errors import listing

FEW_VALUES = 6
OPENING = f"""\
# What can an applicant change? xstab does not guess, so every feature is {FROZEN}.
# For each that can change, replace `{FROZEN}` by settings such as these:
#
#   loan_amount: {{direction: down, min: 1000, step: 500}}
#   income: {{direction: up, by_at_most: 20%, effort: 3}}
#   term: {{to: [36]}}
#
# direction   up, down or either
# min, max    its limits; by default, the least and the greatest value in the table
# step        targets are multiples of this
# by_at_most  the largest change: an amount, or a share of the present value
# to          the levels or the values that it may take
# per         so much change costs an effort of 1; by default, effort is the shift in percentiles
# effort      multiplies its cost
"""


def starter(table: pd.DataFrame) -> str:
    """A line for each column, with what the table holds of it."""
    categories = Codec.fit(table).levels
    lines = [
        f"{_as_key(str(name))}: {FROZEN}  # {_holds(column.dropna(), at in categories)}\n"
        for at, (name, column) in enumerate(table.items())
    ]
    return f"{OPENING}\n{''.join(lines)}"


def _as_key(name: str) -> str:
    if re.fullmatch(r"\w([\w .-]*\w)?", name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


def _holds(column: pd.Series, is_category: bool) -> str:
    if not len(column):
        return "only gaps"
    if is_category:
        levels = listing(column.value_counts().index, most=FEW_VALUES)
        return "".join(letter if letter.isprintable() else " " for letter in levels)
    values = column.astype(float).drop_duplicates().sort_values()
    texts = [shown(float(f"{value:.7g}")).replace(",", "") for value in values.iloc[[0, -1]]]
    if len(values) > 2:
        return f"from {texts[0]} to {texts[1]}"
    return " or ".join(dict.fromkeys(texts))
