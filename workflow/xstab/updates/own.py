"""A user's own update."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from xstab.fitting.task import Fitted
from xstab.updates.updating import Updating


def update(updating: Updating, *, own: Callable[..., Any], arguments: dict[str, Any]) -> Fitted:
    """Here `fit` hands the function a copy of each base model, and rows as that takes them."""
    task = replace(updating.task, start=updating.models["base"].arrays)
    return updating.fit(task, own, f"The update {getattr(own, '__name__', own)}", arguments)
