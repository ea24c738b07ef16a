# Agreement, accuracy and distance for each pair of models.
use rule prepare as score with:
    output:
        f"{STORE}/score/{{job}}.parquet",
    log:
        f"{LOGS}/score/{{job}}.log",


# Both sides of the paper's bounds.
use rule prepare as theory with:
    output:
        f"{STORE}/theory/{{job}}.parquet",
    log:
        f"{LOGS}/theory/{{job}}.log",
