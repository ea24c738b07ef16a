use rule planned_job as score with:
    """Compare base and updated attributions, or the two stacks' accuracy on the held-out rows.
    Stage: xstab.stages.score."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/score/{{job}}.parquet",
    log:
        f"{LOGS}/score/{{job}}.log",


use rule planned_job as theory with:
    """Measure both sides of the paper's bounds, from the two stacks and their data.
    Stage: xstab.stages.theory."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/theory/{{job}}.parquet",
    log:
        f"{LOGS}/theory/{{job}}.log",


use rule planned_job as reasons with:
    """Settle the study's rules for reasons, or audit the two stacks by them on the held-out rows.
    Stage: xstab.stages.reasons."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/reasons/{{job}}.parquet",
    log:
        f"{LOGS}/reasons/{{job}}.log",
