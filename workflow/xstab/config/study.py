"""A study: one dataset, and every combination of its shifts, models, updates and explainers."""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from xstab.config.explainers import EXPLAINERS, Explainer
from xstab.config.kinds import (
    Choice,
    Count,
    Positive,
    Settings,
    Size,
    as_list,
    block,
    expand,
    validate,
    with_values,
)
from xstab.config.models import MODELS, Decay, Model
from xstab.config.reasons import Reasons
from xstab.config.shifts import SHIFTS, Shift
from xstab.config.updates import UPDATES, Update
from xstab.errors import XstabError, suggest

Control = Literal["rounding", "order", "init", "explainer"]
Axis = Annotated[
    dict[Any, Any],
    BeforeValidator(lambda v: dict.fromkeys(map(str, v)) if isinstance(v, list) else v),
]
_switch = BeforeValidator(lambda value: {} if value is True else None if value is False else value)


class Sensitivity(Settings):
    """Values to try, one setting at a time, on each network of the study."""

    learning_rate: Annotated[list[Positive], BeforeValidator(as_list)] = []
    lr_decay: Annotated[list[Decay], BeforeValidator(as_list)] = []
    batch_size: Annotated[list[Count], BeforeValidator(as_list)] = []
    epochs: Annotated[list[Count], BeforeValidator(as_list)] = []


class Theory(Settings):
    matched_rows: Annotated[Count, Field(ge=2)] = 500  # the Hungarian matching is cubic in this
    rows: Count = 16  # held-out rows, and
    points: Count = 8  # points between two weight vectors, for the gradient's Lipschitz constant


class Recommend(Settings):
    """What the recommendation ranks by. The defaults are the study's first k and explainer."""

    metric: Literal["sa", "cdc", "ssa", "fa", "ra", "sra"] = "sa"
    k: Count | None = None
    explainer: str | None = None
    tolerance: Size = 0.01  # of AUC


class Published(Settings):
    """The tables of `resources/published.csv` that a study measures.

    `code` and `text` say that it follows the authors' code or the paper's text. Each maps a
    published explainer or metric to the study's explainer for it, where the names differ.
    """

    tables: Annotated[list[Count], BeforeValidator(as_list)]
    code: dict[str, str] | None = None
    text: dict[str, str] | None = None


class StudySettings(Settings):
    dataset: str
    description: str = ""
    trials: Count | None = None
    draws: Count | None = None
    shifts: Axis
    models: Axis = {"mlp": {"weight_decay": 0.001}}
    updates: Axis = {"retrain": {}}
    explainers: Axis = {"saliency": {}}
    top_k: Annotated[list[Count], BeforeValidator(as_list), Field(min_length=1)] = [3, 5]
    controls: Annotated[list[Control], BeforeValidator(as_list)] = [
        "rounding",
        "order",
        "init",
        "explainer",
    ]
    sensitivity: Annotated[Annotated[Sensitivity, block(Sensitivity)] | None, _switch] = None
    theory: Annotated[Annotated[Theory, block(Theory)] | None, _switch] = None
    reasons: Annotated[Reasons, block(Reasons)] | None = None
    recommend: Annotated[Recommend, block(Recommend)] = Recommend()
    published: Annotated[Published, block(Published)] | None = None


@dataclass(frozen=True)
class Study:
    """A study with its sweeps written out and its defaults filled in."""

    name: str
    settings: StudySettings
    trials: int
    draws: int
    shifts: list[Choice[Shift]]
    models: list[Choice[Model]]
    updates: list[Choice[Update]]
    explainers: list[Choice[Explainer]]
    skipped: list[str]  # combinations that cannot work, and why

    def resolved(self) -> dict[str, Any]:
        """Every setting, as JSON."""
        axes = {
            axis: [{"name": c.name, **c.settings.model_dump()} for c in getattr(self, axis)]
            for axis in ("shifts", "models", "updates", "explainers")
        }
        return self.settings.model_dump() | axes | {"trials": self.trials, "draws": self.draws}


def parse_study(name: str, raw: Any, *, trials: int, draws: int) -> Study:
    """Validate one entry of `studies`."""
    where = f"studies.{name}"
    given = validate(StudySettings, raw, where)
    shifts = expand(SHIFTS, given.shifts, f"{where}.shifts")
    models = expand(MODELS, given.models, f"{where}.models")
    updates = expand(UPDATES, given.updates, f"{where}.updates")
    explainers = expand(EXPLAINERS, given.explainers, f"{where}.explainers")

    for update in updates:
        if "reasons" in update.settings.needs and not given.reasons:
            raise XstabError(
                f"{where}.updates.{update.name} needs to know who is declined. Add to the study, "
                "for example, reasons: {adverse: positive, decline_rate: 0.3}."
            )
    skipped = _skipped(models, updates, f"{where}.updates")
    skipped += _ignored(models, updates)
    skipped += _skipped(models, explainers, f"{where}.explainers")
    if given.theory:
        others = [model.name for model in models if not is_single_network(model.settings)]
        if len(others) == len(models):
            raise XstabError(f"{where}.theory needs a model of kind mlp, with one member.")
        others += [
            f"{update.name} of {model.name}"
            for model, update in product(models, updates)
            if model.name not in others
            and not is_single_network(update.settings.applied_to(model.settings))
        ]
        skipped += [f"theory of {name}: the bounds are for a single network." for name in others]
    if given.sensitivity:
        if not any("sgd" in model.settings.offers for model in models):
            raise XstabError(f"{where}.sensitivity needs a model of kind mlp.")
        models += _variations(models, given.sensitivity)

    names = [choice.name for choice in explainers]
    if (wanted := given.recommend.explainer) not in (None, *names):
        raise XstabError(f"{where}.recommend: no explainer '{wanted}'. {suggest(wanted, names)}")
    if given.recommend.k not in (None, *given.top_k):
        raise XstabError(f"{where}.recommend: k must be one of top_k, which is {given.top_k}.")
    counts = given.trials or trials, given.draws or draws
    return Study(name, given, *counts, shifts, models, updates, explainers, skipped)


def is_single_network(model: Model) -> bool:
    return "sgd" in model.offers and model.options["members"] == 1


def _skipped(models: list[Choice[Model]], others: list[Choice[Any]], where: str) -> list[str]:
    """The pairings that cannot work. A name with no other pairing is an error."""
    obstacles = {(m.name, o.name): o.settings.obstacle(m.settings) for m in models for o in others}
    for side, name in [(1, o.name) for o in others] + [(0, m.name) for m in models]:
        own = [reason for pair, reason in obstacles.items() if pair[side] == name]
        if all(own):
            subject = f"'{name}' suits no model" if side else f"none suits the model '{name}'"
            raise XstabError(f"{where}: {subject}, since {own[0]}.")
    return [f"{other} of {model}: {why}." for (model, other), why in obstacles.items() if why]


def _ignored(models: list[Choice[Model]], updates: list[Choice[Update]]) -> list[str]:
    """The settings that were given, and do nothing to a model."""
    found = []
    for model in models:
        idle, given = model.settings.idle, model.settings.model_fields_set
        found += [
            f"the setting {key} of {model.name}: {idle[key]}." for key in idle if key in given
        ]
        found += [
            f"the setting {key} of {update.name} for {model.name}: {why}."
            for update in updates
            if not update.settings.obstacle(model.settings)
            for key, why in update.settings.ignored(model.settings).items()
        ]
    return found


def _variations(models: list[Choice[Model]], sensitivity: Sensitivity) -> list[Choice[Model]]:
    return [
        Choice(with_values(m.name, {key: value}), m.settings.model_copy(update={key: value}), key)
        for m in models
        if "sgd" in m.settings.offers
        for key, values in sensitivity.model_dump().items()
        for value in dict.fromkeys(values)
    ]
