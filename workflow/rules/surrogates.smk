# Every method's imitation of one kind of black box, and its fidelity under each shift.
use rule prepare as surrogate with:
    output:
        f"{STORE}/surrogate/{{job}}.parquet",
    log:
        f"{LOGS}/surrogate/{{job}}.log",


use rule summarise as summarise_surrogates with:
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
