"""Any network as a `Model`, and how torch is run on a device."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from xstab.data.outcome import Outcome
from xstab.errors import XstabError
from xstab.model.model import Module, Tunable
from xstab.model.scorer import from_logits
from xstab.model.sums import by_margin

# A CPU is fastest while a small network's activations stay in its cache.
ROWS_AT_ONCE = {"cpu": 2048, "cuda": 262_144}
OfTensor = Callable[[Tensor], Tensor]


def by_network(
    logits: OfTensor,
    outcome: Outcome,
    like: Tensor,
    tunable: Callable[[], Tunable],
    *,
    expand: Callable[[np.ndarray], np.ndarray] = np.asarray,
    probabilities: OfTensor | None = None,
    summable: bool = True,
) -> dict[str, Any]:
    """The fields of a model that gives these (rows, outputs) logits, or this number.

    `like` has the type and the device of its inputs, which `expand` makes from the rows.
    `probabilities` are its own outputs, where the logits had to be worked out from those.
    `summable` offers the sum of its logits as a target.
    """
    on_rows = partial(on_arrays, dtype=like.dtype, device=str(like.device), expand=expand)

    def score(rows: Tensor, target: str, chosen: Sequence[int] = ()) -> Tensor:
        if probabilities and target == "probability":
            return probabilities(rows)[:, list(chosen or [-1])].sum(dim=1)
        return from_logits(logits(rows), target, chosen)

    several = outcome.is_multiclass
    fields = by_margin(on_rows(logits if several else partial(score, target="margin")), outcome)
    if probabilities:
        own = probabilities if several else partial(score, target="probability")
        fields |= {"predict": on_rows(own), "link": None}
    logit_sum = on_rows(lambda rows: logits(rows).sum(dim=1)) if summable else None
    module = Module(score, str(like.device), logit_sum, tunable)
    return fields | {"module": module, "precision": torch.finfo(like.dtype).eps}


def require(device: str) -> None:
    """Stop if a GPU was asked for and there is none."""
    if device.startswith("cuda") and not torch.cuda.is_available():
        cause = "sees no GPU" if torch.version.cuda else "is a CPU-only build"
        raise XstabError(
            f"A GPU was asked for, but PyTorch {torch.__version__} {cause}. "
            "Run without the GPU profile, or use a machine with a GPU and a CUDA build of PyTorch."
        )


def replayed(step: Callable[..., None], device: str) -> Callable[..., None]:
    """On CUDA, record `step` once for each shape of its first argument, and then replay it.

    `step` takes tensors and works in place. On any other device it is returned as it is.
    """
    if not device.startswith("cuda"):
        return step
    graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def run(*arguments: Tensor) -> None:
        if (shape := arguments[0].shape) in graphs:
            graph, slots = graphs[shape]
            for slot, argument in zip(slots, arguments, strict=True):
                slot.copy_(argument)
            graph.replay()
            return
        # The first step runs for real on a side stream, which is the warm-up that recording needs.
        slots = [argument.clone() for argument in arguments]
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step(*slots)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step(*slots)
        graphs[shape] = graph, slots

    return run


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
