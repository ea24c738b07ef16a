"""The data of a `rolling` shift: the one case in which planning reads the table."""

import pkgutil
from dataclasses import dataclass
from typing import Any

from xstab.config.audit import Reasons
from xstab.config.shifts import Rolling
from xstab.errors import XstabError
from xstab.plan import data, digest, reasons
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
class Chain:
    links: list[Link]
    rules: Job | None
    notes: list[str]


def chain(
    planner: Planner, dataset: str, shift: Rolling, raw: bool, asked: Reasons | None
) -> Chain:
    table = data.prepared(planner, dataset)
    found = _surveyed(planner, table.job, shift)

    def version(period: dict[str, Any], before: Data | None) -> Data:
        rows = Data(table.job, period["count"], len(found["features"]))
        day = str(period["rows"]["between"][1]).partition("T")[0]
        job = planner.stored(
            "shift",
            "periods",
            f"{slug_of(table.job)}{'-raw' * raw}-{period['rows']['part']}-to-{day}",
            inputs={"before": before.job} if before else {},
            sources={"table": table.job.output},
            settings=period["rows"] | {"raw": raw},
            label=f"Taking the rows of {period['name']}",
            **table.cost(70),
        )
        return Data(job, rows.rows, rows.features)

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
    rules = reasons.settle(planner, table, first, asked, known) if asked else None
    return Chain(links, rules, found["notes"])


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
