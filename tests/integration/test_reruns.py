"""What the real Snakemake runs again, and what it keeps."""

import json
import shutil

import pandas as pd
import pytest
import torch
from workspace import Workspace, checkout, study

SUMMARIES = {"summarise": 1, "plot": 1, "report": 1}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    space = Workspace(folder / "work", checkout(folder / "checkout")).write(study())
    return space, space.run("--set-threads", "train=2").stdout


@pytest.fixture
def space(first):
    """The finished run. Its config and code are put back after each test."""
    space = first[0]
    sources = {path: path.read_bytes() for path in space.root.rglob("*.py")}
    yield space
    space.write(study())
    for path, content in sources.items():
        if path.read_bytes() != content:
            path.write_bytes(content)


def edit(space, module, old, new):
    path = space.root / "workflow/xstab" / module
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_run_shows_progress_and_ends_with_its_table_and_report(first):
    space, output = first
    sa = space.summary().query("metric == 'sa'")["mean"].item()
    auc = space.summary().query("metric == 'auc'")["mean"].item()
    assert "steps (100%) done" in output
    assert f"model gaussian 0.1 AUC net {sa:.2f} {auc:.3f}" in " ".join(output.split())
    assert f"Report: {space.results / 'report.html'}" in output.splitlines()[-3:]


def test_a_run_records_its_config_and_packages(space):
    record = json.loads((space.results / "s/run.json").read_text())
    assert record["config"]["studies"]["s"]["models"][0]["learning_rate"] == 0.2
    assert record["packages"]["pandas"] == pd.__version__


def test_a_second_run_does_nothing_even_without_snakemakes_records(space):
    before = space.stored()
    shutil.rmtree(space.folder / ".snakemake")
    said = space.run("--logger", "xstab").stdout
    assert "Nothing to be done" in said
    assert (space.results / "summary.txt").read_text() in said
    assert said.splitlines()[-1] == f"Report: {space.results / 'report.html'}"
    assert space.stored() == before


def test_a_run_says_which_stored_work_another_version_made_and_its_advice_redoes_it(
    space, tmp_path
):
    copy = Workspace(shutil.copytree(space.folder, tmp_path / "copy"), space.root)
    for path in copy.results.glob("_receipts/*saliency*"):
        receipt = json.loads(path.read_bytes())
        if "torch" in receipt["libraries"]:
            path.write_text(json.dumps(receipt | {"libraries": {"torch": "1.0"}}))
    before = copy.stored()
    warning = next(line for line in copy.run().stdout.splitlines() if line.startswith("Warning"))
    assert warning.startswith("Warning: 2 of the stored results")
    assert f"torch 1.0 (now {torch.__version__.partition('+')[0]})" in warning
    assert copy.stored() == before

    copy.run("results/s/pairs.parquet", *warning.partition("run with ")[2].split())
    redone = {path.parent.name for path, _ in copy.stored().items() - before.items()}
    assert redone == {"explain", "score"}
    assert "Warning" not in copy.run("--dry-run").stdout


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        (
            {"shifts": {"gaussian": {"sigma": [0.1, 0.2]}}},
            {"shift": 1, "train": 1, "explain": 1, "score": 2},
        ),
        ({"explainers": {"saliency": {"rows": 40}, "lime": {}}}, {"explain": 2, "score": 1}),
        ({"top_k": [3, 4]}, {"score": 1}),
        ({"description": "Only words."}, {}),
    ],
)
def test_a_change_to_the_config_runs_only_its_own_jobs(space, change, jobs):
    assert space.write(study(**change)).pending() == jobs | SUMMARIES


def test_an_edit_to_explainer_code_trains_nothing(space):
    edit(space, "explainers/gradients.py", "def saliency(", "@torch.enable_grad()\ndef saliency(")
    assert space.pending() == {"explain": 2, "score": 1} | SUMMARIES


def test_an_edit_to_training_code_retrains(space):
    edit(space, "fitting/stack.py", "rate / batch)", "rate / batch / 2)")
    assert space.pending() == {"train": 2, "explain": 2, "score": 2} | SUMMARIES


def test_a_comment_or_a_docstring_reruns_nothing(space):
    edit(space, "fitting/stack.py", "import torch\n", "# A comment.\nimport torch\n")
    edit(space, "fitting/stack.py", "One step of plain SGD", "A step of SGD")
    assert space.pending() == {}


def test_one_core_gives_the_numbers_of_two(space, tmp_path):
    alone = Workspace(tmp_path).write(study())
    alone.run("results/s/pairs.parquet", cores=1)
    pd.testing.assert_frame_equal(alone.pairs(), space.pairs(), check_exact=True)


def test_going_back_to_a_config_relabels_the_summaries_and_trains_nothing(space, tmp_path):
    copy = Workspace(shutil.copytree(space.folder, tmp_path / "copy"), space.root)
    copy.write(study(top_k=[2])).run("--until", "summarise")
    assert set(copy.summary()["k"].dropna()) == {2}
    assert copy.write(study()).pending() == SUMMARIES


def test_snakemakes_own_report_has_every_figure(space, tmp_path):
    space.run("--report", str(tmp_path / "report.html"))
    page = (tmp_path / "report.html").read_text()
    figures = list((space.results / "s/figures").glob("*.png"))
    assert len(figures) == 5
    for figure in figures:
        assert figure.name in page
        assert figure.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
