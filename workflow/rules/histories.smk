use rule planned_job as model with:
    """Keep a version's model, from its file or from MLflow, under the digest of its content.
    Stage: xstab.stages.versions."""
    output:
        f"{STORE}/model/{{job}}{{suffix,[.][a-z0-9.]+}}",
    log:
        f"{LOGS}/model/{{job}}{{suffix}}.log",
    wildcard_constraints:
        job="[^/.]+",
    localrule: True  # compute nodes may not reach a registry


use rule planned_job as explain_version with:
    """Explain the rows of one period that one version declines. Stage: xstab.stages.versions."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/explain_version/{{job}}.parquet",
    log:
        f"{LOGS}/explain_version/{{job}}.log",


use rule planned_job as honour with:
    """Ask one version about the plans that the earlier ones issued.
    Stage: xstab.stages.versions."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/honour/{{job}}.parquet",
    log:
        f"{LOGS}/honour/{{job}}.log",


use rule planned_job as audit with:
    """Audit a version against an earlier one, on its own period. Stage: xstab.stages.audit."""
    input:
        planned_inputs(AUDIT),
    output:
        f"{RESULTS}/{{history}}/audits/{{version}}/{{against}}/summary.json",
        f"{RESULTS}/{{history}}/audits/{{version}}/{{against}}/report.html",
    log:
        f"{LOGS}/audit/{{history}}@{{version}}@{{against}}.log",
    threads: 1
    resources:
        **planned_resources(AUDIT),
    params:
        **planned_params(AUDIT),


use rule planned_job as history with:
    """Write a history's manifest, tables, figures and page. Stage: xstab.stages.history."""
    input:
        planned_inputs("history-{history}"),
    output:
        f"{RESULTS}/{{history}}/manifest.json",
        f"{RESULTS}/{{history}}/report.html",
        f"{RESULTS}/{{history}}/summary.md",
        f"{RESULTS}/{{history}}/mix.csv",
        f"{RESULTS}/{{history}}/plans.csv",
        f"{RESULTS}/{{history}}/gates.csv",
        directory(f"{RESULTS}/{{history}}/figures"),
        report(
            f"{RESULTS}/{{history}}/history.csv",
            caption="../report/history.rst",
            category="{history}",
            labels={"result": "history"},
        ),
    log:
        f"{LOGS}/history/{{history}}.log",
    threads: 1
    resources:
        **planned_resources("history-{history}"),
    params:
        **planned_params("history-{history}"),


use rule planned_job as gate with:
    """Last of all, fail if a history's newest version misses a gate. Stage: xstab.stages.gate."""
    input:
        planned_inputs(),
    output:
        f"{STORE}/gate/{{job}}.txt",
    log:
        f"{LOGS}/gate/{{job}}.log",
    retries: 0
    localrule: True
