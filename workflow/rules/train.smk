use rule planned_job as train with:
    """Fit a stack of networks to a version of the data, from the base networks if it fine-tunes.
    The GPU profile gives this rule a GPU.
    Stage: xstab.stages.train."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/train/{{job}}.safetensors",
    log:
        f"{LOGS}/train/{{job}}.log",


use rule planned_job as train_on_cpu with:
    """Fit trees or logistic regressions, which have no use for a GPU, to a version of the data.
    Stage: xstab.stages.train."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/train_on_cpu/{{job}}.safetensors",
    log:
        f"{LOGS}/train_on_cpu/{{job}}.log",
