"""Captum draws from torch's global generator, so it is seeded for the call and then restored."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def torch_seeded(rng: np.random.Generator, device: str = "cpu") -> Iterator[None]:
    """Make torch's random numbers follow from `rng` inside the block."""
    with torch.random.fork_rng(devices=[device] if device.startswith("cuda") else []):
        torch.manual_seed(int(rng.integers(2**63)))
        yield
