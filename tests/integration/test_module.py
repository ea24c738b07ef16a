"""xstab's rules inside a user's own workflow, which has neither xstab's hooks nor its profile."""

import subprocess
import sys

import pandas as pd
import pytest
from workspace import Workspace, loans, study, with_table

SNAKEFILE = """
import xstab

configfile: "config.yaml"

rule mine:
    input: "results/s/summary.csv"
    output: "mine.csv"
    shell: "cp {input} {output}"

module stability:
    snakefile: xstab.snakefile()
    config: config["xstab"]

use rule * from stability as xstab_*
"""


def config(model="plain", path="loans.csv"):
    return {"xstab": with_table(study(models={model: {"kind": "logistic"}}), path=path)}


def snakemake(space, *options, status=0):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *options]
    done = subprocess.run(command, cwd=space.folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr[-3000:]
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    space = Workspace(tmp_path_factory.mktemp("module")).write(config())
    (space.folder / "Snakefile").write_text(SNAKEFILE)
    loans().to_csv(space.folder / "loans.csv", index=False)
    snakemake(space, "--no-hooks")
    return space


def test_the_users_rule_gets_the_studys_summary(finished):
    summary = pd.read_csv(finished.folder / "mine.csv")
    assert summary.query("metric == 'auc'")["mean"].item() > 0.8
    assert not (finished.results / "report.html").exists()  # the default target is still theirs


def test_the_table_is_an_input_and_new_names_train_nothing(finished):
    assert "\tloans.csv\t" in snakemake(finished, "--detailed-summary")
    (finished.folder / "loans.csv").rename(finished.folder / "renamed.csv")
    finished.write(config(model="other", path="renamed.csv"))
    before = finished.stored()
    snakemake(finished)
    assert finished.stored() == before  # which needs Snakemake's `persistence.cleanup_metadata`
    assert set(pd.read_csv(finished.folder / "mine.csv")["model"]) == {"other"}


def test_a_prefix_is_refused(tmp_path):
    space = Workspace(tmp_path).write({"xstab": study()})
    text = SNAKEFILE.replace('"results', '"sub/results').replace(
        "\n\nuse", '\n    prefix: "sub"\nuse'
    )
    (tmp_path / "Snakefile").write_text(text)
    assert "its module can take no prefix" in snakemake(space, "--dry-run", status=1)
