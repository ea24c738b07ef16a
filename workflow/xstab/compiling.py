"""Compiling a function with numba."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Cached on disk, if numba finds a folder that it can write, and else in each process anew."""
    beside = f"{Path(function.__code__.co_filename).parent}/__pycache__/"
    # Without a home, numba would make a folder named `~` in the working directory.
    has_home = os.path.expanduser("~") != "~"  # noqa: PTH111
    has_folder = bool({"NUMBA_CACHE_DIR", "XDG_CACHE_HOME"} & set(os.environ))
    cache = has_home or has_folder or os.access(beside, os.W_OK)
    try:
        return njit(cache=cache, nogil=True, **options)(function)
    except RuntimeError:
        return njit(nogil=True, **options)(function)
