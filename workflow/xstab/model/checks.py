"""The model is the judge: each short cut is set beside the model's own prediction."""

from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.data.outcome import Outcome
from xstab.data.rows import Rows
from xstab.errors import XstabError, about
from xstab.model.columns import Columns
from xstab.model.model import Model, OfRows, outcome_for
from xstab.model.scorer import FLOAT32, FLOAT64, Scorer, Untrusted, as_array
from xstab.model.trees import Trees
from xstab.seeds import stream

PROBE_ROWS, SPANNING_VALUES = 500, 1000
NO_OWNER = -1


def mixtures(rows: np.ndarray, others: np.ndarray, seed: int = 0) -> np.ndarray:
    """Rows to check on, which like an explainer's take each cell from `rows` or from `others`."""
    rng = stream(seed, "probe")
    first, second = (part[rng.integers(len(part), size=PROBE_ROWS)] for part in (rows, others))
    return np.where(rng.random(first.shape) < 0.5, first, second)


def spanning(rows: np.ndarray, levels: Mapping[int, Sized]) -> np.ndarray:
    """Each column spans that of `rows`, with its gaps, its rare values and all its `levels`."""
    columns = []
    for at, column in enumerate(np.sort(rows, axis=0).T):
        rare = (
            np.arange(len(levels[at]))
            if at in levels
            else thinned(np.unique(column[~np.isnan(column)]))
        )
        columns.append(np.concatenate([rare, thinned(column)]))
    count, rng = max(map(len, columns)), stream(0, "spanning")
    return np.column_stack([np.resize(rng.permutation(each), count) for each in columns])


def thinned(values: np.ndarray, most: int = SPANNING_VALUES) -> np.ndarray:
    """The first, the last, and others evenly between."""
    return values[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)]


def varied(row: np.ndarray, column: int, values: np.ndarray) -> np.ndarray:
    """(values, features) the row, with each of the values in one column."""
    rows = np.tile(row, (len(values), 1))
    rows[:, column] = values
    return rows


def far_and_near(known: np.ndarray) -> np.ndarray:
    """Numbers that fall into nearly any bin: between the known ones, and 2% apart far around."""
    sizes = np.geomspace(1e-4, 1e8, 1400)
    between = np.linspace(known.min(), known.max(), SPANNING_VALUES) if len(known) else known
    return np.concatenate([between, -sizes, [0], sizes])


def checked(model: Model, rows: Rows, *, number: bool = False) -> Model:
    """The model as these rows show it: its outcome, its precision, and what its margin is.

    `number` says that a model which does not declare its outcome is a regressor.
    """
    if probe := model.interface.probe:
        model = probe(model, rows, number)
    given, count = as_array(model.predict(rows)), np.shape(rows)[0]
    outcome = outcome_shown(model, given.shape, number=number)
    scores, margin = as_scores(given, count, outcome), model.margin
    rounding = FLOAT32 if given.dtype == np.float32 else FLOAT64
    single = getattr(rows, "dtype", None) == np.float32

    link: Any = model.link  # a network's is known from its layers
    if margin and not model.module:
        try:
            link = _link(as_array(margin(rows)), scores, outcome, rounding)
        except Exception:  # as where a subclass's `predict` lacks its library's options
            model, margin, link = replace(model, trees=None, native=None, terms=None), None, None
    if link == "identity":
        margin = link = None

    def validated(function: OfRows) -> OfRows:
        return lambda rows: as_scores(function(rows), np.shape(rows)[0], outcome)

    def uncalibrated(rows: Rows) -> Model | None:
        inner = model.uncalibrated(rows)
        return inner and checked(inner, rows)

    return replace(
        model,
        outcome=outcome,
        predict=validated(model.predict),
        margin=margin and validated(margin),
        link=link,
        precision=max(model.precision, FLOAT32 if single else rounding),
        terms=None if margin and outcome.is_number and link != "log" else model.terms,
        uncalibrated=uncalibrated,
    )


def outcome_shown(model: Model, shape: tuple[int, ...], *, number: bool) -> Outcome:
    """What a model predicts, given the shape of its answer for some rows."""
    outcome, outputs = model.outcome, shape[1] if len(shape) == 2 else 1
    if model.interface.undeclared and (number or outputs > 2):
        outcome = outcome_for(() if number else range(outputs))
    if outcome.is_number and outputs > 1:
        raise XstabError(
            f"It gives {outputs} numbers for each row, and a regressor must give "
            "one. Wrap it in a function that returns the one to explain."
        )
    return outcome


def as_scores(output: Any, count: int, outcome: Outcome | None = None) -> np.ndarray:
    """An answer in float64: one column, the second of two, or one for each of more classes."""
    scores = as_array(output)
    if outcome and outcome.is_multiclass:
        if scores.shape != (count, outcome.outputs):
            raise XstabError(
                f"The model returned the shape {scores.shape} for {outcome.outputs} classes."
            )
    elif scores.shape in ((count, 1), (count, 2)):
        scores = scores[:, -1]
    elif scores.shape != (count,):
        raise XstabError(
            f"The model returned the shape {scores.shape} for {count} rows, where one score "
            "for each row was expected."
        )
    if scores.dtype.kind not in "biuf":
        raise XstabError(
            f"The model returned values such as '{scores.flat[0]}', where numbers were expected. "
            "Return the probability of the positive class."
        )
    if bad := np.count_nonzero(~np.isfinite(scores).reshape(count, -1).all(axis=1)):
        raise XstabError(
            f"The model returned NaN or infinite scores for {bad:,} of {count:,} rows. "
            "Check how it handles missing and unusual values."
        )
    return scores.astype(np.float64)


def _link(margin: np.ndarray, scores: np.ndarray, outcome: Outcome, rounding: float) -> str | None:
    """What takes the scores to their margins, if it is one that xstab knows."""
    if margin.size != scores.size or margin.dtype.kind != "f":
        return None
    margin = margin.reshape(scores.shape).astype(np.float64)
    implied = outcome.predictions(margin)
    if outcome.is_number and np.allclose(implied, scores, rtol=1e-5, atol=0):
        return "identity"
    # Within 1e-4 in log-odds, but for rounding, which is all that is left of 1 - p near 1.
    slack = 1e-4 * implied * (1 - implied) + 4 * rounding
    if not outcome.is_number and (np.abs(scores - implied) <= slack).all():
        return "logit"
    with np.errstate(over="ignore"):
        return "log" if np.allclose(np.exp(margin), scores, rtol=1e-4, atol=0) else None


def repeatable_scores(model: Model, rows: np.ndarray) -> np.ndarray:
    """The model's scores, if a row gets the same one among other rows."""
    scorer, some = model.scorer(), np.arange(min(len(rows), 50))[::-2]
    scores = scorer(rows)
    if np.abs(scorer(rows[some]) - scores[some]).max() > 1e-4 * np.abs(scores).max():
        with about(model.name):
            raise XstabError(
                "It gives one row different scores from call to call. Turn off dropout and batch "
                "statistics; for torch, call eval() before you export it."
            )
    return scores


def checked_trees(model: Model, scorer: Scorer, table: np.ndarray, probe: np.ndarray) -> Trees:
    """The trees of one of the model's scorers, with their owners, if they give its score.

    `table` has all the rows that will be explained or compared with.
    """
    if scorer.trees is None:
        raise Untrusted("its score is not a sum of leaves")
    try:
        trees = scorer.trees()
    except (LookupError, AttributeError) as error:
        raise Untrusted("this version of its library stores trees in another way") from error
    if trees.owners is None:
        owners = trace_owners(trees.inputs, np.vstack([table, probe]), model.columns.positions)
        trees = replace(trees, owners=owners, count=len(owners))
    constant_beside(trees, scorer, probe)
    return trees


def constant_beside(trees: Trees, scorer: Scorer, rows: np.ndarray) -> float:
    """What the sum of the leaves lacks of the raw score, which must be the same for every row."""
    from xstab.model.walking import leaf_sums

    scores, sums = scorer.raw(rows), leaf_sums(trees.nodes, trees.inputs(rows))
    size = max(np.abs(scores).max(), np.abs(sums).max())
    if (error := np.ptp(scores - sums)) > max(100 * scorer.precision, 1e-9) * size:
        raise Untrusted(f"the sum of its leaves misses its score by up to {error:.2g}")
    return float(np.mean(scores - sums))


def trace_owners(
    inputs: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """(inputs,) the one feature that each of the trees' inputs is made from.

    Half the features are passed on to another row, and each input must go with them or stay. With
    the halves chosen by the bits of the features' positions, a few passes spell out every owner.
    One cycle through all the rows moves every input that is not constant, even a rare level's.
    The rows should include mixtures, on which an input of two features may move for the first time.
    """
    cycle = stream(0, "owners").permutation(len(rows))
    source = np.roll(cycle, 1)[np.argsort(cycle)]
    before = inputs(rows)
    places = np.zeros(len(before), dtype=int)
    for bit in range((len(features) - 1).bit_length()):
        half = features[np.arange(len(features)) >> bit & 1 > 0]
        changed = rows.copy()
        changed[:, half] = rows[np.ix_(source, half)]
        after = inputs(changed)
        stayed = _same(after, before)
        if not (stayed | _same(after, before[:, source])).all():
            raise Untrusted("its Pipeline combines columns before the trees")
        places += ~stayed << bit
    if (places >= len(features)).any():
        raise Untrusted("the inputs of its trees could not be traced to columns")
    return features[places]


def every_owner(
    inputs: OfRows, rows: np.ndarray, columns: Columns, used: Callable[[], np.ndarray]
) -> np.ndarray:
    """As `trace_owners`, but also right for an input that is the same in all the rows.

    Such an input has no Shapley value against those rows, but it has a path-dependent one if it is
    `used`. So each feature is tried with values that the rows lack. An input that is not seen to
    move gets `NO_OWNER`.
    """
    owners, before = trace_owners(inputs, rows, columns.positions), inputs(rows)
    owners[still := _same(before, before[:, :1])] = NO_OWNER
    if not still.any():
        return owners
    levels = {at: columns.level_numbers(at, gaps=True) for at in columns.positions.tolist()}
    tries = [(at, own) for at, own in levels.items() if own is not None]
    numbers, sought = far_and_near(np.zeros(0)), used()
    for values in (np.array([np.nan]), numbers[numbers > 0], numbers[numbers <= 0]):
        tries += [(at, values) for at, own in levels.items() if own is None]
    for feature, values in tries:
        if (sought & (owners == NO_OWNER)).any():
            with suppress(XstabError), np.errstate(all="ignore"):  # a step refuses them
                after = inputs(varied(rows[0], feature, values))
                owners[(owners == NO_OWNER) & ~_same(after, before[:, :1])] = feature
    return owners


def _same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return ((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1)
