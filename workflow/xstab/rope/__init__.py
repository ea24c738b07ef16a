"""ROPE: global explanations of a black box that are built to survive a shift."""

from xstab.rope.baselines.attributions import GlobalLime, GlobalShap
from xstab.rope.baselines.muse import Muse
from xstab.rope.forms import Local, Multi
from xstab.rope.robust import PlainDecisionSet, PlainLinear, RobustDecisionSet, RobustLinear

__all__ = [
    "GlobalLime",
    "GlobalShap",
    "Local",
    "Multi",
    "Muse",
    "PlainDecisionSet",
    "PlainLinear",
    "RobustDecisionSet",
    "RobustLinear",
]
