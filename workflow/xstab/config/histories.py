"""A history: the versions of a model that were shipped, each with the applicants of its period."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator

from xstab.config.audit import NO_KEYWORDS, SIDES, AuditOptions
from xstab.config.datasets import Reading
from xstab.config.kinds import Finite, Settings, as_list, validate
from xstab.errors import XstabError, suggest

MOST_VERSIONS = 1000
Paths = Annotated[list[str] | None, BeforeValidator(as_list)]


class Version(Settings):
    """Where it says nothing, the history's own setting of that name holds."""

    model: str | None = None  # without one, the version before goes on as it was
    rows: str
    advice: Paths = None  # the plans that it issued
    label: str | None = None
    about: dict[str, Any] | str | None = None
    # These are its model's.
    adverse: Any = None
    threshold: Finite | None = None
    model_columns: Paths = None
    model_missing: float | None = None
    twins: Paths = None
    train: str | None = None


OF_A_MODEL = ("model", "adverse", "threshold", "model_columns", "model_missing", "twins", "train")
OF_A_SIDE = {"new_adverse": "adverse", "new_threshold": "threshold"}
OF_A_SIDE |= {f"{s}_{n}": f"model_{n}" for s in ("old", "new") for n in ("columns", "missing")}
SHARED = set(Version.model_fields) - {"model", "rows", "advice"}
OPTIONS = {*AuditOptions.model_fields, "fail_under", "fail_over"}
OPTIONS -= {*NO_KEYWORDS, *OF_A_SIDE, *Version.model_fields, "scores", "progress"}
KEYS = sorted({"versions", "baseline", "trust", *SHARED, *OPTIONS, *Reading.model_fields})


@dataclass(frozen=True)
class History:
    name: str
    versions: dict[str, Version]  # in order
    baseline: str
    options: dict[str, Any]  # the keywords of `compare` that hold for every version
    about: Any  # which each version's own adds to
    reading: dict[str, Any]  # the keywords of `read_table`
    trust: list[str]

    def resolved(self) -> dict[str, Any]:
        versions = {
            name: version.model_dump(mode="json") for name, version in self.versions.items()
        }
        return as_plain(vars(self) | {"versions": versions})


def parse_history(name: str, raw: Any) -> History:
    where = f"histories.{name}"
    if not isinstance(raw, Mapping) or not isinstance(raw.get("versions"), Mapping):
        raise XstabError(
            f"{where}.versions: expected each version's name with its files, as in "
            "2024Q1: {model: v1.json, rows: q1.csv}."
        )
    for key in set(raw) - set(KEYS):
        hint = suggest(key, KEYS)
        if key in OF_A_SIDE:
            hint = f"Give the history, or a version, its `{OF_A_SIDE[key]}`."
        if key in ("advice", "model", "rows"):
            hint = "Each version has its own."
        raise XstabError(f"{where}: unknown key '{key}'. {hint}")
    if not 0 < len(raw["versions"]) <= MOST_VERSIONS:
        raise XstabError(f"{where}.versions: give from 1 to {MOST_VERSIONS:,} versions.")
    if raw.get("base_margin") in SIDES:
        raise XstabError(
            f"{where}.base_margin: a version is the new model of one audit and the old one of the "
            "next, so say yes or no for them all."
        )
    versions = _versions(raw, f"{where}.versions")
    baseline = str(raw.get("baseline", next(iter(versions))))
    if baseline not in versions:
        raise XstabError(
            f"{where}.baseline: '{baseline}' is no version. {suggest(baseline, versions)}"
        )
    reading = validate(Reading, {k: v for k, v in raw.items() if k in Reading.model_fields}, where)
    options = {key: value for key, value in raw.items() if key in OPTIONS and value is not None}
    options |= {"group": as_list(options["group"])} if "group" in options else {}
    trust = list(map(str, as_list(raw.get("trust")) or ()))
    read = reading.model_dump(exclude_none=True)
    return History(name, versions, baseline, as_plain(options), raw.get("about"), read, trust)


def _versions(raw: Mapping[str, Any], where: str) -> dict[str, Version]:
    shared = {key: value for key, value in raw.items() if key in SHARED - {"about"}}
    found: dict[str, Version] = {}
    for key, entry in raw["versions"].items():
        if isinstance(key, float | bool | None):  # 1.10 and 1.1 are one number
            raise XstabError(f"{where}: YAML reads a name as {key}. Put that name in quotes.")
        own = validate(Version, entry, f"{where}.{key}")
        if own.model is None and not found:
            raise XstabError(f"{where}.{key}.model is required.")
        before = (
            {} if own.model else next(reversed(found.values())).model_dump(include={*OF_A_MODEL})
        )
        given = {name: value for name, value in entry.items() if name != "model" or value}
        found[str(key)] = validate(Version, shared | before | given, f"{where}.{key}")
    if len(found) < len(raw["versions"]):
        raise XstabError(f"{where}: two versions have the same name.")
    return found


def as_plain(value: Any) -> Any:
    """In JSON's types, where YAML has given a date."""
    if isinstance(value, Mapping):
        return {str(key): as_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_plain, value))
    return value if isinstance(value, str | int | float | None) else str(value)
