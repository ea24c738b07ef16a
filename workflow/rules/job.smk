rule planned_job:
    """What the other rules inherit: how to start a job of the frozen plan. No job has this rule."""
    output:
        f"{STORE}/planned_job/{{job}}",
    log:
        f"{LOGS}/planned_job/{{job}}.log",
    conda:
        ENVIRONMENT
    threads: planned_threads
    resources:
        **planned_resources(),
    params:
        **planned_params(),
    message:
        "{rule}: {params.label}"
    shell:
        "{params.launch:q} {params.plan:q} {params.job:q} {log:q}"
        " --threads {threads} --gpus {resources.gpu} {params.server:q}"
