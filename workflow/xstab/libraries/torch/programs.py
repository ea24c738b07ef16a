"""Copies of torch modules, and `torch.export` programs, which may fix the number of rows."""

import copy
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from xstab.errors import XstabError


def export(model: Any, columns: int, path: Path) -> None:
    """Save a module without dropout, as a `torch.export` program of rows."""
    if not isinstance(model, torch.export.ExportedProgram):
        module, traced = without_dropout(model), exported_input(model)
        count = 8 if traced is None else batch_size(traced) or 8
        rows = next(module.parameters(), torch.empty(0)).new_zeros(count, columns)
        model = torch.export.export(module, (rows,), dynamic_shapes=[{0: torch.export.Dim.AUTO}])
    with path.open("wb") as file:
        torch.export.save(model, file)


def exported_input(module: nn.Module) -> Tensor | None:
    """The shape and type of the input that a `torch.export` program was traced with."""
    nodes = getattr(module, "graph", None) if isinstance(module, torch.fx.GraphModule) else None
    inputs = (
        [] if nodes is None else [n.meta.get("val") for n in nodes.find_nodes(op="placeholder")]
    )
    if len(inputs) > 1 and all(isinstance(value, Tensor) for value in inputs):
        raise XstabError(f"The module takes {len(inputs)} tensors. It must take one, of rows.")
    return inputs[0] if inputs and isinstance(inputs[0], Tensor) else None


def batch_size(example: Tensor) -> int | None:
    """A number of rows that the program accepts, or None if it accepts any."""
    size = example.shape[0]
    if isinstance(size, int):
        return size
    try:  # a module, unlike the program that it came from, keeps its range only in private parts
        bounds = size.node.shape_env.bound_sympy(size.node.expr)
    except AttributeError:
        return None
    if bounds.lower <= 2 and bounds.upper > 2**31:
        return None
    return int(max(bounds.lower, min(bounds.upper, 256)))


def in_batches(module: nn.Module, rows: Tensor, size: int) -> Tensor:
    padded = torch.cat([rows, rows[:1].expand(-len(rows) % size, -1)])
    batches = padded.reshape(-1, size, rows.shape[1])
    try:
        out = torch.vmap(module)(batches)  # one call, however small the batch
    except RuntimeError:
        out = torch.stack([module(batch) for batch in batches])
    return out.reshape(len(padded), -1)[: len(rows)]


def outputs_of(module: nn.Module, rows: Any) -> Tensor:
    """What an exported program's module gives for an array of rows."""
    example = exported_input(module)
    assert example is not None
    given, size = (
        torch.as_tensor(rows, dtype=example.dtype, device=example.device),
        batch_size(example),
    )
    with torch.no_grad():
        return module(given) if size is None else in_batches(module, given, size)


def copied(model: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch's own, on copying an export
        return copy.deepcopy(model)


def without_dropout(module: nn.Module) -> nn.Module:
    module = copied(module)
    for part in module.modules():
        part.training = False  # exported programs refuse `eval()`
    return module
