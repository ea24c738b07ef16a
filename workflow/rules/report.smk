use rule prepare as stamp with:
    input:
        [],
    output:
        f"{STORE}/stamp/{{job}}/{{digest}}",
    log:
        f"{LOGS}/stamp/{{job}}-{{digest}}.log",
    threads: 1
    resources:
        mem_mb=100,
        runtime=1,
        gpu=0,
    params:
        **job_params("{job}/{digest}"),


use rule prepare as summarise with:
    input:
        inputs("summarise-{study}"),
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
        **sized("summarise-{study}"),
    params:
        **job_params("summarise-{study}"),


use rule prepare as plot with:
    input:
        inputs("plot-{study}"),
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
        **sized("plot-{study}"),
    params:
        **job_params("plot-{study}"),
        captions=CAPTIONS,


use rule prepare as report with:
    input:
        inputs("report"),
    output:
        f"{RESULTS}/report.html",
        f"{RESULTS}/summary.txt",
    log:
        f"{LOGS}/report.log",
    threads: 1
    resources:
        **sized("report"),
    params:
        **job_params("report"),


rule prune:
    log:
        f"{LOGS}/prune.log",
    conda:
        ENVIRONMENT
    run:
        from xstab.stages.prune import prune

        print(prune())


localrules:
    stamp,
    prune,
