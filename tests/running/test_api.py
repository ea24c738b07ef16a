from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workspace import ROOT, loans, study, with_table

import xstab
from xstab.running.command import snakemake_command
from xstab.running.results import Results

MODELS = {"flat": {"kind": "logistic", "weight_decay": 1000}, "plain": {"kind": "logistic"}}
CONFIG = with_table(
    study(models=MODELS, shifts={"gaussian": {"sigma": np.array([1e-5])}}), path=Path("loans.csv")
)


def test_a_dict_runs_in_its_directory_and_gives_its_summary_and_advice(tmp_path, capsys):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    results = xstab.run(CONFIG, tmp_path, cores=2, options=["--until", "summarise"])

    said = capsys.readouterr().out.splitlines()
    assert said[0].startswith("Running ") and said[0].endswith(" jobs for the study s.")
    assert [line for line in said if line][-1].startswith("100% ")
    assert {path.name for path in tmp_path.iterdir()} == {"loans.csv", "results", ".snakemake"}
    assert not list(tmp_path.glob(".snakemake/xstab/*"))

    written = pd.read_parquet(tmp_path / "results/s/summary.parquet")
    pd.testing.assert_frame_equal(results.summary("s"), written)
    advice = results.recommendation()
    assert (advice.model, advice.update) == ("plain", "retrain")
    assert "flat with retrain is ruled out" in str(advice)
    assert "income" in xstab.load_attributions(results, "s", model="plain")


def test_a_failed_job_raises_its_own_message(tmp_path, capsys):
    loans().drop(columns="status").to_csv(tmp_path / "loans.csv", index=False)
    with pytest.raises(xstab.XstabError, match="status") as caught:
        xstab.run(CONFIG, tmp_path)
    said = capsys.readouterr().out
    assert said.count(f"Error: {caught.value}") == 1
    assert len(said.splitlines()) < 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": study(top_k=[0])}, r"config: studies\.s\.top_k"),
        ({"config": CONFIG}, "there is no file"),
        ({"config": "defualt"}, "Did you mean 'default'"),
        ({"config": [study()]}, "a path or a dict"),
        ({"config": study(), "cores": 0}, "cores must be"),
        ({"config": study(), "options": "--dry-run"}, "a list of words"),
    ],
)
def test_a_mistake_is_an_exception_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(xstab.XstabError, match=message):
        xstab.run(directory=tmp_path / "new", **arguments)
    assert not (tmp_path / "new").exists()


def test_an_empty_file_is_called_empty(tmp_path):
    (tmp_path / "config.yaml").touch()
    with pytest.raises(xstab.XstabError, match=r"config\.yaml is empty"):
        xstab.run(tmp_path / "config.yaml", tmp_path)


def test_results_of_the_first_format_can_be_read():
    results = Results(ROOT / "tests/formats/1/results")
    assert results.recommendation("s").model in set(results.summary("s")["model"])
    with pytest.raises(xstab.XstabError, match="no finished study 'absent'"):
        results.summary("absent")


def test_the_users_own_profile_or_logger_takes_the_place_of_xstabs():
    assert {"--rerun-incomplete", "greedy", "xstab"} <= set(snakemake_command(["default"]))
    own = snakemake_command(["default", "--workflow-profile", "mine", "--logger", "rich"])
    assert not {"--rerun-incomplete", "none", "xstab"} & set(own)
