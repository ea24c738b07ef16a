"""Explain every row under both models alike, and some of them twice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from xstab.audit.evidence import Recheck
from xstab.audit.gathering.matchup import Matchup
from xstab.config.code import Function
from xstab.config.explainers import EXPLAINERS, SLOPES
from xstab.config.kinds import settings_for
from xstab.data.features import Features
from xstab.errors import XstabError
from xstab.explainers.backgrounds import sample_background
from xstab.explainers.ladder import Advance, Engine, Ladder, Method, sampling, walking
from xstab.explainers.native import NATIVE, by_libraries
from xstab.explainers.own import by_function
from xstab.explainers.points import POINTS, by_points
from xstab.model.checks import mixtures
from xstab.model.model import Model
from xstab.model.scorer import Scorer
from xstab.model.trees import Trees, splits_by_depth
from xstab.seeds import stream

RECHECKED = 300  # rows
QUIET_SECONDS = 3
WHOLE_GROUP, DEEP_TREES, SAMPLED = 10_000, 100, 32  # default background rows
LEAF_PAIRS = 1e9  # of patterns over all leaves, above which trees are deep
T = TypeVar("T")


@dataclass(frozen=True)
class Attributions:
    """Each model's values, by reason and positive towards the adverse outcome."""

    method: Method
    background: int  # rows
    values: list[np.ndarray]
    recheck: Recheck
    sampled: bool
    exact: bool  # False if the values are estimates, for any reason


def explain_all(matchup: Matchup) -> Attributions:
    """By the best method that passes its checks on every model."""
    # Every draw below is by position, so the rows are put in an order that is their own.
    ordered, options, group = np.lexsort(matchup.rows.T), matchup.options, matchup.group.rows
    rows, declined = matchup.rows[ordered], (matchup.declined[0] & matchup.declined[1])[ordered]
    # Reasons are given to declined rows, so those are the ones to check first.
    order = stream(options.seed, "recheck").permutation(len(declined))
    again = np.sort(order[np.argsort(~declined[order], kind="stable")][:RECHECKED])

    def work(method: Method, background: Callable[[int], np.ndarray]) -> Attributions:
        first = background(0)
        sampled = len(first) < len(group) or method.samples is not None
        twice = sampled or method.is_a_users  # which may sample without saying so
        total = len(method.engines) * len(rows) + (2 * len(again) if twice else 0)
        with progress_bar(method.explainer, total, options.progress) as bar:
            values = [_in_chunks(engine, rows, first, 0, bar) for engine in method.engines]
            fresh = [each[again] for each in values[:2]]  # twins are not explained twice
            if twice:
                second, before = background(1), fresh
                fresh = [_in_chunks(e, rows[again], second, 1, bar) for e in method.engines[:2]]
                sampled = sampled or not np.allclose(fresh, before, 1e-5, equal_nan=True)
        exact = method.exact and (len(first) == len(group) if method.samples else not sampled)
        values = by_reason(matchup, [each[np.argsort(ordered)] for each in values])
        recheck = Recheck(ordered[again], by_reason(matchup, fresh))
        return Attributions(method, len(first), values, recheck, sampled, exact)

    return by_best_method(replace(matchup, rows=rows), work)


def explain_declined(matchup: Matchup) -> np.ndarray:
    """(rows, reasons) the old model's values alone, and NaN for a row that it approves."""
    declined = np.flatnonzero(matchup.declined[0])
    values = np.full((len(matchup.rows), len(matchup.codes.names)), np.nan)

    def work(method: Method, background: Callable[[int], np.ndarray]) -> np.ndarray:
        return by_reason(matchup, [method.engines[0](matchup.rows[declined], background(0))])[0]

    if len(declined):
        values[declined] = by_best_method(matchup, work)
    return values


def by_best_method(matchup: Matchup, work: Callable[[Method, Callable[[int], np.ndarray]], T]) -> T:
    """`work` gets a method, and a function from the number of a draw to its background."""
    options, rows = matchup.options, matchup.rows
    group = matchup.group.rows[np.lexsort(matchup.group.rows.T)]

    def with_background(method: Method) -> T:
        size = options.background or min(_background(method, e) for e in method.engines)
        if method.obstacle and method.samples:  # here `background` has gone into the budget
            size = max(size, WHOLE_GROUP)
        size = size if method.needs_background else len(group)
        return work(
            method,
            lambda draw: sample_background(group, size, stream(options.seed, "background", draw)),
        )

    if method := _of_production(matchup, group):
        return with_background(method)
    is_free = options.explainer in ("auto", "tree_shap")  # to choose its estimator
    name = "kernel_shap" if is_free else options.explainer
    samples = options.samples or max(256, 10 * rows.shape[1])
    count = samples if name == "kernel_shap" else options.samples
    budget, coalitions = samples * (options.background or SAMPLED), 2 ** rows.shape[1] - 2
    can_list = coalitions * min(len(group), max(options.background or 0, WHOLE_GROUP)) <= budget
    if is_free and can_list:
        count = max(samples, coalitions)

    def sampled(model: Model, scorer: Scorer) -> Engine:
        """Both models get the same samples, since both play over all features."""
        settings = settings_for(EXPLAINERS, name, {"samples": count} if count else {})
        if settings.needs and not scorer.module:
            raise XstabError(
                f"{name} needs two torch modules and columns of numbers. Use kernel_shap."
            )
        tried = np.vstack([rows, mixtures(rows, group, options.seed)])
        used, features = _used_features(model, scorer, tried, options.seed), matchup.codec.features
        rng = partial(stream, options.seed, "explain")
        if is_free and not can_list:
            sign = matchup.policies[[each is model for each in matchup.models].index(True)].sign
            doubts = partial(_close_calls, matchup, sign)
            return walking(scorer, used, samples, budget, doubts, rng)
        engine = sampling(settings, scorer, used, features, rng, 100)

        def contributions(
            rows: np.ndarray, background: np.ndarray, draw: int, advance: Advance
        ) -> np.ndarray:
            return engine.run(rows, background, draw, advance) * _distances(
                rows, features(background)
            )

        return replace(engine, run=contributions) if name in SLOPES else engine

    return Ladder(
        models=matchup.models,
        rows=rows,
        reference=group,
        explainer=options.explainer,
        target=options.target,
        sampled=sampled,
        seed=options.seed,
    ).climb(with_background)


def _of_production(matchup: Matchup, group: np.ndarray) -> Method | None:
    """The methods that stand for someone's letters. No other can take the place of one."""
    options, models = matchup.options, matchup.models
    if isinstance(options.explainer, Function):
        return by_function(options.explainer, models, options.target, options.seed)
    if options.explainer == NATIVE:
        return by_libraries(models, matchup.rows, matchup.probe, options.target)
    if options.explainer == POINTS:
        signs = [policy.sign for policy in matchup.policies]
        return by_points(models, signs, matchup.rows, group, matchup.probe, options.target)
    return None


def by_reason(matchup: Matchup, each: list[np.ndarray]) -> list[np.ndarray]:
    """Each model's values by feature, summed by reason and turned so that adverse is positive."""
    signed = (policy.sign * values for policy, values in zip(matchup.policies, each, strict=False))
    return [matchup.codes.totals(values) + 0.0 for values in signed]


def _close_calls(
    matchup: Matchup, sign: int, values: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """(rows, features) those whose error may change a row's main reason or its set of reasons.

    Whether the row is declined plays no part, so that no threshold moves a value.
    """
    codes = matchup.codes
    most = min(matchup.options.max_reasons, len(codes.names))
    # A place that no adverse reason takes goes to a zero, which has no error.
    totals, noise = (np.pad(codes.totals(v), ((0, 0), (0, most))) for v in (values, variances))
    order = np.argsort(-sign * totals, axis=1, kind="stable")
    totals, noise = (np.take_along_axis(each, order, axis=1) for each in (totals, noise))
    close = np.zeros(totals.shape, dtype=bool)
    for cut in {1, most}:
        inside, outside = noise[:, :cut, None], noise[:, None, cut:]
        gaps = totals[:, :cut, None] - totals[:, None, cut:]
        near = gaps**2 < inside + outside  # within one standard error
        # Samples go to the noisier of two, or to both if they are about alike.
        close[:, :cut] |= (near & (3 * inside > outside)).any(axis=2)
        close[:, cut:] |= (near & (3 * outside > inside)).any(axis=1)
    return np.take_along_axis(close, order.argsort(axis=1), axis=1)[:, codes.of_feature]


def _background(method: Method, engine: Engine) -> int:
    if engine.name == "sampled":
        return SAMPLED if method.explainer == "kernel_shap" else WHOLE_GROUP
    slow = engine.name == "rescaled" or (engine.trees and _are_deep(engine.trees))
    return DEEP_TREES if slow else WHOLE_GROUP


def _are_deep(trees: Trees) -> bool:
    if len(trees.nodes.left) * 4.0 ** min(len(splits_by_depth(trees.nodes)), 20) <= LEAF_PAIRS:
        return False  # even if every path were the longest
    pairs, columns = 0.0, trees.nodes.column.tolist()
    for path in trees.paths():
        pairs += min(2 ** len({columns[node] for node in path[:-1]}), WHOLE_GROUP / 10) ** 2
        if pairs > LEAF_PAIRS:
            return True
    return False


def _distances(rows: np.ndarray, features: Features) -> np.ndarray:
    """(rows, features) what turns a slope into a contribution; exactly so for a linear model.

    For a number it is the distance from the reference mean in standard deviations, and for a
    category the share of the reference group that has another level.
    """
    result = np.nan_to_num((rows - features.reference) / features.scale)
    for column, shares in features.frequencies.items():
        result[:, column] = 1 - shares[rows[:, column].astype(int)]
    return result


def _used_features(model: Model, scorer: Scorer, rows: np.ndarray, seed: int) -> np.ndarray:
    """(features,) False where the model lacks a column, or no swap of its cells moves a score.

    A function or a Pipeline may be handed columns that it ignores. Sampling error would give
    them small values, and so make them reasons.
    """
    used = np.zeros(rows.shape[1], dtype=bool)
    scores, cycle = scorer.raw(rows), stream(seed, "swap").permutation(len(rows))
    for column in model.columns.positions:
        swapped = rows.copy()
        swapped[cycle, column] = rows[np.roll(cycle, 1), column]
        used[column] = (scorer.raw(swapped) != scores).any()
    return used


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
