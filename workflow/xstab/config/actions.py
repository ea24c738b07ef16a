"""What an applicant can change, and the other settings of `xstab.advise`."""

import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from xstab.config.files import read_as_text
from xstab.config.kinds import Count, Finite, Positive, Settings, Size, as_list, validate
from xstab.errors import XstabError, about

FROZEN = "frozen"
EXAMPLE = "{direction: down, min: 0}"
MOST_CHANGES, MOST_PLANS = 10, 20


def _amount(given: Any) -> float | str:
    """A number above zero, or such a percentage."""
    text = str(given).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError(f"expected an amount above 0, such as 500 or 20%, but got {given!r}.")
    return f"{number:.15g}%" if text.endswith("%") else number


def _values(given: Any) -> Any:
    values = as_list(given)
    if values is not None and not len(values):
        raise ValueError("the list is empty.")
    return values


class Action(Settings):
    """How one feature may change."""

    direction: Literal["up", "down", "either"] | None = None
    to: Annotated[list[bool | int | float | str] | None, BeforeValidator(_values)] = None
    min: Finite | None = None
    max: Finite | None = None
    step: Positive | None = None  # targets are its multiples
    by_at_most: Annotated[float | str, BeforeValidator(_amount)] | None = None
    per: Positive | None = None  # this much costs 1, in place of the shift in percentiles
    effort: Positive = 1.0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.direction is None and self.to is None:
            raise ValueError(
                "say how it can change: a `direction` of up, down or either, or the values that "
                f"it may take, as in {{to: [36]}}. Write {FROZEN} if it cannot."
            )
        if self.to is not None and (self.min, self.max, self.step) != (None, None, None):
            raise ValueError("`to` lists every value, so leave out `min`, `max` and `step`.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"`min` is {self.min:g}, which is above the `max` of {self.max:g}.")
        return self

    @property
    def allowance(self) -> tuple[float, float]:
        """The largest change is the first, plus the second times the size of the present value."""
        if isinstance(self.by_at_most, str):
            return 0.0, float(self.by_at_most.removesuffix("%")) / 100
        return self.by_at_most or math.inf, 0.0


Actions = dict[str, Action]


def read_actions(given: Any) -> Actions:
    """The features that can change, by name, from a dictionary or the path of a YAML file."""
    if isinstance(given, str | PathLike):
        path = Path(given).expanduser()
        content = read_as_text(path, "Give each feature one line.")
        with about(f"in {path.name}"):
            return _parsed(content)
    with about("actions"):
        return _parsed(given)


def _parsed(content: Any) -> Actions:
    if not isinstance(content, Mapping):
        raise XstabError(f"expected a line for each feature, such as `debt: {EXAMPLE}`.")
    actions = {}
    for name, entry in content.items():
        if isinstance(entry, Action):
            actions[str(name)] = entry
        elif isinstance(entry, Mapping):
            given = {key: value for key, value in entry.items() if value is not None}
            actions[str(name)] = validate(Action, given, str(name))
        elif not isinstance(entry, str) or entry.strip().lower() != FROZEN:
            raise XstabError(
                f"{name}: expected {FROZEN}, or settings such as {EXAMPLE}, but got {entry!r}."
            )
    if not actions:
        raise XstabError(
            "every feature is frozen, so no plan is possible. Say how at least one can change, "
            f"as in `debt: {EXAMPLE}`."
        )
    return actions


class Asked(Settings):
    """What plans are wanted. `xstab.advise` describes each."""

    max_changes: Annotated[Count, Field(le=MOST_CHANGES)] = 3
    plans: Annotated[Count, Field(le=MOST_PLANS)] = 1
    margin: Size | None = None
    holds: Annotated[Positive, Field(le=1)] | None = None
    patience: Annotated[Positive, Field(le=1e6)] = 1.0
    threads: Annotated[Count, Field(le=1024)] | None = None

    @model_validator(mode="after")
    def _one_way_to_a_margin(self) -> Self:
        if self.margin is not None and self.holds is not None:
            raise ValueError("Give a `margin`, or `holds` to find one, but not both.")
        return self
