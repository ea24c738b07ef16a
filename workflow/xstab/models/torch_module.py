"""A caller's torch module, as a `Scorer`."""

import copy
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from xstab.data.codec import Codec
from xstab.errors import XstabError, listing
from xstab.models.devices import from_logits, on_arrays
from xstab.models.scorer import Scorer, one_score_each

SQUASHING = ("SigmoidBackward", "SoftmaxBackward")
RESHAPING = ("Squeeze", "Unsqueeze", "View", "Reshape", "Select", "Slice", "ToCopy", "Clone")


def module_scorer(module: nn.Module, codec: Codec, probe: np.ndarray, *, target: str) -> Scorer:
    """Outputs are one or two logits, or probabilities if the last step is a sigmoid or softmax."""
    if codec.levels:
        text = [codec.columns[position] for position in codec.levels]
        raise XstabError(
            f"A torch module takes numbers, but {listing(text)} hold categories. "
            "Encode them first, or pass a function that does."
        )
    example = exported_input(module)
    module = _for_inference(module)
    like = next(module.parameters(), torch.empty(0) if example is None else example)
    batch = None if example is None else _batch_size(example)
    probe = probe[:8] if batch is None else np.resize(probe, (batch, probe.shape[1]))

    def outputs(rows: Tensor) -> Tensor:
        rows = rows.to(like.dtype)
        return module(rows) if batch in (None, len(rows)) else _in_batches(module, rows, batch)

    try:
        with torch.enable_grad():
            sample = outputs(torch.tensor(probe, device=like.device, requires_grad=True))
    except (RuntimeError, AssertionError) as error:
        raise XstabError(
            f"The module failed on rows of {probe.shape[1]} columns: {error}"
        ) from error
    if not isinstance(sample, Tensor):
        raise XstabError(f"The module returned a {type(sample).__name__}. Return only the logits.")
    one_score_each(sample, len(probe))
    squashed = _ends_in_probability(sample)
    if target == "logit_sum" and (squashed or sample.shape[1:] != (2,)):
        raise XstabError("The target 'logit_sum' needs a torch module with two logits.")

    def score(rows: Tensor) -> Tensor:
        out = outputs(rows).reshape(len(rows), -1)
        if squashed:
            return (
                out[:, -1].logit(torch.finfo(out.dtype).eps) if target == "log_odds" else out[:, -1]
            )
        return from_logits(out, target)

    run = on_arrays(score, like.dtype, str(like.device))
    return Scorer(
        raw=lambda rows: one_score_each(run(rows), len(rows)),
        logistic=target == "probability" and not squashed,
        precision=torch.finfo(like.dtype).eps,
        module=score,
        device=str(like.device),
    )


def exported_input(module: nn.Module) -> Tensor | None:
    """The shape and type of the input that a `torch.export` program was traced with."""
    nodes = getattr(module, "graph", None) if isinstance(module, torch.fx.GraphModule) else None
    inputs = (
        [] if nodes is None else [n.meta.get("val") for n in nodes.find_nodes(op="placeholder")]
    )
    if len(inputs) > 1 and all(isinstance(value, Tensor) for value in inputs):
        raise XstabError(f"The module takes {len(inputs)} tensors. It must take one, of rows.")
    return inputs[0] if inputs and isinstance(inputs[0], Tensor) else None


def _batch_size(example: Tensor) -> int | None:
    """A number of rows that the program accepts, or None if it accepts any."""
    size = example.shape[0]
    if isinstance(size, int):
        return size
    bounds = size.node.shape_env.bound_sympy(size.node.expr)
    if bounds.lower <= 2 and bounds.upper > 2**31:
        return None
    return int(max(bounds.lower, min(bounds.upper, 256)))


def _in_batches(module: nn.Module, rows: Tensor, size: int) -> Tensor:
    padded = torch.cat([rows, rows[:1].expand(-len(rows) % size, -1)])
    batches = padded.reshape(-1, size, rows.shape[1])
    try:
        out = torch.vmap(module)(batches)  # one call, however small the batch
    except RuntimeError:
        out = torch.stack([module(batch) for batch in batches])
    return out.reshape(len(padded), -1)[: len(rows)]


def _for_inference(module: nn.Module) -> nn.Module:
    """A copy without dropout, and without a closing sigmoid, which would saturate."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch's own, on copying an export
        module = copy.deepcopy(module).requires_grad_(False)
    for part in module.modules():
        part.training = False  # exported programs refuse `eval()`
    if type(module) is nn.Sequential and len(module) > 1:
        last = module[-1]
        if isinstance(last, nn.Softmax | nn.LogSoftmax):
            return module[:-1]
        if isinstance(last, nn.Sigmoid) and getattr(module[-2], "out_features", None) == 1:
            return module[:-1]
    return module


def _ends_in_probability(output: Tensor) -> bool:
    node = output.grad_fn
    while node is not None and node.name().startswith(RESHAPING):
        node = node.next_functions[0][0]
    return node is not None and node.name().startswith(SQUASHING)
