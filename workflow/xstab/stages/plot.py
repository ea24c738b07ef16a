"""Draw a study's figures."""

from itertools import chain
from pathlib import Path

from xstab.plan.job import Job
from xstab.report.shared import theme
from xstab.report.stability.plot_advice import advice_figures
from xstab.report.stability.plot_changes import change_figures
from xstab.report.stability.plot_periods import period_figures
from xstab.report.stability.plot_sensitivity import sensitivity_figures
from xstab.report.stability.plot_theory import theory_figures
from xstab.report.stability.plot_verdict import verdict_figures
from xstab.report.stability.results import load_study
from xstab.report.surrogates.plots import surrogate_figures
from xstab.report.surrogates.results import load_surrogates
from xstab.store.manifest import read_manifest

DRAWERS = (
    verdict_figures,
    period_figures,
    change_figures,
    sensitivity_figures,
    theory_figures,
    advice_figures,
)


def run(job: Job) -> None:
    folder = Path(job.output)
    results = folder.parents[1]
    study = load_study(results, read_manifest(results, job.settings["study"]))
    theme.use_theme()
    theme.save_all(chain.from_iterable(draw(study) for draw in DRAWERS), folder)


def surrogates(job: Job) -> None:
    folder = Path(job.output)
    results = folder.parents[1]
    study = load_surrogates(results, read_manifest(results, job.settings["study"]))
    theme.use_theme()
    theme.save_all(surrogate_figures(study), folder)
