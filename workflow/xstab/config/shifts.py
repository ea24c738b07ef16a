"""The settings of each kind of shift."""

from datetime import date
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from xstab.config.kinds import Called, Count, Positive, Several, Size

Levels = Annotated[Several[bool | int | float | str], Field(min_length=1)]
Time = Annotated[
    int | float | str, BeforeValidator(lambda v: v.isoformat() if isinstance(v, date) else v)
]


class Shift(Called):
    function: ClassVar[str]
    not_options = ("mode", "evaluate_on", "path")

    @property
    def magnitude(self) -> float | None:
        return getattr(self, self.magnitude_key) if self.magnitude_key else None


class Gaussian(Shift):
    function = "xstab.shifts.synthetic:gaussian"
    magnitude_key = "sigma"
    sigma: Size


class Zero(Shift):
    function = "xstab.shifts.synthetic:zero"
    magnitude_key = "rate"
    rate: Annotated[Size, Field(le=1)]


class Natural(Shift):
    """A shift that is in the data already: some rows are old and some are new."""

    seeded: ClassVar[bool] = False  # `function` also takes the config's `seed`

    mode: Literal["add", "replace"] = "add"
    evaluate_on: Literal["all", "old", "new"] = "all"


class Temporal(Natural):
    function = "xstab.shifts.natural:temporal"
    column: str
    cutoff: Time


class Rolling(Shift):
    """A chain of updates, period after period. `xstab.plan.changes` plans its data."""

    not_swept = ("cutoffs",)
    column: str
    every: Literal["month", "quarter", "year"] | None = None
    cutoffs: Annotated[list[Time], Field(min_length=2)] | None = None
    start: Time | None = None  # the first model trains on the periods before this
    end: Time | None = None
    window: Count | None = None  # the periods that a model trains on, or else all so far
    min_rows: Annotated[Count, Field(ge=10)] = 100

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if (self.every is None) == (self.cutoffs is None):
            raise ValueError("give either `every` (month, quarter or year) or a list of `cutoffs`.")
        return self


class Group(Natural):
    function = "xstab.shifts.natural:group"
    not_swept = ("old", "new")
    column: str
    old: Levels
    new: Levels | None = None  # every other level


class Sample(Natural):
    function = "xstab.shifts.natural:sample"
    seeded = True
    share: Annotated[Positive, Field(lt=1)]


class File(Natural):
    function = "xstab.shifts.extracts:merge"
    path: str
    id: str | None = None


SHIFTS: dict[str, type[Shift]] = {
    "gaussian": Gaussian,
    "zero": Zero,
    "temporal": Temporal,
    "rolling": Rolling,
    "group": Group,
    "sample": Sample,
    "file": File,
}
