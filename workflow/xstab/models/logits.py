"""From a torch function's logits to scores."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

# A CPU is fastest while a small network's activations stay in its cache.
ROWS_AT_ONCE = {"cpu": 2048, "cuda": 262_144}


def from_logits(logits: Tensor, target: str) -> Tensor:
    """(rows, 1 or 2) -> (rows,) the log-odds, or the sum of both logits."""
    if logits.shape[1] == 1:
        return logits[:, 0]
    return logits.sum(dim=1) if target == "logit_sum" else logits[:, 1] - logits[:, 0]


def rows_at_once(device: str) -> int:
    """How many rows to put through a network in one call."""
    return ROWS_AT_ONCE["cpu" if device == "cpu" else "cuda"]


def on_arrays(
    score: Callable[[Tensor], Tensor],
    dtype: torch.dtype,
    device: str,
    expand: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Callable[[np.ndarray], np.ndarray]:
    """`score(expand(rows))` as a function of arrays, run in chunks and without gradients."""
    size = rows_at_once(device)

    @torch.inference_mode()
    def run(rows: np.ndarray) -> np.ndarray:
        scores = []
        for start in range(0, len(rows), size):
            chunk = np.require(expand(rows[start : start + size]), requirements=["C", "W"])
            scores.append(score(torch.as_tensor(chunk, dtype=dtype, device=device)))
        return torch.cat(scores).cpu().double().numpy()

    return run
