"""Write a history's manifest, its tables, its figures and its page."""

from pathlib import Path

from xstab.history.result import load_history
from xstab.plan.job import Job
from xstab.report.history.plots import history_figures
from xstab.report.history.section import HistorySection
from xstab.report.shared import theme
from xstab.report.shared.page import render
from xstab.stages.record import RECORD, current_record
from xstab.store.atomic import write_text
from xstab.store.csv import write_csv
from xstab.store.manifest import write_manifest


def run(job: Job) -> None:
    folder, manifest = Path(job.output).parent, job.settings["manifest"]
    history = load_history(folder.parent, manifest)
    write_csv(history.figures, folder / "history.csv")
    for name in ("mix", "plans", "gates"):
        write_csv(getattr(history, name), folder / f"{name}.csv")
    theme.save_all(history_figures(history), folder / "figures")
    section = HistorySection(history, folder)
    write_text(render("history.html", history=section), folder / "report.html")
    write_text(section.markdown(), folder / "summary.md")
    write_text(current_record(), folder / RECORD)
    write_manifest(manifest, folder)
