use rule planned_job as explain with:
    """Attribute the held-out rows under a stack of torch modules, with the base data as background.
    The GPU profile gives this rule a GPU.
    Stage: xstab.stages.explain."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/explain/{{job}}.parquet",
    log:
        f"{LOGS}/explain/{{job}}.log",


use rule planned_job as explain_on_cpu with:
    """Attribute the held-out rows under a stack of trees, with the base data as background.
    Stage: xstab.stages.explain."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/explain_on_cpu/{{job}}.parquet",
    log:
        f"{LOGS}/explain_on_cpu/{{job}}.log",
