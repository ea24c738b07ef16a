use rule planned_job as surrogate with:
    """Imitate a stack of black boxes by every method, and score that on the data and its shifts.
    Stage: xstab.stages.surrogate."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/surrogate/{{job}}.parquet",
    log:
        f"{LOGS}/surrogate/{{job}}.log",


use rule summarise as summarise_surrogates with:
    """Write a surrogate study's manifest and tables from its imitations.
    Stage: xstab.stages.summarise."""
    output:
        f"{RESULTS}/{{study}}/manifest.json",
        f"{RESULTS}/{{study}}/trials.parquet",
        f"{RESULTS}/{{study}}/summary.parquet",
        f"{RESULTS}/{{study}}/explanations.csv",
        report(
            f"{RESULTS}/{{study}}/summary.csv",
            caption="../report/surrogates.rst",
            category="{study}",
            labels={"result": "summary"},
        ),
    wildcard_constraints:
        study="|".join(map(re.escape, PLAN.config["surrogates"])) or "_none_",


ruleorder: summarise_surrogates > summarise
