"""The plan of a whole run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xstab.config.limits import MOST_JOB_MB
from xstab.config.load import Config, parse_config
from xstab.errors import XstabError
from xstab.plan.histories import HistoryPlanner, plan_gate
from xstab.plan.job import RESULTS, Job, Plan
from xstab.plan.planner import Planner
from xstab.plan.reach import reading_source
from xstab.plan.study import StudyPlanner
from xstab.plan.surrogates import plan_surrogates


def plan_file(raw: Mapping[str, Any], source: Path, directory: Path = Path()) -> Plan:
    """Validate and plan the config that was read from `source`. Errors name that file."""
    try:
        return plan_config(parse_config(raw, source.resolve().parent), directory)
    except XstabError as error:
        raise XstabError(f"{source.name}: {error}") from None


@reading_source()
def plan_config(config: Config, directory: Path = Path()) -> Plan:
    planner = Planner(config, directory)
    finished: list[Job] = []
    for study in config.studies:
        planning = StudyPlanner(planner, study)
        manifest = planning.manifest()
        finished += _summaries(planner, manifest, planning.jobs, ("summarise", "plot"))
    for surrogates in config.surrogates:
        manifest, jobs = plan_surrogates(planner, surrogates)
        finished += _summaries(planner, manifest, jobs, ("summarise:surrogates", "plot:surrogates"))
    histories = [HistoryPlanner(planner, history).published() for history in config.histories]
    finished += histories
    for job in planner.plan.jobs.values():
        if job.megabytes > MOST_JOB_MB:
            raise XstabError(
                f"{job.label} would take about {job.megabytes / 1000:,.0f} GB of memory, and the "
                f"limit is {MOST_JOB_MB / 1000:,.0f} GB. Use smaller models, or fewer trials."
            )

    report = planner.published(
        "report",
        "report",
        f"{RESULTS}/report.html",
        inputs={job.name: job for job in finished},
        settings={
            "studies": [study.name for study in config.studies],
            "surrogates": [study.name for study in config.surrogates],
            "histories": [history.name for history in config.histories],
            "of": [job.digest for job in finished],
        },
        label="Writing the report",
        seconds=sum(job.seconds for job in finished) / 10,
        megabytes=sum(job.megabytes for job in finished),
    )
    plan_gate(planner, histories, report)
    return planner.plan


def _summaries(
    planner: Planner, manifest: dict[str, Any], jobs: list[Job], stages: tuple[str, str]
) -> list[Job]:
    """The two jobs that end any study: one writes its tables, and one draws its figures."""
    study, (summarise, plot) = manifest["study"], stages
    cells = len(manifest["cells"])
    summary = planner.published(
        f"summarise-{study}",
        summarise,
        f"{RESULTS}/{study}/manifest.json",
        inputs={job.name: job for job in jobs},
        settings={"manifest": manifest},
        label=f"Summarising {study}",
        seconds=cells / 10,
        megabytes=cells / 3,
    )
    figures = planner.published(
        f"plot-{study}",
        plot,
        f"{RESULTS}/{study}/figures",
        inputs={"manifest": summary},
        settings={"study": study, "of": summary.digest},
        label=f"Plotting {study}",
        seconds=5 + cells / 3,
        megabytes=cells / 3,
    )
    return [summary, figures]
