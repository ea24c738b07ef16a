"""Reading a torch module: whether it gives logits, probabilities or a number."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from xstab.errors import XstabError
from xstab.libraries.library import (
    HINT_ATTRIBUTES,
    classifies,
    is_a,
    not_fitted,
    own_threshold,
    recorded_names,
)
from xstab.libraries.torch.programs import (
    batch_size,
    copied,
    exported_input,
    in_batches,
    without_dropout,
)
from xstab.model.checks import as_scores, outcome_shown
from xstab.model.columns import Interface
from xstab.model.model import Model, Tunable, outcome_for
from xstab.model.networks import OfTensor, by_network
from xstab.model.scorer import Untrusted

# Beginnings of the names of autograd's steps.
SQUASHING = ("SigmoidBackward", "SoftmaxBackward")
RESHAPING = ("Squeeze", "Unsqueeze", "View", "Reshape", "Select", "Slice", "ToCopy", "Clone")
BLENDING = ("Cat", "Stack", "Mean", "Sum", "AddB", "Sub", "Rsub", "Neg", "Mul", "Div", "Clamp")
LINEAR = ("Addmm", "Mm", "Mv", "AddB")
PROBED = 256  # rows


def read(model: Any) -> Model:
    """Only rows show what a module's outputs are, so `_on_rows` finishes this."""
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    names, hint = recorded_names(model), recorded_names(model, HINT_ATTRIBUTES)
    interface = Interface(kind="module", names=names, hint=hint, probe=partial(_on_rows, model))
    if isinstance(model, nn.Module):
        count = None if (example := exported_input(model)) is None else example.shape[-1]
        interface = replace(interface, count=count, undeclared=True)
        return Model(title="torch module", predict=model, interface=interface)

    name = type(model).__name__
    if not hasattr(model, "predict_proba"):
        raise XstabError(f"A {name} is not a model. Pass a torch module, or a skorch estimator.")
    if not model.initialized_:
        raise not_fitted(name)
    dtype = next(model.module_.parameters()).dtype
    number = is_a(model, "skorch", "NeuralNetRegressor")
    outcome = outcome_for(()) if number else classifies(name, getattr(model, "classes_", (0, 1)))
    undeclared = not (number or hasattr(model, "classes_"))
    predict = model.predict if number else model.predict_proba
    cut = model.threshold if is_a(model, "skorch", "NeuralNetBinaryClassifier") else 0.5
    return Model(
        title=f"skorch {name}",
        outcome=outcome,
        predict=lambda rows: predict(torch.tensor(np.asarray(rows, float), dtype=dtype)),
        threshold=None if number else own_threshold(cut, outcome.classes[1]),
        interface=replace(interface, undeclared=undeclared, predicts_itself=False),
    )


def _on_rows(source: Any, model: Model, rows: np.ndarray, number: bool) -> Model:
    """A classifier's outputs are logits, unless they are seen to be probabilities."""
    module = _module_of(source)
    shape = _probed(without_dropout(module), rows)[1].shape
    outcome = outcome_shown(model, tuple(shape), number=number)
    outputs, sample, like = _probed(_for_inference(module, number=outcome.is_number), rows)
    squashed = not outcome.is_number and _are_probabilities(sample)
    fields = by_network(
        _logits(outputs, squashed=squashed),
        outcome,
        like,
        partial(tunable, source, rows, number=outcome.is_number),
        probabilities=_logits(outputs, squashed=False) if squashed else None,
        summable=not squashed and sample.shape[1:] == (2,),
    )
    if source is not module:  # an estimator's module is only a short cut to its own scores
        own = as_scores(model.predict(rows), len(rows), outcome)
        return (
            replace(model, **fields)
            if np.allclose(fields["predict"](rows), own, atol=1e-5)
            else model
        )
    if not (outcome.is_number or squashed) and _may_be_probabilities(sample):
        fields["warnings"] = (
            "gives only outputs from 0 to 1, as if its probabilities were read as logits. If so, "
            "make it return logits, or wrap it in a function.",
        )
    return replace(model, interface=replace(model.interface, undeclared=False), **fields)


def inference_logits(
    module: nn.Module, rows: np.ndarray, *, number: bool
) -> tuple[nn.Module, OfTensor, Tensor]:
    """A frozen copy without dropout, the copy's logits or number, and a tensor like its inputs."""
    own = _for_inference(module, number=number)
    outputs, sample, like = _probed(own, rows)
    return own, _logits(outputs, squashed=not number and _are_probabilities(sample)), like


def training_logits(module: nn.Module, rows: Tensor, *, number: bool) -> OfTensor:
    """The module's own logits or number. Its outputs for `rows` show what they are."""
    with torch.enable_grad():
        sample = _checked(module(rows), len(rows))
    return _logits(module, squashed=not number and _are_probabilities(sample))


def tunable(source: Any, rows: np.ndarray, *, number: bool) -> Tunable:
    """A copy of a module or of a skorch estimator's. Frozen weights stay frozen."""
    module = _module_of(source)
    own, logits, like = inference_logits(module, rows, number=number)
    free = {name for name, weights in module.named_parameters() if weights.requires_grad}
    weights = [
        each.requires_grad_()
        for name, each in own.named_parameters()
        if each.is_floating_point() and (name in free or not free)
    ]
    if not weights:
        raise Untrusted("it has no weights to change")

    def snapshot() -> Any:
        twin = _copy_of(source)
        _module_of(twin).load_state_dict(own.state_dict())
        return twin

    return Tunable(weights, lambda rows: logits(torch.as_tensor(rows).to(like.device)), snapshot)


def _module_of(source: Any) -> nn.Module:
    return source if isinstance(source, nn.Module) else source.module_


def _copy_of(source: Any) -> Any:
    if isinstance(source, nn.Module):
        return copied(source)
    from sklearn.base import clone

    twin = clone(source)  # skorch 1.4 copies itself by a pickle that torch 2.16 refuses to read
    vars(twin).update(copied(vars(source)))
    return twin


def _logits(outputs: Callable, *, squashed: bool) -> OfTensor:
    def logits(rows: Tensor) -> Tensor:
        out = outputs(rows).reshape(len(rows), -1)
        if not squashed:
            return out
        limits = torch.finfo(out.dtype)
        return (
            out.clamp(min=limits.tiny).log() if out.shape[1] > 2 else out[:, -1:].logit(limits.eps)
        )

    return logits


def _may_be_probabilities(output: Tensor) -> bool:
    """True if they stay within 0 to 1, and no linear layer gave them."""
    last = output.grad_fn
    while last is not None and last.name().startswith(RESHAPING):
        last = last.next_functions[0][0]
    return _within_0_and_1(output) and not (last is not None and last.name().startswith(LINEAR))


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
    as_scores(sample[:, -1] if sample.ndim == 2 else sample, count)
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


def _for_inference(module: nn.Module, *, number: bool) -> nn.Module:
    """A copy without dropout, and without a classifier's closing sigmoid, which would saturate."""
    module = without_dropout(module).requires_grad_(False)
    if type(module) is nn.Sequential and len(module) > 1 and not number:
        last = module[-1]
        if isinstance(last, nn.Softmax | nn.LogSoftmax):
            return module[:-1]
        if isinstance(last, nn.Sigmoid) and getattr(module[-2], "out_features", None) == 1:
            return module[:-1]
    return module
