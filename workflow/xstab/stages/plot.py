"""Draw a study's figures."""

from itertools import chain
from pathlib import Path

from xstab.plan.job import Job
from xstab.report.shared import theme
from xstab.report.stability.plot_changes import change_figures
from xstab.report.stability.plot_networks import sensitivity_figures, theory_figures
from xstab.report.stability.plot_periods import period_figures
from xstab.report.stability.plot_summary import recommendation_figures, verdict_figures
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
    recommendation_figures,
)


def run(job: Job) -> None:
    results = Path(job.output).parents[1]
    study = load_study(results, read_manifest(results, job.settings["study"]))
    theme.save_all(chain.from_iterable(draw(study) for draw in DRAWERS), Path(job.output))


def surrogates(job: Job) -> None:
    results = Path(job.output).parents[1]
    study = load_surrogates(results, read_manifest(results, job.settings["study"]))
    theme.save_all(surrogate_figures(study), Path(job.output))
