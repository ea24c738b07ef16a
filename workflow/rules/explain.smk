# Attributions of models with a torch module. The GPU profile gives this rule a GPU.
use rule prepare as explain with:
    output:
        f"{STORE}/explain/{{job}}.parquet",
    log:
        f"{LOGS}/explain/{{job}}.log",


# Attributions of trees.
use rule prepare as explain_on_cpu with:
    output:
        f"{STORE}/explain_on_cpu/{{job}}.parquet",
    log:
        f"{LOGS}/explain_on_cpu/{{job}}.log",
