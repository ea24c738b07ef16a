# The other rules inherit from this one.
rule prepare:
    input:
        inputs(),
    output:
        f"{STORE}/prepare/{{job}}.parquet",
    log:
        f"{LOGS}/prepare/{{job}}.log",
    conda:
        ENVIRONMENT
    threads: planned("threads")
    resources:
        **sized(),
    params:
        **job_params(),
    message:
        "{rule}: {params.label}"
    shell:
        RUN_JOB


use rule prepare as shift with:
    output:
        f"{STORE}/shift/{{job}}.parquet",
    log:
        f"{LOGS}/shift/{{job}}.log",


use rule prepare as download with:
    output:
        f"{DOWNLOADS}/{{job}}",
    log:
        f"{LOGS}/download/{{job}}.log",


# Compute nodes often have no internet.
localrules:
    download,
