"""A study's `reasons`: who is declined, and how their reasons are found."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from xstab.config.explainers import Rows, Samples
from xstab.config.kinds import Count, Finite, Positive, Settings, as_list

RULES = {"adverse", "threshold", "decline_rate", "codes", "max_reasons", "reference"}
Class = bool | int | float | str
Members = Annotated[list[str], BeforeValidator(as_list)]


def _mapping_or_file(codes: Any) -> Any:
    if not isinstance(codes, dict | str | None):
        raise ValueError("expected a file's path, or reasons such as {Debt: [debt, card_use]}.")
    return codes


class Reasons(Settings):
    """The settings that `xstab.compare` also has mean the same here."""

    adverse: Class | list[Class]  # or "positive" or "negative"; for a number, "high" or "low"
    threshold: Finite | None = None
    decline_rate: Annotated[Positive, Field(lt=1)] | None = None
    codes: Annotated[dict[str, Members] | str | None, BeforeValidator(_mapping_or_file)] = None
    max_reasons: Count = 4
    reference: Literal["old", "approved", "cutoff", "all"] = "old"

    rows: Rows = 1000
    explainer: Literal["auto", "kernel_shap", "lime"] = "auto"
    target: Literal["auto", "log_odds", "probability", "margin"] = "auto"
    samples: Samples | None = None
    background: Count | None = None

    @model_validator(mode="after")
    def _one_way_to_decline(self) -> Self:
        if self.threshold is not None and self.decline_rate is not None:
            raise ValueError("give either `threshold` or `decline_rate`, and not both.")
        return self

    @property
    def decides(self) -> bool:
        """False where no row is declined, and every row has reasons."""
        return (self.threshold, self.decline_rate) != (None, None)

    @property
    def rules(self) -> dict[str, Any]:
        """What defines a row's reasons. An update that keeps them depends on these alone."""
        return self.model_dump(include=RULES)

    @property
    def explaining(self) -> dict[str, Any]:
        """The keyword arguments of `xstab.compare` that say how reasons are measured."""
        return self.model_dump(exclude={*RULES, "rows"})
