# A stack of networks. The GPU profile gives this rule a GPU.
use rule prepare as train with:
    output:
        f"{STORE}/train/{{job}}.safetensors",
    log:
        f"{LOGS}/train/{{job}}.log",


# Trees and logistic regression, which have no use for one.
use rule prepare as train_on_cpu with:
    output:
        f"{STORE}/train_on_cpu/{{job}}.safetensors",
    log:
        f"{LOGS}/train_on_cpu/{{job}}.log",
