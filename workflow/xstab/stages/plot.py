"""Draw a study's figures."""

from itertools import chain
from pathlib import Path

from xstab.plan.job import Job
from xstab.report import theme
from xstab.report.plot_advice import advice_figures
from xstab.report.plot_changes import change_figures
from xstab.report.plot_sensitivity import sensitivity_figures
from xstab.report.plot_theory import theory_figures
from xstab.report.results import load_study
from xstab.store.manifest import read_manifest

DRAWERS = (change_figures, sensitivity_figures, theory_figures, advice_figures)


def run(job: Job) -> None:
    folder = Path(job.output)
    results = folder.parents[1]
    study = load_study(results, read_manifest(results, job.settings["study"]))
    theme.use_theme()
    theme.save_all(chain.from_iterable(draw(study) for draw in DRAWERS), folder)
