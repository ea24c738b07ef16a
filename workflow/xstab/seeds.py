"""Random streams that depend on the seed and an item's identity, and on nothing else."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *identity: int) -> np.random.Generator:
    """The generator for one purpose ("split", "init", ...) and one item (trial, draw, ...)."""
    key = (zlib.crc32(purpose.encode()), *identity)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
