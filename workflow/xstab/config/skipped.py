"""What a study leaves out because it cannot work or would do nothing, each with the reason."""

from itertools import product
from typing import Any

from xstab.config.kinds import Choice
from xstab.config.models import Model
from xstab.config.updates import AfterPlans, Augment, Update
from xstab.errors import XstabError


def is_single_network(model: Model) -> bool:
    return "sgd" in model.offers and model.options["members"] == 1


def unsuited(models: list[Choice[Model]], others: list[Choice[Any]], where: str) -> list[str]:
    """The pairings that cannot work. A name with no other pairing is an error."""
    obstacles = {(m.name, o.name): o.settings.obstacle(m.settings) for m in models for o in others}
    for other in others:
        if all(reasons := [obstacles[model.name, other.name] for model in models]):
            raise XstabError(f"{where}: '{other.name}' suits no model, since {reasons[0]}.")
    for model in models:
        if all(reasons := [obstacles[model.name, other.name] for other in others]):
            raise XstabError(f"{where}: none suits the model '{model.name}', since {reasons[0]}.")
    return [f"{other} of {model}: {why}." for (model, other), why in obstacles.items() if why]


def check_explainer(explainer: str, models: list[Choice[Model]], where: str) -> None:
    """A study's reasons are those of all its models, so none can be left out."""
    for model in models:
        own, why = model.settings, None
        if explainer == "native" and "trees" not in own.offers:
            why = "has no trees"
        if explainer == "points_below_max" and "sgd" in own.offers:
            why = "is no sum of one term for each feature"
        if why:
            raise XstabError(
                f"{where}: {explainer} cannot explain the model '{model.name}', which {why}. "
                "Give that model a study of its own."
            )


def check_no_plans(updates: list[Choice[Update]], where: str) -> None:
    """For a study without actions."""
    for update in updates:
        own = update.settings
        asked = {"margin", "plans", "periods"} & own.model_fields_set
        if isinstance(own, Augment) or (asked and isinstance(own, AfterPlans)):
            what = f"`{min(asked)}` of '{update.name}'" if asked else f"'{update.name}'"
            raise XstabError(f"{where}: {what} is about plans, so give `actions` under `reasons`.")


def ignored_settings(models: list[Choice[Model]], updates: list[Choice[Update]]) -> list[str]:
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


def without_theory(
    models: list[Choice[Model]], updates: list[Choice[Update]], where: str
) -> list[str]:
    """The models, and the updates of the others, that are not a single network."""
    others = [model.name for model in models if not is_single_network(model.settings)]
    if len(others) == len(models):
        raise XstabError(f"{where} needs a model of kind mlp, with one member.")
    others += [
        f"{update.name} of {model.name}"
        for model, update in product(models, updates)
        if model.name not in others
        and not is_single_network(update.settings.applied_to(model.settings))
    ]
    return [f"theory of {name}: the bounds are for a single network." for name in others]
