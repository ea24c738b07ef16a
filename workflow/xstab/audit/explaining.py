"""Explain every row under both models, and some of them twice."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from xstab.audit.background import sample_background
from xstab.audit.evidence import Recheck
from xstab.audit.methods import Engine, Method, distrust, methods
from xstab.audit.options import AuditOptions
from xstab.audit.pairing import Pairing
from xstab.model.scorer import Untrusted
from xstab.seeds import stream

RECHECKED = 300  # rows
QUIET_SECONDS = 3
T = TypeVar("T")


@dataclass(frozen=True)
class Explained:
    method: Method
    background: int
    values: list[np.ndarray]
    recheck: Recheck
    sampled: bool
    notes: list[str]
    exact: bool  # False if the values are estimates, for any reason


def explain_both(
    pair: Pairing, group: np.ndarray, declined: np.ndarray, options: AuditOptions
) -> Explained:
    """By the first method that passes its checks on both models. `group` is the reference group."""
    notes: list[str] = []
    # Every draw below is by position, so the rows are put in an order that is their own.
    ordered = np.lexsort(pair.rows.T)
    pair, declined = replace(pair, rows=pair.rows[ordered]), declined[ordered]
    group = group[np.lexsort(group.T)]
    # Reasons are given to declined rows, so those are the ones to check first.
    order = stream(options.seed, "recheck").permutation(len(declined))
    again = np.sort(order[np.argsort(~declined[order], kind="stable")][:RECHECKED])
    for method in methods(pair, group, options, notes):
        try:
            found = _explain(method, pair, group, again, options, [*notes, *method.notes])
        except Untrusted as error:
            if method.explainer == "tree_shap":
                notes.append(distrust(error))
        else:
            values = [each[np.argsort(ordered)] for each in found.values]
            recheck = Recheck(ordered[again], found.recheck.values)
            return replace(found, values=values, recheck=recheck)
    raise AssertionError("the last method makes no checks")


def by_first_method(
    pair: Pairing, group: np.ndarray, options: AuditOptions, work: Callable[[Method, np.ndarray], T]
) -> T:
    """`work(method, background)` for the first method that passes, with an audit's background."""
    group = group[np.lexsort(group.T)]
    for method in methods(pair, group, options, []):
        size = _background_size(method, group, options)
        with suppress(Untrusted):
            return work(
                method, sample_background(group, size, stream(options.seed, "background", 0))
            )
    raise AssertionError("the last method makes no checks")


def _background_size(method: Method, group: np.ndarray, options: AuditOptions) -> int:
    return min(len(group), options.background or min(e.background for e in method.engines))


def _explain(
    method: Method,
    pair: Pairing,
    group: np.ndarray,
    again: np.ndarray,
    options: AuditOptions,
    notes: list[str],
) -> Explained:
    size = _background_size(method, group, options)
    sampled = size < len(group) or method.samples is not None
    passes = [pair.rows, pair.rows[again]] if sampled else [pair.rows]
    results: list[list[np.ndarray]] = []
    total = len(pair.models) * len(pair.rows) + 2 * len(again) * sampled
    with progress_bar(method.explainer, total, options.progress) as bar:
        for draw, rows in enumerate(passes):
            background = sample_background(group, size, stream(options.seed, "background", draw))
            results.append([])
            models = pair.models[: 2 if draw else None]  # twins are not explained twice
            for model, engine in zip(models, method.engines, strict=False):
                try:
                    results[-1].append(_in_chunks(engine, rows, background, draw, bar))
                except Untrusted as error:
                    raise Untrusted(f"the {model.name}: {error}") from error
    fresh = results[1] if sampled else [values[again] for values in results[0][:2]]
    exact = size == len(group) and all(engine.exact for engine in method.engines)
    return Explained(method, size, results[0], Recheck(again, fresh), sampled, notes, exact)


def progress_bar(name: str, total: int, shown: bool) -> tqdm:
    """A bar that stays away from work of a few seconds."""
    return tqdm(
        desc=name,
        total=total,
        disable=not shown,
        delay=QUIET_SECONDS,
        mininterval=1,
        bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left",
    )


def _in_chunks(
    engine: Engine, rows: np.ndarray, background: np.ndarray, draw: int, bar: tqdm
) -> np.ndarray:
    def one(chunk: np.ndarray) -> np.ndarray:
        end = bar.n + len(chunk)
        values = engine.run(chunk, background, draw, lambda s: bar.update(0.999 * s * len(chunk)))
        bar.update(end - bar.n)
        return values

    return np.concatenate(
        [one(rows[start : start + engine.chunk]) for start in range(0, len(rows), engine.chunk)]
    )
