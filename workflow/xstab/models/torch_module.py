"""A caller's torch module, as a `Scorer`."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from xstab.data.codec import Codec
from xstab.errors import XstabError, listing
from xstab.models.blackbox import one_score_each
from xstab.models.logits import from_logits, on_arrays
from xstab.models.scorer import Scorer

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
    module = _for_inference(module)
    like = next(module.parameters(), torch.empty(0))

    def outputs(rows: Tensor) -> Tensor:
        return module(rows.to(like.dtype))

    try:
        with torch.enable_grad():
            sample = outputs(torch.tensor(probe, device=like.device, requires_grad=True))
    except (RuntimeError, AssertionError) as error:
        raise XstabError(
            f"The module failed on rows of {probe.shape[1]} columns: {error}"
        ) from error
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


def _for_inference(module: nn.Module) -> nn.Module:
    """A copy without dropout, and without a closing sigmoid, which would saturate."""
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
