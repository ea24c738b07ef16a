"""xstab beside its peers, on one core and on data of HELOC's shape."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from xstab.data.features import Features
from xstab.explainers.engines import lime as by_lime
from xstab.explainers.engines import shap as by_shap
from xstab.explainers.lime import lime
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.fitting import mlp, network
from xstab.fitting.task import Task

ROWS, WIDTHS = 7897, [23, 50, 50, 50, 50, 50, 2]
SGD = {"epochs": 30, "learning_rate": 0.2, "batch_size": 128, "weight_decay": 0.001}
ROUNDS = 10  # of ten networks for xstab and one for the peer, in turn, so both meet the same load
FEATURES = Features.standardised([{"name": f"x{i}"} for i in range(WIDTHS[0])])
BACKGROUND = {"background": FEATURES.reference[None]}
EXPLAINERS = {
    "KernelSHAP": (
        "shap",
        partial(kernel_shap, **BACKGROUND),
        partial(by_shap.kernel_shap, **BACKGROUND),
    ),
    "LIME": ("lime", lime, by_lime.lime),
}


def data() -> tuple[np.ndarray, np.ndarray]:
    """Correlated features with noisy labels, about as hard to predict as HELOC's."""
    rng = np.random.default_rng(0)
    rows = 0.8 * rng.standard_normal((ROWS, WIDTHS[0])) + 0.6 * rng.standard_normal((ROWS, 1))
    log_odds = rows[:, :8] @ rng.normal(0, 0.5, 8) + 0.5 * rows[:, 0] * rows[:, 1]
    return rows.astype(np.float32), (log_odds + rng.logistic(size=ROWS) > 0).astype(np.int8)


def seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def stacked(rows: np.ndarray, labels: np.ndarray, beta: float | None, trials: int) -> list:
    task = Task(
        rows=lambda _: (rows, labels), features=FEATURES, trials=trials, draws=range(1), seed=0
    )
    return list(mlp.fit(task, depth=5, width=50, beta=beta, members=1, **SGD))


def plain_loop(
    rows: np.ndarray, labels: np.ndarray, beta: float | None, device: str = "cpu"
) -> None:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(WIDTHS):
        layers += [nn.Linear(inputs, outputs), nn.ReLU() if beta is None else nn.Softplus(beta)]
    model = nn.Sequential(*layers[:-1]).to(device)
    optimiser = torch.optim.SGD(
        model.parameters(), SGD["learning_rate"], weight_decay=SGD["weight_decay"]
    )
    dataset = TensorDataset(torch.tensor(rows), torch.tensor(labels).long())
    loader = DataLoader(dataset, SGD["batch_size"], shuffle=True)
    for _ in range(SGD["epochs"]):
        for batch, wanted in loader:
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(batch.to(device)), wanted.to(device)).backward()
            optimiser.step()


def training(rounds: int = ROUNDS) -> list[dict]:
    """100 networks. The peer trains one at a time, so its time is ten times that of ten."""
    rows, labels = data()
    square = torch.randn(1024, 1024)
    peak = 2 * 1024**3 / min(seconds(lambda: square @ square) for _ in range(20))
    products = [a * b for a, b in pairwise(WIDTHS)]
    # Forward, weight gradient and error, except that no error is passed back to the inputs.
    flops = 2 * ROWS * SGD["epochs"] * (3 * sum(products) - products[0])
    results = []
    for name, beta in (("ReLU", None), ("softplus", 5.0)):
        ours = peer = 0.0
        for _ in range(rounds):
            ours += seconds(partial(stacked, rows, labels, beta, 10)) * 10 / rounds
            peer += seconds(partial(plain_loop, rows, labels, beta)) * 100 / rounds
        share = f"{100 * flops / ours / peak:.0%} of the core's {peak / 1e9:.0f} GFLOP/s"
        work = f"Training 100 networks, {name}"
        results.append(
            {
                "work": work,
                "seconds": ours,
                "peer": "PyTorch loop",
                "peer_seconds": peer,
                "note": share,
            }
        )
    return results


def explaining() -> list[dict]:
    """100 rows at 1,000 samples, and the error on 5 rows against a fit to a million samples."""
    rows, labels = data()
    ((_, arrays),) = stacked(rows, labels, None, 1)
    scorer = network.load(arrays, FEATURES, model={}).scorer("probability")

    def run(explainer: Callable, count: int, samples: int, seed: int) -> np.ndarray:
        return explainer(
            scorer, rows[:count], FEATURES, samples=samples, rng=np.random.default_rng(seed)
        )

    results = []
    for name, (peer, ours, theirs) in EXPLAINERS.items():
        times = [
            [seconds(partial(run, e, 100, 1000, seed)) for e in (ours, theirs)] for seed in range(7)
        ]
        our_time, their_time = np.median(times, axis=0)
        truth = run(ours, 5, 1_000_000, 1000)
        errors = np.array(
            [
                [
                    np.linalg.norm(run(e, 5, 1000, seed) - truth) / np.linalg.norm(truth)
                    for e in (ours, theirs)
                ]
                for seed in range(40)
            ]
        )
        mean, spread = errors.mean(axis=0), 2 * errors.std(axis=0, ddof=1) / np.sqrt(len(errors))
        note = f"error {mean[0]:.2%} ± {spread[0]:.2%}; {peer} {mean[1]:.2%} ± {spread[1]:.2%}"
        work = f"{name}, 100 rows, 1,000 samples"
        results.append(
            {
                "work": work,
                "seconds": our_time,
                "peer": peer,
                "peer_seconds": their_time,
                "note": note,
            }
        )
    return results


def measure() -> list[dict]:
    torch.set_num_threads(1)
    return training() + explaining()
