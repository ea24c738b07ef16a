from snakemake.utils import min_version

min_version("9.27")


# A given config replaces the default one, which Snakemake would otherwise merge into it.
if not {"datasets", "studies", "surrogates"} & set(config):

    configfile: os.path.join(workflow.basedir, "config.yaml")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/explain.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/surrogates.smk"


rule all:
    default_target: True
    input:
        PLAN.targets,
    message:
        "Finishing"


onstart:
    record.begin(PLAN)
    lift_default_rate_limit()


onsuccess:
    announce_success()


onerror:
    announce_errors()
