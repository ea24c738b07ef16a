"""The settings of a user's table, and the catalogue of built-in ones."""

import codecs
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from xstab.config.bundle import RESOURCES
from xstab.config.kinds import Settings, Several, block
from xstab.errors import suggest

Code = int | float | str
Task = Literal["binary", "multiclass", "regression"]


class Label(Settings):
    """With no `task`, `positive` or `above`, the values must be 0 and 1, or no and yes."""

    column: str
    task: Task = "binary"
    positive: bool | Code | list[bool | Code] | None = None
    above: float | Literal["median"] | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.positive is not None and self.above is not None:
            raise ValueError("give positive or above, not both.")
        if self.task != "binary" and (self.positive, self.above) != (None, None):
            raise ValueError("positive and above cut a label in two, so leave out task.")
        return self


def _one_of(*valid: str) -> AfterValidator:
    def check(given: str) -> str:
        if given not in valid:
            raise ValueError(f"it cannot be '{given}'. {suggest(given, valid)}")
        return given

    return AfterValidator(check)


def _codes(given: Any) -> Any:
    """A list of codes, or one for each column, from whatever holds them."""
    if isinstance(given, Mapping):
        return {str(column): _codes(codes) or [] for column, codes in given.items()}
    if given is None:
        return None
    codes = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    return [code if type(code) in (int, float) else str(code) for code in codes]


def _delimiter(mark: str) -> str:
    mark = "\t" if mark in ("tab", "\\t") else mark
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise ValueError(f"it must be one character, such as ';' or tab, not {mark!r}.")
    return mark


def _encoding(name: str) -> str:
    try:
        codecs.lookup(name or "utf-8")
    except LookupError:
        raise ValueError(f"'{name}' is unknown. Try utf-8, utf-16 or cp1252.") from None
    return name


class Reading(Settings):
    """How a file is read: the arguments of `xstab.read_table`, and the flags of the commands."""

    missing: Annotated[list[Code] | dict[str, list[Code]] | None, BeforeValidator(_codes)] = Field(
        None, description="another code for a missing value; may be repeated"
    )
    decimal: Annotated[str, _one_of(".", ",")] | None = Field(
        None, description="the decimal mark: a point or a comma"
    )
    date_order: Annotated[str, _one_of("dmy", "mdy", "ymd")] | None = Field(
        None, description="dmy, mdy or ymd"
    )
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = Field(
        None, description="one character, or tab"
    )
    encoding: Annotated[str, AfterValidator(_encoding)] | None = Field(
        None, description="such as cp1250"
    )
    sheet: int | str | None = Field(None, description="a name, or a number from 1")
    header_row: Annotated[int, Field(ge=0)] | None = Field(
        None, description="the row of column names, from 1; 0 for none"
    )
    types: dict[str, Annotated[str, _one_of("number", "category", "date", "text")]] | None = Field(
        None, description="number, category, date or text; may be repeated"
    )


class Table(Reading):
    """A user's file."""

    path: str
    label: Annotated[
        Label, block(Label), BeforeValidator(lambda v: {"column": v} if isinstance(v, str) else v)
    ]
    drop: Several[str] = []
    entity: str | None = None  # the column by which rows are held out together
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.2

    @property
    def task(self) -> Task:
        return self.label.task

    @property
    def reading(self) -> dict[str, Any]:
        """The keyword arguments of `read_table` that are set."""
        return self.model_dump(include=set(Reading.model_fields), exclude_none=True)


class Download(Settings):
    sha256: str
    urls: list[str] = []


class Builtin(Settings):
    recipe: str
    task: Task = "binary"
    rows: int
    features: int
    held_out: float
    credit: str
    megabytes: int = 0  # that reading its files takes, if that is much
    files: dict[str, Download] = {}


@cache
def catalogue() -> dict[str, Builtin]:
    """The built-in datasets, by name."""
    entries = yaml.safe_load((RESOURCES / "datasets.yaml").read_text(encoding="utf-8"))
    return {name: Builtin.model_validate(entry) for name, entry in entries.items()}
