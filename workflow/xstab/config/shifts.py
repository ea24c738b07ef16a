"""The settings of each kind of shift."""

from datetime import date
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from xstab.config.kinds import Kind, Positive, Size, as_list

Levels = Annotated[list[bool | int | float | str], BeforeValidator(as_list), Field(min_length=1)]


class Shift(Kind):
    function: ClassVar[str]

    @property
    def magnitude(self) -> float | None:
        return getattr(self, self.magnitude_key) if self.magnitude_key else None

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments of `function`."""
        return self.model_dump(exclude={"kind", "mode", "evaluate_on", "path"})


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
    cutoff: Annotated[
        int | float | str, BeforeValidator(lambda v: v.isoformat() if isinstance(v, date) else v)
    ]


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
    "group": Group,
    "sample": Sample,
    "file": File,
}
