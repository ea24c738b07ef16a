"""What surrounds every call of a user's function."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from xstab.config.code import blamed


@contextmanager
def calling(kind: str, seed: int) -> Iterator[None]:
    """Seed the global generators, which the user's code may draw from, and show its errors."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    with blamed(kind):
        yield


def seed_from(rng: np.random.Generator) -> int:
    """A seed that leaves the generator's own numbers as they are."""
    return int(rng.spawn(1)[0].integers(2**31))
