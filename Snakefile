from snakemake.utils import min_version

min_version("9.27")

HERE = str(workflow.current_basedir)  # as a module, this is not the main Snakefile's folder


# A given config replaces the default one, which Snakemake would otherwise merge into it.
if not {"datasets", "studies", "surrogates", "histories"} & set(config):

    configfile: os.path.join(HERE, "config.yaml")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/job.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/explain.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/surrogates.smk"
include: "workflow/rules/histories.smk"


rule all:
    """Every study's tables and figures, and the report."""
    input:
        every_result,
    message:
        "Finishing"


onstart:
    internals.lift_default_rate_limit(workflow)


onsuccess:
    announce(PLAN, success=True)


onerror:
    announce(PLAN, success=False)
