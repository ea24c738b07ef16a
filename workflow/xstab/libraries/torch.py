"""torch modules, `torch.export` programs and skorch's estimators."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xstab.errors import XstabError
from xstab.libraries.intake import HINT_ATTRIBUTES, Intake, classes_of, not_fitted, recorded_names
from xstab.libraries.torch_programs import (
    batch_size,
    exported_input,
    in_batches,
    without_dropout,
)
from xstab.model.devices import on_arrays
from xstab.model.scorer import Scorer, from_logits, one_score_each

# Beginnings of the names of autograd's steps.
SQUASHING = ("SigmoidBackward", "SoftmaxBackward")
RESHAPING = ("Squeeze", "Unsqueeze", "View", "Reshape", "Select", "Slice", "ToCopy", "Clone")
BLENDING = ("Cat", "Stack", "Mean", "Sum", "AddB", "Sub", "Rsub", "Neg", "Mul", "Div", "Clamp")
LINEAR = ("Addmm", "Mm", "Mv", "AddB")
PROBED = 256  # rows


def take_in(model: Any) -> Intake:
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if isinstance(model, nn.Module):
        example = exported_input(model)
        return Intake(
            title="torch module",
            predict=model,
            kind="module",
            names=recorded_names(model),
            hint=recorded_names(model, HINT_ATTRIBUTES),
            count=None if example is None else example.shape[-1],
            module=model,
            undeclared=True,
        )
    name = type(model).__name__
    if not hasattr(model, "predict_proba"):
        raise XstabError(f"A {name} is not a model. Pass a torch module, or a skorch estimator.")
    if not model.initialized_:
        raise not_fitted(name)
    dtype = next(model.module_.parameters()).dtype
    threshold = getattr(model, "threshold", 0.5)
    return Intake(
        title=f"skorch {name}",
        predict=lambda rows: model.predict_proba(
            torch.tensor(np.asarray(rows, float), dtype=dtype)
        ),
        classes=() if "Regressor" in name else classes_of(name, getattr(model, "classes_", (0, 1))),
        names=recorded_names(model),
        hint=recorded_names(model, HINT_ATTRIBUTES),
        module=model.module_,
        predicts_itself=False,
        threshold=None if threshold == 0.5 else threshold,
    )


def outputs_of(module: nn.Module, rows: np.ndarray) -> Tensor:
    """The module's own outputs for some of the rows."""
    return _probed(without_dropout(module), rows)[1]


def module_scorer(intake: Intake, probe: np.ndarray, target: str) -> Scorer:
    """A classifier's outputs are logits, unless they are seen to be probabilities."""
    return _scorer(*_probed(_for_inference(intake), probe), target, intake)


def trainable(intake: Intake, probe: np.ndarray) -> tuple[nn.Module, Callable[[Tensor], Tensor]]:
    """A copy to fine-tune, and the copy's logits or number. Frozen weights stay frozen.

    The copy's weights have the names that they have in the module.
    """
    own = _for_inference(intake)
    outputs, sample, like = _probed(own, probe)
    free = {name for name, weights in intake.module.named_parameters() if weights.requires_grad}
    for name, weights in own.named_parameters():
        weights.requires_grad_(weights.is_floating_point() and (name in free or not free))
    logits = _logits(outputs, sample, number=not len(intake.classes))
    return own, lambda rows: logits(rows.to(like.device))


def logits_of(module: nn.Module, rows: Tensor, *, number: bool) -> Callable[[Tensor], Tensor]:
    """The module's own logits or number, to train it. Its outputs for `rows` show what they are."""
    with torch.enable_grad():
        return _logits(module, _checked(module(rows), len(rows)), number=number)


def _logits(outputs: Callable, sample: Tensor, *, number: bool) -> Callable[[Tensor], Tensor]:
    squashed = not number and _are_probabilities(sample)

    def logits(rows: Tensor) -> Tensor:
        out = outputs(rows).reshape(len(rows), -1)
        if not squashed:
            return out
        limits = torch.finfo(out.dtype)
        return (
            out.clamp(min=limits.tiny).log() if out.shape[1] > 2 else out[:, -1:].logit(limits.eps)
        )

    return logits


def _scorer(outputs: Callable, sample: Tensor, like: Tensor, target: str, view: Intake) -> Scorer:
    number, chosen = not len(view.classes), view.chosen
    squashed = (not number or bool(chosen)) and _are_probabilities(sample)
    if target == "logit_sum" and (squashed or sample.shape[1:] != (2,)):
        raise XstabError("The target 'logit_sum' needs a torch module with two logits.")
    if not chosen:
        one_score_each(sample, len(sample))
    logits = _logits(outputs, sample, number=not squashed)

    def score(rows: Tensor) -> Tensor:
        if squashed and target == "probability" and not number:
            return outputs(rows).reshape(len(rows), -1)[:, list(chosen or [-1])].sum(dim=1)
        return from_logits(logits(rows), "margin" if number else target, chosen)

    run = on_arrays(score, like.dtype, str(like.device))
    return Scorer(
        raw=lambda rows: one_score_each(run(rows), len(rows)),
        logistic=target == "probability" and not (squashed or number),
        precision=torch.finfo(like.dtype).eps,
        module=score,
        device=str(like.device),
    )


def doubts(intake: Intake, rows: np.ndarray) -> Iterator[str]:
    """Outputs that were read as logits, though they stay within 0 to 1 and no layer gave them."""
    sample = _probed(_for_inference(intake), rows)[1]
    last = sample.grad_fn
    while last is not None and last.name().startswith(RESHAPING):
        last = last.next_functions[0][0]
    linear = last is not None and last.name().startswith(LINEAR)
    if not linear and _within_0_and_1(sample) and not _are_probabilities(sample):
        yield (
            "gives only outputs from 0 to 1, as if its probabilities were read as logits. If so, "
            "make it return logits, or wrap it in a function."
        )


def _probed(module: nn.Module, rows: np.ndarray) -> tuple[Callable, Tensor, Tensor]:
    """The module as a function of any rows, its outputs for some, and a tensor like its inputs."""
    example = exported_input(module)
    like = next(module.parameters(), torch.empty(0) if example is None else example)
    batch = None if example is None else batch_size(example)
    rows = rows[:: -(-len(rows) // PROBED)]
    rows = rows if batch is None else np.resize(rows, (batch, rows.shape[1]))

    def outputs(rows: Tensor) -> Tensor:
        rows = rows.to(like.dtype)
        return module(rows) if batch in (None, len(rows)) else in_batches(module, rows, batch)

    try:
        with torch.enable_grad():
            sample = outputs(torch.tensor(rows, device=like.device, requires_grad=True))
    except (RuntimeError, AssertionError) as error:
        raise XstabError(
            f"The module failed on rows of {rows.shape[1]} columns: {error}"
        ) from error
    return outputs, _checked(sample, len(rows)), like


def _checked(sample: Any, count: int) -> Tensor:
    if not isinstance(sample, Tensor):
        raise XstabError(f"The module returned a {type(sample).__name__}. Return only the logits.")
    one_score_each(sample[:, -1] if sample.ndim == 2 else sample, count)
    return sample


def _are_probabilities(output: Tensor) -> bool:
    """True for columns that sum to 1, or for what comes from sigmoids and softmaxes alone."""
    if not _within_0_and_1(output):
        return False
    if output.shape[1:] >= (2,) and (output.sum(1) - 1).abs().max() < 1e-4:
        return True
    waiting, seen = [output.grad_fn], set()
    while waiting:
        if (step := waiting.pop()) is not None and step not in seen:
            seen.add(step)
            if step.name().startswith(RESHAPING + BLENDING):
                waiting += [earlier for earlier, _ in step.next_functions]
            elif not step.name().startswith(SQUASHING):
                return False
    return bool(seen)


def _within_0_and_1(output: Tensor) -> bool:
    return bool(((output >= 0) & (output <= 1)).all())


def _for_inference(intake: Intake) -> nn.Module:
    """A copy without dropout, and without a classifier's closing sigmoid, which would saturate."""
    module = without_dropout(intake.module).requires_grad_(False)
    if type(module) is nn.Sequential and len(module) > 1 and (intake.classes or intake.chosen):
        last = module[-1]
        if isinstance(last, nn.Softmax | nn.LogSoftmax):
            return module[:-1]
        if isinstance(last, nn.Sigmoid) and getattr(module[-2], "out_features", None) == 1:
            return module[:-1]
    return module
