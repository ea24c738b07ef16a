"""What a study's models are put through: its shifts, and the controls of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from xstab.config.shifts import Natural, Rolling, Shift
from xstab.config.study import Study
from xstab.plan import data, reasons
from xstab.plan.chain import Link, chain
from xstab.plan.data import Data, Versions
from xstab.plan.job import Job
from xstab.plan.planner import Planner


@dataclass(frozen=True)
class Change:
    """A shift or a control: what the updated models meet that the base models did not."""

    name: str
    versions: Versions
    trained_on: Data  # by the base models: `versions.base`, deals of the rows, or a chain's earlier
    context: str  # shared by the shifts and controls with one base version and held-out rows
    rules: Job | None  # for reasons, if the study has them
    shift: Shift | None = None
    control: str | None = None
    links: tuple[Link, ...] = ()  # of a rolling shift, whose `versions` are its first link's
    link: dict[str, Any] | None = None  # the names of one link, and what it is compared `against`
    notes: tuple[str, ...] = ()


def changes(planner: Planner, study: Study, raw: bool) -> list[Change]:
    """The shifts, then the controls of each context. `raw` is that of the models' encoding."""
    shifts = []
    contexts: dict[tuple[str, ...], Change] = {}
    for choice in study.shifts:
        change = _shifted(planner, study, choice.name, choice.settings, raw)
        v = change.versions
        key = (choice.name,) if change.links else (v.base.job.name, v.held_out.job.name, v.side)
        shifts.append(replace(change, context=contexts.setdefault(key, change).context))

    controls: list[Change] = []
    for first in contexts.values():
        suffix = f"[{first.context}]" if first.context and len(contexts) > 1 else ""
        for control in dict.fromkeys(study.settings.controls):
            if control != "resample" or isinstance(first.shift, Natural | Rolling):
                controls += _controls(planner, study, first, control, f"control:{control}{suffix}")
    return shifts + controls


def _shifted(planner: Planner, study: Study, name: str, shift: Shift, raw: bool) -> Change:
    asked = study.settings
    if isinstance(shift, Rolling):
        found = chain(planner, asked.dataset, shift, raw, asked.reasons)
        v, links = found.links[0].versions, tuple(found.links)
        return Change(name, v, v.base, name, found.rules, shift, links=links, notes=(*found.notes,))
    v = data.versions(planner, asked.dataset, shift, study.draws, raw)
    table = data.prepared(planner, asked.dataset)
    rules = reasons.settle(planner, table, v.base, asked.reasons) if asked.reasons else None
    return Change(name, v, v.base, name if isinstance(shift, Natural) else "", rules, shift)


def _controls(
    planner: Planner, study: Study, of: Change, control: str, name: str
) -> Iterator[Change]:
    """A link has the controls of a single update, from the previous and the first model's rows.

    One update of random deals is no null for a whole chain, so `resample` has only the former.
    """
    starts: list[tuple[Versions, Data, dict[str, Any] | None]] = [
        (link.versions, rows, link.names | {"against": against})
        for link in of.links
        for against, rows in (("previous", link.previous), ("first", link.versions.base))
        if (control, against) != ("resample", "first")
    ]
    for versions, before, link in starts or [(of.versions, of.versions.base, None)]:
        after = before
        if control == "resample":
            before, after = data.dealt(planner, replace(versions, base=before), study.deals)
        versions = replace(versions, shifted=after)
        yield Change(name, versions, before, of.context, of.rules, None, control, link=link)
