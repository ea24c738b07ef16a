"""A surrogate study: black boxes on one source of rows, methods that imitate them, and shifts."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from xstab.config.kinds import Choice, Count, Finite, Kind, Settings, block, expand, validate
from xstab.config.models import MODELS
from xstab.config.shifts import SHIFTS, Shift
from xstab.config.study import Axis
from xstab.config.surrogate_methods import METHODS, SurrogateMethod
from xstab.errors import XstabError


class Simulation(Settings):
    """Standard normal features with one common correlation, drawn anew for each trial."""

    rows: Annotated[Count, Field(ge=50, le=10_000_000)] = 2000
    features: Annotated[Count, Field(ge=5)] = 10
    correlation: Annotated[Finite, Field(le=1)] = 0.99


class Moment(Shift):
    """The correlation falls by `size`, or the mean or the variance rises by it."""

    magnitude_key = "size"
    size: Finite


class KnownBox(Kind):
    """A random black box whose weights or rules are known, in place of a trained model."""

    @property
    def family(self) -> str:
        return "linear" if self.kind.endswith("linear") else "rules"


MOMENTS: dict[str, type[Shift]] = dict.fromkeys(("correlation", "mean", "variance"), Moment)
KNOWN_BOXES: dict[str, type[Kind]] = dict.fromkeys(
    ("linear", "multi_linear", "decision_set", "multi_decision_set"), KnownBox
)


class SurrogateSettings(Settings):
    dataset: str | None = None
    simulate: Annotated[Simulation, block(Simulation)] | None = None
    description: str = ""
    trials: Count | None = None
    shifts: Axis = {}
    models: Axis = {"mlp": {"weight_decay": 0.001}}
    methods: Axis = dict.fromkeys(METHODS)


@dataclass(frozen=True)
class SurrogateStudy:
    """A study with its sweeps written out and its defaults filled in."""

    name: str
    settings: SurrogateSettings
    trials: int
    shifts: list[Choice[Shift]]
    models: list[Choice[Any]]
    methods: list[Choice[SurrogateMethod]]

    def resolved(self) -> dict[str, Any]:
        """Every setting, as JSON."""
        axes = {
            axis: [{"name": c.name, **c.settings.model_dump()} for c in getattr(self, axis)]
            for axis in ("shifts", "models", "methods")
        }
        return self.settings.model_dump() | axes | {"trials": self.trials}

    def methods_for(self, model: Kind) -> list[Choice[SurrogateMethod]]:
        """A known box is imitated only in its own form: weights by weights, rules by rules."""
        if not isinstance(model, KnownBox):
            return self.methods
        return [method for method in self.methods if method.settings.family == model.family]


def parse_surrogates(name: str, raw: Any, *, trials: int) -> SurrogateStudy:
    """Validate one entry of `surrogates`."""
    where = f"surrogates.{name}"
    given = validate(SurrogateSettings, raw, where)
    if (given.dataset is None) == (given.simulate is None):
        raise XstabError(f"{where}: give either `dataset` or `simulate`.")
    for axis, simulated in (("shifts", MOMENTS), ("models", KNOWN_BOXES)):
        for key, entry in getattr(given, axis).items():
            kind = entry.get("kind", key) if isinstance(entry, dict) else key
            if given.dataset is not None and kind in list(simulated):
                raise XstabError(f"{where}.{axis}.{key} needs `simulate` in place of `dataset`.")

    boxes: dict[str, type[Kind]] = {**MODELS, **(KNOWN_BOXES if given.simulate else {})}
    models = expand(boxes, given.models, f"{where}.models")
    shifts = []
    if given.shifts or not all(isinstance(model.settings, KnownBox) for model in models):
        shifts = expand(MOMENTS if given.simulate else SHIFTS, given.shifts, f"{where}.shifts")
    if given.simulate:
        _check_moments(given.simulate, shifts, where)
    for shift in shifts:
        if unused := sorted(shift.settings.model_fields_set & {"mode", "evaluate_on"}):
            raise XstabError(
                f"{where}.shifts.{shift.name}.{unused[0]} has no effect here: a black box is "
                "trained on the old rows alone, and measured on the new ones. Remove it."
            )

    methods = expand(METHODS, given.methods, f"{where}.methods")
    study = SurrogateStudy(name, given, given.trials or trials, shifts, models, methods)
    suited = [[m.name for m in study.methods_for(model.settings)] for model in models]
    idle = [model.name for model, names in zip(models, suited, strict=True) if not names]
    idle += [m.name for m in methods if not any(m.name in names for names in suited)]
    if idle and "methods" in given.model_fields_set:
        raise XstabError(
            f"{where}: nothing suits '{idle[0]}', since a linear black box takes linear methods "
            "and a decision set takes rules."
        )
    return study


def _check_moments(source: Simulation, shifts: list[Choice[Any]], where: str) -> None:
    lowest = -1 / (source.features - 1)
    correlations = {f"{where}.simulate": source.correlation}
    for shift in shifts:
        key, size = f"{where}.shifts.{shift.name}.size={shift.settings.size:g}", shift.settings.size
        if shift.settings.kind == "correlation":
            correlations[key] = round(source.correlation - size, 12)
        elif shift.settings.kind == "variance" and size <= -1:
            raise XstabError(f"{key}: the variance starts at 1, and must stay above 0.")
    for key, correlation in correlations.items():
        if not lowest <= correlation <= 1:
            raise XstabError(
                f"{key}: the correlation would be {correlation:g}, and that of "
                f"{source.features} features must lie between {lowest:.3g} and 1."
            )
