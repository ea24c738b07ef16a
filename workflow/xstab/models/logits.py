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


def on_arrays(
    score: Callable[[Tensor], Tensor], dtype: torch.dtype, device: str
) -> Callable[[np.ndarray], np.ndarray]:
    """`score` as a function of arrays, run in chunks and without gradients."""
    size = ROWS_AT_ONCE.get(torch.device(device).type, ROWS_AT_ONCE["cuda"])

    @torch.inference_mode()
    def run(rows: np.ndarray) -> np.ndarray:
        chunks = (rows[start : start + size] for start in range(0, len(rows), size))
        scores = [
            score(torch.tensor(np.ascontiguousarray(chunk), dtype=dtype, device=device))
            for chunk in chunks
        ]
        return torch.cat(scores).cpu().double().numpy()

    return run
