"""The settings of each kind of surrogate. They are the keyword arguments of `xstab.rope`."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from xstab.config.kinds import Called, Count, Positive, Size

Share = Annotated[Size, Field(le=1)]


class SurrogateMethod(Called):
    estimator: ClassVar[str]
    family: ClassVar[Literal["linear", "rules"]] = "linear"
    plain: ClassVar[str | None] = None  # the kind that is this one without its robustness


class PlainLinearSettings(SurrogateMethod):
    estimator = "xstab.rope.robust:PlainLinear"
    l2: Positive = 1e-5
    groups: Count = 1


class _Rules(SurrogateMethod):
    family = "rules"
    max_rules: Count = 10
    max_width: Count = 2
    cuts: Count = 7
    min_support: Share = 0.01
    candidates: Count = 5000


class PlainSetSettings(_Rules):
    estimator = "xstab.rope.robust:PlainDecisionSet"
    penalty: Size = 0.002
    groups: Count = 1


class _Robust(SurrogateMethod):
    s0: Size = 2.0
    delta_max: Positive = 1.0
    samples: Count = 10


class RobustLinearSettings(_Robust, PlainLinearSettings):
    estimator = "xstab.rope.robust:RobustLinear"
    plain = "plain_linear"
    solver: Literal["sample", "lp"] = "sample"


class RobustSetSettings(_Robust, PlainSetSettings):
    estimator = "xstab.rope.robust:RobustDecisionSet"
    plain = "plain_set"


class MuseSettings(_Rules):
    estimator = "xstab.rope.baselines.muse:Muse"
    max_subgroups: Count = 5


class LimeSettings(SurrogateMethod):
    estimator = "xstab.rope.baselines.attributions:GlobalLime"
    representatives: Count = 10
    pool: Count = 100
    samples: Annotated[Count, Field(ge=2)] = 1000


class ShapSettings(LimeSettings):
    estimator = "xstab.rope.baselines.attributions:GlobalShap"


METHODS: dict[str, type[SurrogateMethod]] = {
    "lime": LimeSettings,
    "shap": ShapSettings,
    "muse": MuseSettings,
    "plain_linear": PlainLinearSettings,
    "plain_set": PlainSetSettings,
    "robust_linear": RobustLinearSettings,
    "robust_set": RobustSetSettings,
}
