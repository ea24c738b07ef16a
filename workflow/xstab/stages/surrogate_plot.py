"""Draw a surrogate study's figures."""

from pathlib import Path

from xstab.plan.job import Job
from xstab.report import theme
from xstab.report.surrogate_plots import surrogate_figures
from xstab.report.surrogate_results import load_surrogates
from xstab.store.manifest import read_manifest


def run(job: Job) -> None:
    folder = Path(job.output)
    results = folder.parents[1]
    study = load_surrogates(results, read_manifest(results, job.settings["study"]))
    theme.use_theme()
    theme.save_all(surrogate_figures(study), folder)
