"""How true a network's sampled reasons are for the scores asked, beside shap and shapiq."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from frontiers import problem, risk, show

from xstab.audit.figures.reasons import changes
from xstab.audit.gathering.explaining import by_best_method
from xstab.audit.gathering.reading import match_up
from xstab.config.audit import AuditOptions
from xstab.explainers.backgrounds import sample_background
from xstab.explainers.engines.shap import shap
from xstab.seeds import stream

REASONS, SCORES = 4, 8192
LISTED, PASSES = 12, 12  # the most features whose truth is exact, and the orders a row beyond that
Explain = Callable[[np.ndarray], np.ndarray]


def score(model: Any, rows: np.ndarray) -> np.ndarray:
    flat = torch.tensor(rows.reshape(-1, rows.shape[-1]), dtype=torch.float32)
    scores = torch.cat([model(part) for part in flat.split(4096)])
    return scores.numpy().astype(float).reshape(rows.shape[:-1])


def by_definition(model: Any, row: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Every coalition of the cells in which a row of the group differs."""
    values = np.zeros(len(row))
    for differs in np.unique(group != row, axis=0):
        others, count = group[((group != row) == differs).all(axis=1)], differs.sum()
        masks = np.zeros((2**count, len(row)), dtype=bool)
        masks[:, differs] = np.arange(2**count)[:, None] >> np.arange(count) & 1
        worth = sum(score(model, np.where(masks, row, other)) for other in others)
        weights = np.array([*(1 / count / comb(count - 1, size) for size in range(count)), 0])
        sizes = masks.sum(axis=1, keepdims=True)
        values += differs * (worth @ np.where(masks, weights[sizes - 1], -weights[sizes]))
    return values / len(group)


def by_many_orders(
    model: Any, row: np.ndarray, group: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    values, others = np.zeros(len(row)), group[:, None]
    for _ in range(PASSES):
        places = rng.random(group.shape).argsort(axis=1)
        masks = places[:, None] < np.arange(len(row) + 1)[:, None]
        there, back = (score(model, np.where(m, row, others)) for m in (masks, ~masks))
        values += np.take_along_axis(np.diff(there - back), places, axis=1).mean(axis=0) / 2
    return values / PASSES


def audits(model: Any, rows: pd.DataFrame, group: pd.DataFrame, seed: int) -> Iterator[Any]:
    """The audit's own engines, which take the columns in the order of their names."""
    order = np.argsort(rows.columns.to_numpy())
    for explainer in ("auto", "kernel_shap"):
        for samples in (64, 256, 1024):
            asked = {"adverse": 1, "explainer": explainer, "samples": samples, "seed": seed}
            matchup = match_up((model, model), rows, AuditOptions(reference=group, **asked))
            engine = by_best_method(matchup, lambda m, d: partial(m.engines[0], background=d(0)))
            name = f"xstab {explainer}, samples={samples}"
            yield name, lambda rows, engine=engine: engine(rows[:, order])[:, order.argsort()]


def peers(model: Any, group: np.ndarray, seed: int) -> Iterator[tuple[str, Explain]]:
    """Each splits the default's scores in two ways, and gets xstab's balanced background."""
    own = partial(score, model)
    np.random.seed(seed)  # noqa: NPY002
    whole = shap.SamplingExplainer(own, group)
    yield "shap Sampling", partial(whole.shap_values, nsamples=SCORES // 2, silent=True)
    for size in (32, 128):
        few, samples = sample_background(group, size, stream(seed, "background", 0)), SCORES // size
        kernel = shap.KernelExplainer(own, few).shap_values
        options = {"nsamples": samples, "l1_reg": False, "silent": True}
        yield f"shap Kernel, {size} rows", partial(kernel, **options)
        orders = shap.PermutationExplainer(own, shap.maskers.Independent(few, size), seed=seed)
        orders = partial(orders, max_evals=samples, silent=True)
        yield f"shap Permutation, {size} rows", lambda rows, orders=orders: orders(rows).values
        if find_spec("shapiq"):
            yield f"shapiq leverage, {size} rows", partial(leverage, own, few, samples, seed)


def leverage(own: Explain, few: np.ndarray, samples: int, seed: int, rows: np.ndarray) -> Any:
    """Leverage SHAP (Musco and Witter, 2025): pairs of coalitions, with every size as likely."""
    from shapiq import KernelSHAP

    def one(row: np.ndarray) -> np.ndarray:
        sizes = np.ones(len(row) + 1)
        method = KernelSHAP(len(row), pairing_trick=True, sampling_weights=sizes, random_state=seed)
        found = method(samples, lambda masks: own(np.where(masks[:, None], row, few)).mean(axis=1))
        return found.get_n_order_values(1)

    return np.array([one(row) for row in rows])


def lines(name: str, seed: int, count: int, cache: Path | None) -> Iterator[dict[str, Any]]:
    case, rng = problem(f"{name}:network", seed), stream(seed, "sampled")
    model, group = case["old"].requires_grad_(False), case["reference"]
    table = case["rows"][group.columns]
    table = table[risk(model, table) >= case["threshold"]].sample(count, random_state=rng)
    rows, others = table.to_numpy(), group.to_numpy()
    file = cache / f"{name}-{seed}-{count}.npy" if cache else None
    if file and file.exists():
        truth = np.load(file)
    else:
        true = by_definition if rows.shape[1] <= LISTED else partial(by_many_orders, rng=rng)
        truth = np.array([true(model, row, others) for row in rows])
        if file:
            np.save(file, truth)

    asked, declined = [], np.ones(count, dtype=bool)
    model[0].register_forward_hook(lambda _, given, __: asked.append(len(given[0])))
    for estimator, explain in (*audits(model, table, group, seed), *peers(model, others, seed)):
        costs = []  # the first call alone pays for what all rows share
        for some in (rows[:1], rows[:1], rows):
            asked.clear()
            values = explain(some)
            costs.append(sum(asked))
        wrong = changes((truth, declined), (values, declined), REASONS)
        errors = np.linalg.norm(values - truth, axis=1) / np.linalg.norm(truth, axis=1)
        yield {
            "table": name,
            "estimator": estimator,
            "scores a row": costs[2] / count,
            "scores once": max(costs[0] - costs[1], 0),
            "error": errors.mean(),
            "true set": 1 - wrong["reasons_changed"].mean(),
            "true main reason": 1 - wrong["main_reason_changed"].mean(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["heloc", "bike"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--rows", type=int, default=200, help="declined rows for each seed")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the true values")
    given = parser.parse_args()
    torch.set_num_threads(1)
    for name in given.tables:
        found = [
            line for seed in given.seeds for line in lines(name, seed, given.rows, given.cache)
        ]
        means = pd.DataFrame(found).groupby(["table", "estimator"], sort=False).mean()
        show(means.astype({"scores a row": int, "scores once": int}).reset_index())


if __name__ == "__main__":
    main()
