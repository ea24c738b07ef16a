"""The settings of a user's table, and the catalogue of built-in ones."""

from functools import cache
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from xstab.config.bundle import RESOURCES
from xstab.config.kinds import Settings, Whole, as_list, block

Code = int | float | str


class Label(Settings):
    """With neither `positive` nor `above`, the values must be 0 and 1, or no and yes."""

    column: str
    positive: bool | Code | list[bool | Code] | None = None
    above: float | Literal["median"] | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.positive is not None and self.above is not None:
            raise ValueError("give positive or above, not both.")
        return self


class Table(Settings):
    """A user's file. The keys from `missing` on are the arguments of `xstab.read_table`."""

    path: str
    label: Annotated[
        Label, block(Label), BeforeValidator(lambda v: {"column": v} if isinstance(v, str) else v)
    ]
    drop: Annotated[list[str], BeforeValidator(as_list)] = []
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.2

    missing: Code | list[Code] | dict[str, Code | list[Code]] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: int | str | None = None
    header_row: Whole | None = None
    types: dict[str, Literal["number", "category", "date", "text"]] | None = None

    @property
    def reading(self) -> dict[str, Any]:
        """The keyword arguments of `read_table` that are set."""
        given = self.model_dump(exclude={"path", "label", "drop", "held_out"}, exclude_none=True)
        if isinstance(self.missing, dict):
            given["missing"] = {name: as_list(codes) for name, codes in self.missing.items()}
        elif self.missing is not None:
            given["missing"] = as_list(self.missing)
        return given


class Download(Settings):
    sha256: str
    urls: list[str] = []


class Builtin(Settings):
    recipe: str
    rows: int
    features: int
    held_out: float
    credit: str
    files: dict[str, Download] = {}


@cache
def catalogue() -> dict[str, Builtin]:
    """The built-in datasets, by name."""
    entries = yaml.safe_load((RESOURCES / "datasets.yaml").read_text(encoding="utf-8"))
    return {name: Builtin.model_validate(entry) for name, entry in entries.items()}
