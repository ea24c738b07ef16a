"""Every use of a part of Snakemake that its documentation does not promise.

`workflow` is the Snakefile's. If a later Snakemake lacks the part, the function gives the answer
for a plain local run, so that only a work-around is lost.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
DEFAULT_JOBS_PER_SECOND = 100


def or_else(fallback: T) -> Callable[[Callable[..., T]], Callable[..., T]]:
    def guard(function: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(function)
        def guarded(*arguments: Any) -> T:
            try:
                return function(*arguments)
            except (AttributeError, ImportError, TypeError):
                return fallback

        return guarded

    return guard


@or_else(True)
def is_main_process(workflow: Any) -> bool:
    """False in the Snakemake that runs one job on a node of a cluster."""
    return workflow.is_main_process


@or_else(list[Path]())
def config_files(workflow: Any) -> list[Path]:
    """The config files that have been read, by `--configfile` or by a directive."""
    return [Path(name) for name in workflow.overwrite_configfiles or workflow.configfiles]


@or_else(False)
def uses_conda(workflow: Any) -> bool:
    return "conda" in map(str, workflow.deployment_settings.deployment_method)


@or_else(False)
def gets_gpu(workflow: Any, rule: str) -> bool:
    """Whether a profile or `--set-resources` gives the rule a GPU."""
    given = dict(workflow.resource_settings.overwrite_resources.get(rule, {}).items())
    return "gpu" in given and str(given["gpu"].raw) != "0"


@or_else(None)
def forget_inputs(workflow: Any, output: str) -> None:
    """As `--cleanup-metadata` does. Snakemake would remake the file if an input had moved."""
    from snakemake.io import IOFile

    workflow.persistence.cleanup_metadata(IOFile(output))


@or_else(None)
def allow_braces_in_folder(workflow: Any) -> None:
    """Snakemake's lock files take braces in the folder's name for wildcards. Its database does
    not."""
    if "{" in str(Path.cwd()):
        from snakemake.settings.enums import PersistenceBackend

        workflow.workflow_settings.persistence_backend = PersistenceBackend.DB


@or_else(None)
def handle_sigterm(handler: Callable[..., None]) -> None:
    """The scheduler installs this method for SIGTERM. Its own waits for the running jobs."""
    from snakemake.scheduling.job_scheduler import JobScheduler

    JobScheduler.exit_gracefully = staticmethod(handler)


@or_else(None)
def lift_default_rate_limit(workflow: Any) -> None:
    """Under a rate limit, each finished job leaves Snakemake a timer that wakes it every second
    for the rest of the run. After a thousand jobs, that takes a whole core."""
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs / limiter.timespan >= DEFAULT_JOBS_PER_SECOND:
        workflow.scheduler.job_rate_limiter = None
