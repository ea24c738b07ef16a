"""Write the report, the terminal's summary, and the tables that span studies."""

from pathlib import Path

import pandas as pd

from xstab.history.result import load_history
from xstab.plan.job import Job
from xstab.report.history.section import HistorySection
from xstab.report.shared.page import plain_table, render, wrapped
from xstab.report.stability.claims import claims, verdict_grid
from xstab.report.stability.results import load_study
from xstab.report.stability.scorecard import reproduction, scorecard
from xstab.report.stability.section import Section
from xstab.report.surrogates.results import load_surrogates
from xstab.report.surrogates.section import SurrogateSection, overview
from xstab.store.atomic import write_text
from xstab.store.csv import write_csv
from xstab.store.manifest import read_manifest


def run(job: Job) -> None:
    results = Path(job.output).parent
    studies = [
        load_study(results, read_manifest(results, name)) for name in job.settings["studies"]
    ]
    sections = [Section(study, results / study.name) for study in studies]
    surrogates = [
        load_surrogates(results, read_manifest(results, n)) for n in job.settings["surrogates"]
    ]
    surrogate_sections = [SurrogateSection(study, results / study.name) for study in surrogates]
    manifests = [read_manifest(results, n, is_history=True) for n in job.settings["histories"]]
    histories = [HistorySection(load_history(results, m), results / m["study"]) for m in manifests]
    evidence, published = claims(studies), scorecard(studies)
    _write_or_remove(evidence if len(evidence) else None, results / "claims.csv")
    _write_or_remove(published, results / "reproduction.csv")

    verdicts = verdict_grid(evidence) if len(evidence) else None
    scored = reproduction(published) if published is not None else None
    text = [each.text() for each in sections] + [each.text() for each in surrogate_sections]
    text += [each.text() for each in histories]
    if verdicts is not None and len(studies) > 1:
        text.append("== Claims of Meyer et al. ==\n\n" + plain_table(verdicts))
    if scored:
        text.append(wrapped(scored["sentence"]))
    write_text("\n\n".join(text) + "\n", results / "summary.txt")

    details = evidence.drop(columns=["verdict", "q25", "q75"])
    context = {"studies": sections, "verdicts": verdicts, "reproduction": scored}
    context |= {"surrogates": surrogate_sections, "surrogate_overview": overview(surrogates)}
    write_text(render("report.html", **context, evidence=details, histories=histories), job.output)


def _write_or_remove(frame: pd.DataFrame | None, path: Path) -> None:
    """With no table to write, remove any that an earlier config left."""
    if frame is None:
        path.unlink(missing_ok=True)
    else:
        write_csv(frame, path)
