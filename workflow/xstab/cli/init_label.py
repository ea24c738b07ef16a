"""What `xstab init` makes of the label: its task, its rule, and the columns that give it away."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.dataset import column_type
from xstab.data.labels import is_yes_or_no
from xstab.data.outcome import MOST_CLASSES, Outcome
from xstab.errors import XstabError, listing
from xstab.metrics.performance import auc
from xstab.seeds import stream

MOST_GRADES = 10  # a label of whole numbers with more values is a quantity
LISTED_CLASSES = 10
LEAK_AUC = 0.95
LEAK_ROWS = 50_000  # enough to judge a column by
OTHER_TASKS = "Choose another with --task, or cut the label in two with --positive or --above."


def label_rule(column: pd.Series, args: argparse.Namespace) -> tuple[dict, dict[str, str]]:
    """The label's settings, and a remark on whatever was our choice."""
    rule: dict[str, Any] = {"column": args.label}
    if (args.above is not None or args.positive) and args.task not in (None, "binary"):
        raise XstabError("--positive and --above cut the label in two, so leave out --task.")
    if args.above is not None:
        return rule | {"above": args.above}, {}
    if args.positive:
        alone = len(args.positive) == 1 and column.nunique() <= 2
        return rule | {"positive": args.positive[0] if alone else args.positive}, {}
    counts = column.value_counts().sort_index().sort_values(kind="stable")
    if (task := args.task or _task_of(column)) != "binary":
        return rule | {"task": task}, {}
    if len(counts) > 2:
        raise XstabError(
            f"the label '{args.label}' has more than two classes: {len(counts):,}, such as "
            f"{listing(counts.index[::-1])}. Name the positive ones with --positive, or cut a "
            "number with --above."
        )
    if len(counts) < 2 or is_yes_or_no(counts.index):
        return rule, {}
    remark = "the rarer class; change it if you like"
    return rule | {"positive": counts.index.tolist()[0]}, {"label": remark}


def _task_of(column: pd.Series) -> str:
    count = column.nunique()
    if count <= 2:
        return "binary"
    if pd.api.types.is_numeric_dtype(column):
        return "multiclass" if count <= MOST_GRADES and (column % 1 == 0).all() else "regression"
    if count > MOST_CLASSES or 2 * count > len(column):
        text = column[pd.to_numeric(column, errors="coerce").isna()].unique()
        raise XstabError(
            f"the label '{column.name}' has {count:,} different values, which is too many for "
            f"classes, and it is no number, since it holds {listing(text, most=3)}."
        )
    return "multiclass"


def described(labels: np.ndarray, outcome: Outcome) -> str:
    if outcome.is_number:
        span = f"from {labels.min():g} to {labels.max():g}"
        return f"a number {span}, with a mean of {labels.mean():.4g}"
    if not outcome.is_multiclass:
        return f"{labels.sum():,} positive ({labels.mean():.1%}), {(~labels).sum():,} negative"
    counts = pd.Series(np.bincount(labels), outcome.classes).nlargest(LISTED_CLASSES)
    listed = ", ".join(f"{count:,} '{name}'" for name, count in counts.items())
    more = " and so on" if len(counts) < outcome.outputs else ""
    return f"{outcome.outputs} classes, with {listed}{more}"


def rare_classes(labels: np.ndarray, outcome: Outcome, fewest: int) -> list[Any]:
    if not outcome.is_multiclass:
        return []
    counts = np.bincount(labels)
    return [name for name, count in zip(outcome.classes, counts, strict=True) if count < fewest]


def leaks_of(features: pd.DataFrame, labels: np.ndarray, outcome: Outcome) -> list[str]:
    """The columns that each give the label away."""
    halves = _halves(labels, outcome)
    return [name for name in features if all(_predicts(features[name], half) for half in halves)]


def _halves(labels: np.ndarray, outcome: Outcome) -> list[np.ndarray]:
    """Yes-or-no versions of the label. A leak must predict them all."""
    if outcome.is_number:
        cuts = [labels > cut for cut in np.quantile(labels, [0.25, 0.5, 0.75], method="lower")]
        return [cut for cut in cuts if cut.any()] or [labels == labels.max()]
    if outcome.is_multiclass:
        return [labels == at for at in np.argsort(-np.bincount(labels))[:3]]
    return [labels]


def _predicts(values: pd.Series, labels: np.ndarray) -> bool:
    """True if this column alone, its gaps included, ranks the rows almost perfectly."""
    rows = stream(0, "leak").permutation(len(values))[:LEAK_ROWS]
    values, labels = values.iloc[rows], labels[rows]
    scores = []
    if column_type(values) != "category":
        scores.append(values.rank(na_option="bottom").to_numpy())
        values = pd.qcut(values.rank(), 30, labels=False, duplicates="drop")
    # Each half is scored by the other's share of positives, or any identifier would look perfect.
    codes, first = pd.factorize(values, use_na_sentinel=False)[0], np.arange(len(rows)) % 2 == 0
    by_level = np.empty(len(rows))
    for half in (first, ~first):
        positives = np.bincount(codes[half], labels[half], codes.max() + 1) + labels.mean()
        counts = np.bincount(codes[half], minlength=codes.max() + 1) + 1
        by_level[~half] = (positives / counts)[codes[~half]]
    aucs = (auc(score, labels).mean() for score in [*scores, by_level])
    return any(max(each, 1 - each) >= LEAK_AUC for each in aucs)
