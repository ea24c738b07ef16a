"""The rule that all four axes follow: a name maps to settings, and a list is a sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from xstab.config.limits import excess
from xstab.errors import XstabError, suggest


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, but got {value}.")
    return value


Seed = Annotated[int, BeforeValidator(_no_boolean), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_no_boolean), Field(ge=1)]
Finite = Annotated[float, BeforeValidator(_no_boolean), Field(allow_inf_nan=False)]
Size = Annotated[float, BeforeValidator(_no_boolean), Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, BeforeValidator(_no_boolean), Field(gt=0, allow_inf_nan=False)]


def as_list(value: Any) -> Any:
    """Let one value stand for a list of one."""
    return value if value is None or isinstance(value, list | tuple) else [value]


T = TypeVar("T")
Several = Annotated[list[T], BeforeValidator(as_list)]


class Settings(BaseModel):
    """A block of the config. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Kind(Settings):
    """One kind of shift, model, update or explainer."""

    kind: str
    not_swept: ClassVar[tuple[str, ...]] = ()  # settings whose value really is a list
    magnitude_key: ClassVar[str | None] = None  # reported in its own column, not in the name
    nested: ClassVar[str | None] = None  # a block of settings, whose lists are sweeps too

    @property
    def short_kind(self) -> str:
        """For a file's name: of a user's code, only its NAME."""
        return self.kind.rpartition(":")[2]

    @classmethod
    def parse(cls, kind: str, raw: dict[str, Any], folder: Path) -> "Kind":
        """The settings of a kind that names a user's code, relative to `folder`."""
        raise NotImplementedError


class Called(Kind):
    """A kind whose settings are the keyword arguments of its function."""

    not_options: ClassVar[tuple[str, ...]] = ()  # but for these

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"kind", *self.not_options})


S = TypeVar("S", bound=Settings)
K = TypeVar("K", bound=Kind)


@dataclass(frozen=True)
class Choice(Generic[K]):
    """One point of an axis, such as `relu[weight_decay=0.01]`."""

    name: str
    settings: K
    varied: str | None = None  # the setting, if a sensitivity analysis added this choice


def validate(cls: type[S], raw: Any, where: str = "") -> S:
    """`raw` as `cls`, or an error that names the key under the dotted path `where`."""
    raw = {} if raw is None else raw
    if not isinstance(raw, Mapping):
        raise XstabError(_at(where, f"expected keys and values, but got {raw!r}."))
    for key in raw:
        if key not in cls.model_fields:
            raise XstabError(_at(where, f"unknown key '{key}'. {suggest(key, cls.model_fields)}"))
    try:
        settings = cls.model_validate(raw)
    except ValidationError as error:
        problem = error.errors()[0]
    else:
        for key, value in settings:
            if beyond := excess(key, value):
                raise XstabError(_at(f"{where}.{key}".lstrip("."), beyond))
        return settings
    key = ".".join(filter(None, [where, *map(str, problem["loc"][:1])]))
    if problem["type"] == "missing":
        raise XstabError(f"{key} is required.")
    if problem["type"] == "value_error":
        raise XstabError(_at(key, str(problem["ctx"]["error"])))
    expected = problem["msg"].removeprefix("Input ").split(", unable to")[0]
    raise XstabError(_at(key, f"{expected[0].lower()}{expected[1:]}, but is {problem['input']!r}."))


def block(cls: type[S]) -> BeforeValidator:
    """Validate a nested block with the same messages."""
    return BeforeValidator(lambda raw: raw if isinstance(raw, cls) else validate(cls, raw))


def settings_for(kinds: Mapping[str, type[K]], kind: str, raw: dict, where: str = "") -> K:
    """The validated settings of one kind."""
    return validate(_class_of(kinds, kind, where), {**raw, "kind": kind}, where or kind)


def expand(
    kinds: Mapping[str, type[K]],
    entries: Mapping[Any, Any],
    where: str,
    own: type[K] | None = None,
    folder: Path = Path(),
) -> list[Choice[K]]:
    """Every choice on an axis, with sweeps written out. `own` is the class for a user's code."""
    choices = []
    for name, entry in entries.items():
        path = f"{where}.{name}"
        if not isinstance(entry, Mapping | None):
            raise XstabError(f"{path}: expected settings such as {{}}, but got {entry!r}.")
        raw = dict(entry or {})
        kind = raw.pop("kind", name)
        is_code = isinstance(kind, str) and (":" in kind or kind.endswith(".py"))
        cls = own if own and is_code else _class_of(kinds, kind, path)
        if isinstance(inner := raw.get(cls.nested), Mapping):
            raw |= {f"{cls.nested}.{key}": value for key, value in inner.items()}
        swept = [k for k, v in raw.items() if isinstance(v, list) and k not in cls.not_swept]
        if empty := [key for key in swept if not raw[key]]:
            raise XstabError(f"{path}.{empty[0]}: the list is empty.")
        for values in product(*(raw[key] for key in swept)):
            shown = dict(zip(swept, values, strict=True))
            if cls is own:
                settings = _own_settings(cls, kind, raw | shown, folder, path)
            else:
                settings = settings_for(kinds, kind, raw | shown, path)
                shown = {key: getattr(settings, key) for key in swept if key != cls.magnitude_key}
            choice = Choice(with_values(str(name), shown), settings)
            if choice not in choices:
                choices.append(choice)
    if not choices:
        raise XstabError(f"{where} is empty. Choose from: {', '.join(kinds)}.")
    return choices


def _own_settings(cls: type[K], kind: str, raw: dict, folder: Path, where: str) -> K:
    given: dict[str, Any] = {}
    for key, value in raw.items():
        block, dot, inner = str(key).partition(".")
        if dot and block == cls.nested:
            given[block] = given[block] | {inner: value}
        else:
            given[str(key)] = value
    try:
        return cast(K, cls.parse(kind, given, folder))
    except XstabError as error:
        raise XstabError(_at(where, str(error))) from None


def with_values(name: str, values: dict[str, Any]) -> str:
    """`relu` and {"beta": 5.0} -> `relu[beta=5]`."""
    parts = [f"{k}={v:.12g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items()]
    return f"{name}[{','.join(parts)}]" if parts else name


def _class_of(kinds: Mapping[str, type[K]], kind: Any, where: str) -> type[K]:
    if not isinstance(kind, str) or kind not in kinds:
        hint = " A name of your own needs `kind:` among its settings." if where else ""
        raise XstabError(_at(where, f"unknown kind '{kind}'. {suggest(kind, kinds)}{hint}"))
    return kinds[kind]


def _at(where: str, message: str) -> str:
    return f"{where}: {message}" if where else message
