# `xstab.plan` turns the config into jobs, and each rule looks its job up by name.
#
#   results/_store/<rule>/<slug>-<digest>   named by all that determines it, and shared by studies
#   results/<study>/                        manifest, summaries and figures
#   results/_runs/<time>/                   each run's record, and the frozen plan that its jobs read

import os
import sys
from pathlib import Path

from snakemake.settings.enums import PersistenceBackend

# Snakemake's lock files take braces in the folder's name for wildcards. Its database does not.
if "{" in os.getcwd():
    workflow.workflow_settings.persistence_backend = PersistenceBackend.DB

# A checkout runs its own library, whichever is installed.
if Path(workflow.basedir, "workflow", "xstab").is_dir():
    sys.path.insert(0, str(Path(workflow.basedir, "workflow")))

from xstab.config.bundle import PACKAGE, ROOT
from xstab.errors import XstabError
from xstab.plan.job import DOWNLOADS, PLAN_VARIABLE, RESULTS, STORE, Plan
from xstab.report.shared.captions import CAPTIONS
from xstab.stages import record


def load_plan():
    if not workflow.is_main_process and PLAN_VARIABLE in os.environ:
        return Plan.read(os.environ[PLAN_VARIABLE])
    from xstab.config.files import check_file
    from xstab.plan.run import plan_file

    files = [Path(name) for name in workflow.overwrite_configfiles] or [ROOT / "config.yaml"]
    try:
        for path in files:
            check_file(path)
        return plan_file(config, files[-1])
    except XstabError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # Snakemake would print a traceback for any exception


PLAN = load_plan()
LOGS = f"{RESULTS}/logs"
ENVIRONMENT = str(ROOT / "envs" / "conda.yaml").replace("{", "{{").replace("}", "}}")
IN_CONDA = "conda" in {str(method) for method in workflow.deployment_settings.deployment_method}
LAUNCH = ["python" if IN_CONDA else sys.executable, "-P", str(PACKAGE / "stages" / "launch.py")]
RUN_JOB = (
    "{params.launch:q} $XSTAB_PLAN {params.job:q} {log:q}"
    " --threads {threads} --gpus {resources.gpu}"
)


def planned(field, name="{job}"):
    """A function of the wildcards that gives one field of their job."""
    return lambda wildcards: getattr(PLAN.jobs[name.format(**wildcards)], field)


def job_params(name="{job}"):
    # Functions, because Snakemake would read braces in a path or a label as wildcards.
    return {"launch": lambda wildcards: LAUNCH, "job": name, "label": planned("label", name)}


def inputs(name="{job}"):
    def of_job(wildcards):
        paths = PLAN.jobs[name.format(**wildcards)].inputs.values()
        # A download is fixed by its checksum, so fetching it again changes nothing.
        return [ancient(path) if path.startswith(DOWNLOADS) else path for path in paths]

    return of_job


def sized(name="{job}"):
    """Resources from the size of the job's work, with more on a retry."""

    def job(wildcards):
        return PLAN.jobs[name.format(**wildcards)]

    return {
        "mem_mb": lambda wildcards, attempt: job(wildcards).memory_mb(attempt),
        "runtime": lambda wildcards, attempt: job(wildcards).runtime_minutes(attempt),
        "gpu": 0,
    }


def lift_default_rate_limit():
    """Under a rate limit, each finished job leaves Snakemake a timer that wakes it every second
    for the rest of the run. After a thousand jobs, that takes a whole core."""
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and limiter.max_jobs / limiter.timespan >= 100:
        workflow.scheduler.job_rate_limiter = None


def announce_success():
    record.finish()
    sys.stdout.reconfigure(errors="backslashreplace")
    print(record.closing_words(PLAN), flush=True)


def announce_errors():
    for message in record.errors():
        print(f"\nError: {message}", file=sys.stderr, flush=True)


wildcard_constraints:
    job="[^/]+",
    study="[^/_][^/]*",
