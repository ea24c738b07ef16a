use rule planned_job as download with:
    """Fetch one file of a built-in dataset, from no input. Stage: xstab.stages.download."""
    output:
        f"{DOWNLOADS}/{{job}}",
    log:
        f"{LOGS}/download/{{job}}.log",
    localrule: True  # compute nodes often have no internet


use rule planned_job as prepare with:
    """Read, label and split the user's table, or a built-in dataset's files.
    Stage: xstab.stages.prepare."""
    input:
        planned_inputs(),
        table=users_table,
    output:
        f"{STORE}/prepare/{{job}}.parquet",
    log:
        f"{LOGS}/prepare/{{job}}.log",


use rule planned_job as shift with:
    """Encode a prepared table, or make a shifted version of the encoded one.
    Stage: xstab.stages.shift."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/shift/{{job}}.parquet",
    log:
        f"{LOGS}/shift/{{job}}.log",
