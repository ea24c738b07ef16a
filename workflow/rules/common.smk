# `xstab.plan` turns the config into jobs, and each rule looks its job up by name.
#
#   results/_store/<rule>/<slug>-<digest>   named by all that determines it, and shared by studies
#   results/<study>/                        manifest, summaries and figures
#   results/_runs/<time>/                   each run's record
#   .snakemake/xstab/<time>/                while a run lasts, the frozen plan that its jobs read

import os
import re
import sys
from pathlib import Path

# A checkout runs its own library, whichever is installed.
if Path(HERE, "workflow", "xstab").is_dir():
    sys.path.insert(0, str(Path(HERE, "workflow")))

from xstab.config.bundle import ROOT
from xstab.errors import XstabError
from xstab.plan.job import AUDIT, DOWNLOADS, LOGS, RESULTS, STORE
from xstab.report.shared.captions import CAPTIONS
from xstab.running import internals, session
from xstab.running.terminal import announce
from xstab.stages import receipts, record


def stop(message):
    print(f"Error: {message}", file=sys.stderr, flush=True)
    os._exit(1)  # Snakemake would print a traceback for any exception


def open_session():
    if not internals.is_main_process(workflow) and (joined := session.join()):
        return joined
    try:
        return session.begin(config, internals.config_files(workflow), in_conda=IN_CONDA)
    except (XstabError, OSError) as error:
        stop(error)


internals.allow_braces_in_folder(workflow)
IN_CONDA = internals.uses_conda(workflow)
SESSION = open_session()
PLAN = SESSION.plan
ENVIRONMENT = str(ROOT / "envs" / "conda.yaml").replace("{", "{{").replace("}", "}}")
HISTORIES = "|".join(map(re.escape, PLAN.config["histories"])) or "_none_"
LAUNCH = ["python" if IN_CONDA else sys.executable, "-P", session.LAUNCHER]


def planned(name):
    """A function from the wildcards to their job."""
    return lambda wildcards: PLAN.jobs[name.format(**wildcards)]


def planned_threads(wildcards):
    return PLAN.jobs[wildcards.job].threads


def planned_inputs(name="{job}"):
    """The outputs of the jobs before this one."""

    def of_job(wildcards):
        job = planned(name)(wildcards)
        paths = job.inputs.values()
        # A download is fixed by its checksum, so fetching it again changes nothing.
        return [ancient(path) if path.startswith(DOWNLOADS) else path for path in paths] + sources(
            job
        )

    return of_job


def sources(job):
    """What a job takes from these is in its name, so a new one must not rerun it."""
    if not (job.sources and Path(job.output).exists()):
        return list(job.sources.values())
    internals.forget_inputs(workflow, job.output)
    return [ancient(path) for path in job.sources.values() if Path(path).exists()]


def every_result(wildcards):
    """Snakemake makes a deleted file anew only if it is asked for that very file."""
    tables = expand(rules.summarise.output, study=list(PLAN.config["studies"]))
    tables += expand(rules.summarise_surrogates.output, study=list(PLAN.config["surrogates"]))
    tables += expand(rules.history.output, history=list(PLAN.config["histories"]))
    return [*PLAN.targets, *tables, *rules.report.output, *PLAN.stored]


def users_table(wildcards):
    """The table's content is in the job's name, so neither its time nor its path may rerun it."""
    job = PLAN.jobs[wildcards.job]
    if not (table := job.table):
        return []
    if receipts.of(job)["table"] not in (None, table):
        internals.forget_inputs(workflow, job.output)
    path = str(Path(table).relative_to(Path.cwd()) if Path.cwd() in Path(table).parents else table)
    # Snakemake has no way to name a file with {a} or <a> in its path. The job still checks it.
    return [] if re.search("[{}<>]", path) else ancient(path)


def planned_params(name="{job}"):
    """What the launcher needs. None of it changes a result, and Snakemake reruns no job for a
    parameter whose function takes `output`."""

    def job_name(wildcards, output):
        if (job := planned(name)(wildcards)).output not in output:
            raise WorkflowError(f"xstab writes {job.output}, so its module can take no prefix.")
        return job.name

    return {
        "launch": lambda wildcards, output: LAUNCH,
        "plan": lambda wildcards, output: SESSION.frozen,
        "job": job_name,
        "label": lambda wildcards, output: planned(name)(wildcards).label,
        "server": lambda wildcards, output: ["--server", SESSION.server] if SESSION.server else [],
    }


def planned_resources(name="{job}"):
    """Resources from the size of the job's work, with more on a retry."""
    job = planned(name)

    def memory(wildcards, attempt, rulename):
        return job(wildcards).memory_mb(attempt, gpu=internals.gets_gpu(workflow, rulename))

    return {
        "mem_mb": memory,
        "runtime": lambda wildcards, attempt: job(wildcards).runtime_minutes(attempt),
        "gpu": 0,
    }


def prune_or_say_why_not():
    from xstab.stages.prune import prune

    try:
        print(prune(plan=PLAN))
    except XstabError as error:
        record.leave_error(SESSION.frozen, str(error))
        raise WorkflowError("Nothing was pruned.") from None


wildcard_constraints:
    job="[^/]+",
    study=f"(?!(?:{HISTORIES})/)[^/_][^/]*",
    history=HISTORIES,
    version="[^/]+",
    against="previous|first",
