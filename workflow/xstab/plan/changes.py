"""What a study's models are put through: its shifts, and the controls of each."""

from dataclasses import dataclass, replace

from xstab.config.shifts import Natural, Shift
from xstab.config.study import Study
from xstab.plan import data, reasons
from xstab.plan.data import Data, Versions
from xstab.plan.job import Job
from xstab.plan.planner import Planner


@dataclass(frozen=True)
class Change:
    """A shift or a control: what the updated models meet that the base models did not."""

    name: str
    versions: Versions
    trained_on: Data  # by the base models: `versions.base`, or else deals of the rows
    context: str  # shared by the shifts and controls with one base version and held-out rows
    rules: Job | None  # for reasons, if the study has them
    shift: Shift | None = None
    control: str | None = None


def changes(planner: Planner, study: Study, raw: bool) -> list[Change]:
    """The shifts, then the controls of each context. `raw` is that of the models' encoding."""
    shifts, asked = [], study.settings
    contexts: dict[tuple[str, str, str], Change] = {}
    for choice in study.shifts:
        shift = choice.settings
        v = data.versions(planner, asked.dataset, shift, study.draws, raw)
        table = data.prepared(planner, asked.dataset)
        rules = reasons.settle(planner, table, v.base, asked.reasons) if asked.reasons else None
        context = choice.name if isinstance(shift, Natural) else ""
        change = Change(choice.name, v, v.base, context, rules, shift)
        first = contexts.setdefault((v.base.job.name, v.held_out.job.name, v.side), change)
        shifts.append(replace(change, context=first.context))

    controls = []
    for first in contexts.values():
        suffix = f"[{first.context}]" if first.context and len(contexts) > 1 else ""
        for control in dict.fromkeys(asked.controls):
            before = after = first.versions.base
            if control == "resample":
                if not isinstance(first.shift, Natural):
                    continue
                before, after = data.dealt(planner, first.versions, study.deals)
            name, versions = f"control:{control}{suffix}", replace(first.versions, shifted=after)
            controls.append(
                Change(name, versions, before, first.context, first.rules, None, control)
            )
    return shifts + controls
