"""A study: one dataset, and every combination of its shifts, models, updates and explainers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from xstab.config.audit import Reasons
from xstab.config.explainers import EXPLAINERS, Explainer
from xstab.config.kinds import (
    Choice,
    Count,
    Positive,
    Settings,
    Several,
    Size,
    block,
    expand,
    validate,
    with_values,
)
from xstab.config.models import MODELS, Decay, Model
from xstab.config.own import OwnExplainer, OwnShift, OwnUpdate
from xstab.config.own_models import OwnModel
from xstab.config.shifts import SHIFTS, Natural, Rolling, Shift
from xstab.config.skipped import (
    check_explainer,
    check_no_plans,
    ignored_settings,
    unsuited,
    without_theory,
)
from xstab.config.updates import UPDATES, Update
from xstab.errors import XstabError, suggest

Control = Literal["rounding", "order", "init", "explainer", "resample"]
BY_REASONS = ("same_reasons", "same_main_reason", "advice_holds", "plans_honoured")
NEEDS_REASONS = (
    "needs to know who is declined. Add to the study, for example, "
    "reasons: {adverse: CLASS, decline_rate: 0.3}."
)
MOST_DEFAULT_DEALS = 10
Axis = Annotated[
    dict[Any, Any],
    BeforeValidator(lambda v: dict.fromkeys(map(str, v)) if isinstance(v, list) else v),
]
_or_boolean = BeforeValidator(lambda v: ({} if v else None) if isinstance(v, bool) else v)


class Sensitivity(Settings):
    """Values to try, one setting at a time, on each network of the study."""

    learning_rate: Several[Positive] = []
    lr_decay: Several[Decay] = []
    batch_size: Several[Count] = []
    epochs: Several[Count] = []


class Theory(Settings):
    matched_rows: Annotated[Count, Field(ge=2)] = 500  # the Hungarian matching is cubic in this
    rows: Count = 16  # held-out rows, and
    points: Count = 8  # points between two weight vectors, for the gradient's Lipschitz constant


class Recommend(Settings):
    """What the recommendation ranks by. The defaults are the study's first k and explainer."""

    metric: Literal[
        "sa",
        "cdc",
        "ssa",
        "fa",
        "ra",
        "sra",
        "same_reasons",
        "same_main_reason",
        "advice_holds",
        "plans_honoured",
    ] = "sa"
    k: Count | None = None
    explainer: str | None = None
    tolerance: Size = 0.01  # of AUC, or of R squared


class Published(Settings):
    """The tables of `resources/published.csv` that a study measures.

    `code` and `text` say that it follows the authors' code or the paper's text. Each maps a
    published explainer or metric to the study's explainer for it, where the names differ.
    """

    tables: Several[Count]
    code: dict[str, str] | None = None
    text: dict[str, str] | None = None


class StudySettings(Settings):
    dataset: str
    description: str = ""
    trials: Count | None = None
    draws: Count | None = None
    splits: Annotated[Count, Field(le=100)] = 1
    deals: Annotated[Count, Field(ge=2, le=1000)] | None = None
    shifts: Axis
    models: Axis = {"mlp": {"weight_decay": 0.001}}
    updates: Axis = {"retrain": {}}
    explainers: Axis = {"saliency": {}}
    top_k: Annotated[Several[Count], Field(min_length=1)] = [3, 5]
    controls: Several[Control] = ["resample", "rounding", "order", "init", "explainer"]
    sensitivity: Annotated[Annotated[Sensitivity, block(Sensitivity)] | None, _or_boolean] = None
    theory: Annotated[Annotated[Theory, block(Theory)] | None, _or_boolean] = None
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
    task: str = "binary"
    assumed: tuple[str, ...] = ()  # what the config left unsaid, and a reader must be told

    @property
    def deals(self) -> int:
        """How often the control `resample` deals the rows."""
        return self.settings.deals or min(2 * self.trials, MOST_DEFAULT_DEALS)

    def resolved(self) -> dict[str, Any]:
        """Every setting, as JSON."""
        axes = {
            axis: [{"name": c.name, **c.settings.model_dump()} for c in getattr(self, axis)]
            for axis in ("shifts", "models", "updates", "explainers")
        }
        counts = {"trials": self.trials, "draws": self.draws, "deals": self.deals}
        return self.settings.model_dump() | axes | counts


def parse_study(name: str, raw: Any, *, trials: int, draws: int, folder: Path = Path()) -> Study:
    """Validate one entry of `studies`. A user's own code is run, from files in `folder`."""
    where = f"studies.{name}"
    given = validate(StudySettings, raw, where)
    shifts = expand(SHIFTS, given.shifts, f"{where}.shifts", OwnShift, folder)
    models = expand(MODELS, given.models, f"{where}.models", OwnModel, folder)
    updates = expand(UPDATES, given.updates, f"{where}.updates", OwnUpdate, folder)
    explainers = expand(EXPLAINERS, given.explainers, f"{where}.explainers", OwnExplainer, folder)

    skipped = unsuited(models, updates, f"{where}.updates")
    skipped += ignored_settings(models, updates)
    skipped += unsuited(models, explainers, f"{where}.explainers")
    asked_to_deal = "controls" in given.model_fields_set and "resample" in given.controls
    if asked_to_deal and not any(isinstance(s.settings, Natural | Rolling) for s in shifts):
        skipped.append("the control resample: it is for natural shifts, and the study has none.")
    if any(isinstance(shift.settings, Rolling) for shift in shifts):
        asked = [key for key in ("theory", "sensitivity") if getattr(given, key)]
        skipped += [f"{key} along the rolling shift: it is for a single update." for key in asked]
    if given.theory:
        skipped += without_theory(models, updates, f"{where}.theory")
    if given.sensitivity:
        if not any("sgd" in model.settings.offers for model in models):
            raise XstabError(f"{where}.sensitivity needs a model of kind mlp.")
        models += _variations(models, given.sensitivity)

    names = [choice.name for choice in explainers]
    if (wanted := given.recommend.explainer) not in (None, *names):
        raise XstabError(f"{where}.recommend: no explainer '{wanted}'. {suggest(wanted, names)}")
    if given.recommend.k not in (None, *given.top_k):
        raise XstabError(f"{where}.recommend: k must be one of top_k, which is {given.top_k}.")
    if given.recommend.metric in BY_REASONS and not given.reasons:
        raise XstabError(f"{where}.recommend: {given.recommend.metric} {NEEDS_REASONS}")
    if given.recommend.metric == "plans_honoured" and not (given.reasons and given.reasons.actions):
        raise XstabError(f"{where}.recommend: plans_honoured needs `actions` under `reasons`.")
    if not (given.reasons and given.reasons.actions):
        check_no_plans(updates, f"{where}.updates")
    elif not given.reasons.decides and given.reasons.adverse in ("high", "low"):
        raise XstabError(f"{where}.reasons: `actions` need a `threshold` or a `decline_rate`.")
    if given.reasons:
        check_explainer(given.reasons.explainer, models, f"{where}.reasons")
    if given.reasons and "metric" not in given.recommend.model_fields_set:
        by_reasons = given.recommend.model_copy(update={"metric": BY_REASONS[0]})
        given = given.model_copy(update={"recommend": by_reasons})
    counts = given.trials or trials, given.draws or draws
    return Study(name, given, *counts, shifts, models, updates, explainers, skipped)


def _variations(models: list[Choice[Model]], sensitivity: Sensitivity) -> list[Choice[Model]]:
    return [
        Choice(with_values(m.name, {key: value}), m.settings.model_copy(update={key: value}), key)
        for m in models
        if "sgd" in m.settings.offers
        for key, values in sensitivity.model_dump().items()
        for value in dict.fromkeys(values)
    ]
