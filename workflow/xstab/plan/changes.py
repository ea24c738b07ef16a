"""What a study's models are put through: its shifts, and the controls of each."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from xstab.config.actions import read_actions
from xstab.config.audit import Reasons
from xstab.config.shifts import Natural, Rolling, Shift
from xstab.config.study import Study
from xstab.errors import XstabError
from xstab.plan import data, digest
from xstab.plan.data import Data, Versions
from xstab.plan.job import Job
from xstab.plan.planner import Planner, slug_of

SURVEY = "xstab.stages.periods:survey"  # by name, since it needs pandas


@dataclass(frozen=True)
class Link:
    """One update of a chain. Its `versions.base` is the first model's rows."""

    versions: Versions
    previous: Data  # the rows of the model that it updates
    names: dict[str, Any]  # for the manifest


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
        rows = change.versions
        shared = (rows.base.job.name, rows.held_out.job.name, rows.side)
        key = (choice.name,) if change.links else shared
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
        return _chain(planner, study, name, shift, raw)
    versions = data.versions(planner, asked.dataset, shift, study.draws, raw)
    table = data.prepared(planner, asked.dataset)
    rules = _rules(planner, table, versions.base, asked.reasons) if asked.reasons else None
    context = name if isinstance(shift, Natural) else ""
    return Change(name, versions, versions.base, context, rules, shift)


def _chain(planner: Planner, study: Study, name: str, shift: Rolling, raw: bool) -> Change:
    """A `rolling` shift is the one case in which planning reads the table."""
    table = data.prepared(planner, study.settings.dataset)
    found = _surveyed(planner, table.job, shift)

    def version(period: dict[str, Any], before: Data | None) -> Data:
        day = str(period["rows"]["between"][1]).partition("T")[0]
        job = planner.stored(
            "shift",
            "periods",
            f"{data.form_slug(table, raw)}-{period['rows']['part']}-to-{day}",
            inputs={"before": before.job} if before else {},
            sources={"table": table.job.output},
            settings=period["rows"] | {"raw": raw},
            label=f"Taking the rows of {period['name']}",
            **table.cost(70),
        )
        return Data(job, period["count"], len(found["features"]))

    first = previous = version(found["trained"][0], None)
    links: list[Link] = []
    for at, (added, judged) in enumerate(zip(found["added"], found["judged"], strict=True), 1):
        trained = version(found["trained"][at], previous)
        names = {"number": at, "period": added, "judged_on": judged["name"]}
        names |= {"trained_on": found["trained"][at]["name"], "first": found["trained"][0]["name"]}
        names |= {"trained_rows": trained.rows, "judged_rows": judged["count"]}
        names["after"] = links[-1].names["period"] if links else None
        versions = Versions(first, trained, version(judged, trained), "all")
        links.append(Link(versions, previous, names))
        previous = trained
    known = {key: found[key] for key in ("features", "classes")}
    asked, notes = study.settings.reasons, tuple(found["notes"])
    rules = _rules(planner, table, first, asked, known) if asked else None
    return Change(name, links[0].versions, first, name, rules, shift, links=(*links,), notes=notes)


def _surveyed(planner: Planner, table: Job, shift: Rolling) -> dict[str, Any]:
    if (key := digest.of_json([table.name, shift.options])) not in planner.surveys:
        downloads = [
            job for job in planner.plan.jobs.values() if job.output in table.inputs.values()
        ]
        try:
            survey = pkgutil.resolve_name(SURVEY)
            planner.surveys[key] = survey(table, downloads, planner.directory, shift.options)
        except MemoryError:
            raise XstabError(
                f"{table.label} ran out of memory while its periods were found."
            ) from None
    return planner.surveys[key]


def _rules(
    planner: Planner, table: Data, base: Data, asked: Reasons, known: dict[str, Any] | None = None
) -> Job:
    """Plan the rules for reasons on one version of the data. A file of codes counts by its content.

    Where the table's `features` and `classes` are `known`, the rest of it plays no part.
    """
    settings: dict[str, Any] = {"rules": asked.rules}
    paths = {}
    if isinstance(asked.codes, str):
        path, checksum = planner.file(asked.codes, "reasons.codes")
        paths = {"codes": str(path)}
        settings = {"rules": asked.rules | {"codes": path.suffix.lower()}, "checksum": checksum}
    if (actions := asked.actions) is not None:
        given = planner.file(actions, "reasons.actions")[0] if isinstance(actions, str) else actions
        read = read_actions(given).items()
        settings["actions"] = {name: own.model_dump(exclude_defaults=True) for name, own in read}
    return planner.stored(
        "reasons",
        "reasons:settle",
        f"{slug_of(base.job)}-rules",
        inputs={"base": base.job} | ({} if known else {"table": table.job}),
        settings=settings | (known or {}),
        paths=paths,
        label=f"Checking the rules for reasons on {slug_of(table.job)}",
    )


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
            before, after = [
                data.dealt(planner, before, versions.shifted, study.deals, side)
                for side in ("old", "new")
            ]
        versions = replace(versions, shifted=after)
        yield Change(name, versions, before, of.context, of.rules, None, control, link=link)
