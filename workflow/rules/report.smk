use rule planned_job as stamp with:
    """Mark, from no input, which settings a file of fixed name is built from.
    Stage: xstab.stages.stamp."""
    output:
        f"{STORE}/stamp/{{job}}/{{digest}}",
    log:
        f"{LOGS}/stamp/{{job}}-{{digest}}.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=100,
        runtime=1,
        gpu=0,
    params:
        **planned_params("{job}/{digest}"),


use rule planned_job as summarise with:
    """Write a study's manifest and tables from its scores. Stage: xstab.stages.summarise."""
    input:
        planned_inputs("summarise-{study}"),
    output:
        f"{RESULTS}/{{study}}/manifest.json",
        f"{RESULTS}/{{study}}/pairs.parquet",
        f"{RESULTS}/{{study}}/summary.parquet",
        f"{RESULTS}/{{study}}/effects.csv",
        f"{RESULTS}/{{study}}/features.csv",
        report(
            f"{RESULTS}/{{study}}/summary.csv",
            caption="../report/summary.rst",
            category="{study}",
            labels={"result": "summary"},
        ),
    log:
        f"{LOGS}/summarise/{{study}}.log",
    threads: 1
    resources:
        **planned_resources("summarise-{study}"),
    params:
        **planned_params("summarise-{study}"),


use rule planned_job as plot with:
    """Draw a study's figures from its manifest and scores. Stage: xstab.stages.plot."""
    input:
        planned_inputs("plot-{study}"),
    output:
        report(
            directory(f"{RESULTS}/{{study}}/figures"),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="{study}",
            labels={"result": "{figure}"},
        ),
    log:
        f"{LOGS}/plot/{{study}}.log",
    threads: 1
    resources:
        **planned_resources("plot-{study}"),
    params:
        **planned_params("plot-{study}"),
        captions=CAPTIONS,


use rule planned_job as report with:
    """Write the page and the terminal's summary from every study's manifest and figures.
    Stage: xstab.stages.report."""
    input:
        planned_inputs("report"),
    output:
        f"{RESULTS}/report.html",
        f"{RESULTS}/summary.txt",
    log:
        f"{LOGS}/report.log",
    threads: 1
    resources:
        **planned_resources("report"),
    params:
        **planned_params("report"),


rule prune:
    """Remove the stored files that neither the config nor a finished study needs.
    Stage: xstab.stages.prune."""
    log:
        f"{LOGS}/prune.log",
    localrule: True
    conda:
        ENVIRONMENT
    run:
        prune_or_say_why_not()
