"""Choosing a torch device, and keeping its launch overhead out of a hot loop."""

from collections.abc import Callable

import torch
from torch import Tensor

from xstab.errors import XstabError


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
