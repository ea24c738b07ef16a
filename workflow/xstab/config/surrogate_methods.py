"""The settings of each kind of surrogate. They are the keyword arguments of `xstab.rope`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from xstab.config.kinds import Count, Kind, Positive, Size

Share = Annotated[Size, Field(le=1)]


class Method(Kind):
    estimator: ClassVar[str]
    family: ClassVar[Literal["linear", "rules"]] = "linear"
    plain: ClassVar[str | None] = None  # the kind that is this one without its robustness

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"kind"})


class PlainLinear(Method):
    estimator = "xstab.rope.baselines:PlainLinear"
    l2: Positive = 1e-5
    groups: Count = 1


class _Rules(Method):
    family = "rules"
    max_rules: Count = 10
    max_width: Count = 2
    cuts: Count = 7
    min_support: Share = 0.01
    candidates: Count = 5000


class PlainSet(_Rules):
    estimator = "xstab.rope.baselines:PlainDecisionSet"
    penalty: Size = 0.002
    groups: Count = 1


class _Robust(Method):
    s0: Size = 2.0
    delta_max: Positive = 1.0
    samples: Count = 10


class RobustLinear(_Robust, PlainLinear):
    estimator = "xstab.rope.robust:RobustLinear"
    plain = "plain_linear"
    solver: Literal["sample", "lp"] = "sample"


class RobustSet(_Robust, PlainSet):
    estimator = "xstab.rope.robust:RobustDecisionSet"
    plain = "plain_set"


class Muse(_Rules):
    estimator = "xstab.rope.baselines:Muse"
    max_subgroups: Count = 5


class Lime(Method):
    estimator = "xstab.rope.attribution_baselines:GlobalLime"
    representatives: Count = 10
    pool: Count = 100
    samples: Annotated[Count, Field(ge=2)] = 1000


class Shap(Lime):
    estimator = "xstab.rope.attribution_baselines:GlobalShap"


METHODS: dict[str, type[Method]] = {
    "lime": Lime,
    "shap": Shap,
    "muse": Muse,
    "plain_linear": PlainLinear,
    "plain_set": PlainSet,
    "robust_linear": RobustLinear,
    "robust_set": RobustSet,
}
