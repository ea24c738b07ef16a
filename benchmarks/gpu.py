"""A CUDA GPU beside one core of the same machine, by the clock. Without a GPU it has no rows."""

import resource
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from speed import FEATURES, SGD, data, plain_loop

from xstab.explainers.gradients import saliency, smoothgrad
from xstab.explainers.lime import lime
from xstab.explainers.shapley.sampled import kernel_shap
from xstab.fitting import mlp, network
from xstab.fitting.task import Task

TRIALS = 10
EXPLAINERS: dict[str, tuple[int, Callable[..., Any]]] = {
    "Saliency": (2000, lambda *given, rng: saliency(*given)),
    "SmoothGrad, 50 samples": (2000, partial(smoothgrad, samples=50, sigma=0.5)),
    "LIME, 1,000 samples": (100, partial(lime, samples=1000)),
    "KernelSHAP, 1,000 samples": (
        100,
        partial(kernel_shap, samples=1000, background=FEATURES.reference[None]),
    ),
}


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The least of some calls, which leaves out loading the kernels."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def fitted(device: str, draws: int, beta: float | None = None) -> list:
    sample = data()
    task = Task(
        rows=lambda _: sample,
        features=FEATURES,
        trials=TRIALS,
        draws=range(draws),
        seed=0,
        device=device,
    )
    return list(mlp.fit(task, depth=5, width=50, beta=beta, members=1, **SGD))


def row(work: str, ours: float, peer: float, note: str = "") -> dict:
    return {"work": work, "seconds": ours, "peer": "One core", "peer_seconds": peer, "note": note}


def training() -> list[dict]:
    """A core trains each draw's ten networks in turn, so its time is scaled from one draw."""
    results = []
    for name, beta in (("ReLU", None), ("softplus", 5.0)):
        core = seconds(partial(fitted, "cpu", 1, beta), 2)
        loop = seconds(partial(plain_loop, *data(), beta, "cuda"), 2)
        for draws in (1, 10, 50):
            ours = seconds(partial(fitted, "cuda", draws, beta))
            note = f"{TRIALS * draws * loop / ours:,.0f} times a PyTorch loop on the GPU"
            work = f"Training {TRIALS * draws} networks, {name}"
            results.append(row(work, ours, core * draws, note))
    return results


def explaining() -> list[dict]:
    rows, arrays = data()[0], fitted("cuda", 1)[0][1]

    def run(explainer: Callable, count: int, device: str) -> np.ndarray:
        scorer = network.load(arrays, FEATURES, model={}, device=device).scorer("probability")
        return explainer(scorer, rows[:count], FEATURES, rng=np.random.default_rng(0))

    results = []
    for name, (count, explainer) in EXPLAINERS.items():
        calls = [partial(run, explainer, count, device) for device in ("cuda", "cpu")]
        ours, theirs = (call() for call in calls)
        note = f"relative difference {np.linalg.norm(ours - theirs) / np.linalg.norm(theirs):.0e}"
        results.append(row(f"{name}, {count:,} rows", *map(seconds, calls), note))
    return results


def measure() -> list[dict]:
    if not torch.cuda.is_available():
        return []
    torch.set_num_threads(1)
    results = training() + explaining()
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    card = torch.cuda.max_memory_reserved() / 1e9
    results[-1]["note"] += f". At most {host:.1f} GB on the host and {card:.1f} GB on the card"
    return results
