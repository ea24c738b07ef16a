"""What a study's settings must be for what its dataset predicts."""

from collections.abc import Iterator
from dataclasses import replace

from xstab.config.audit import Reasons
from xstab.config.study import NEEDS_REASONS, Study
from xstab.errors import XstabError

WORDS = {"binary": "two classes", "multiclass": "several classes", "regression": "a number"}
USUAL_REASONS = {
    "binary": Reasons(adverse="positive", decline_rate=0.3),
    "regression": Reasons(adverse="high"),
}


def for_task(study: Study, task: str) -> Study:
    """The study with its task, if its settings suit that."""
    if first := next(_mistakes(study, task), None):
        key, mistake = first
        raise XstabError(f"studies.{study.name}.{key}: the label is {WORDS[task]}, so {mistake}.")
    margins = [
        f"the target {e.settings.target} of {e.name} for {m.name}: among several classes, only the "
        "margin is a sum of leaves, so that is what it explains."
        for e in study.explainers
        for m in study.models
        if e.settings.suited_to(m.settings, task).target != e.settings.target
    ]
    return _with_reasons(replace(study, task=task, skipped=study.skipped + margins))


def _with_reasons(study: Study) -> Study:
    """The study with the usual `reasons`, if it gives none and an update needs them."""
    needy = next((u.name for u in study.updates if "reasons" in u.settings.needs), None)
    if study.settings.reasons or not needy:
        return study
    if study.task not in USUAL_REASONS:
        raise XstabError(f"studies.{study.name}.updates.{needy} {NEEDS_REASONS}")
    reasons = USUAL_REASONS[study.task]
    written = ", ".join(f"{k}: {v}" for k, v in reasons.model_dump(exclude_unset=True).items())
    note = (
        f"The study does not say whose reasons {needy} is to keep, so it assumes "
        f"`reasons: {{{written}}}`. Set `reasons` if that is not how the model is used."
    )
    settings = study.settings.model_copy(update={"reasons": reasons})
    return replace(study, settings=settings, assumed=(note,))


def _mistakes(study: Study, task: str) -> Iterator[tuple[str, str]]:
    for each in study.explainers:
        if each.settings.output is not None and task != "multiclass":
            yield f"explainers.{each.name}", "leave out `output`"
        if each.settings.target == "logit_sum" and task == "regression":
            yield f"explainers.{each.name}", "there are no logits to sum"
    for model in study.models:
        regresses = getattr(model.settings, "regresses", None)
        if regresses not in (None, task == "regression"):
            yield f"models.{model.name}", f"it needs a {'classifier' if regresses else 'regressor'}"
    if study.settings.reasons:
        yield from (("reasons", each) for each in _of_reasons(study.settings.reasons, task))
        if study.settings.recommend.metric == "advice_holds" and not study.settings.reasons.decides:
            yield "recommend", "advice_holds needs a `threshold` or a `decline_rate`"


def _of_reasons(reasons: Reasons, task: str) -> Iterator[str]:
    if task == "regression":
        if reasons.adverse not in ("high", "low"):
            yield "`adverse` must be high or low"
        if reasons.actions and not reasons.decides:
            yield "`actions` needs a `threshold` or a `decline_rate`"
        if reasons.reference == "cutoff" and not reasons.decides:
            yield "the reference `cutoff` needs a `threshold` or a `decline_rate`"
    elif not reasons.decides:
        yield (
            "give either `threshold`, the probability of the adverse class from which a row is "
            "declined, or `decline_rate`, the share of rows that each model declines"
        )
    elif not 0 <= (reasons.threshold or 0) <= 1:
        yield "`threshold` is a probability, from 0 to 1"
    elif task == "binary" and isinstance(reasons.adverse, list):
        yield "`adverse` must be one of them"
