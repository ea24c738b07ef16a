from importlib import metadata

import pytest
from workspace import Workspace, study

from xstab.plan import digest
from xstab.stages import receipts
from xstab.stages.prune import prune


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """A plan whose stored files are there, though empty, each with its receipt."""
    monkeypatch.chdir(tmp_path)
    models = {"net": {"kind": "mlp"}, "trees": {"kind": "xgboost"}}
    plan = Workspace(tmp_path).write(study(models=models, explainers=["lime"])).plan()
    for job in plan.jobs.values():
        if "_store" in job.output:
            (tmp_path / job.output).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / job.output).touch()
            receipts.write(job, seconds=1)
    return plan


def with_new(*packages):
    return lambda package: "99.0" if package in packages else receipts.installed_version(package)


def test_an_upgrade_names_the_rules_that_used_the_library_and_no_others(plan):
    assert receipts.upgrade_notice(plan) == ""
    notice = receipts.upgrade_notice(plan, with_new("torch"))
    assert f"torch {metadata.version('torch').partition('+')[0]} (now 99.0)" in notice
    assert notice.endswith("--forcerun train explain score")


def test_xgboost_counts_under_either_of_its_names(plan):
    notice = receipts.upgrade_notice(plan, with_new("xgboost", "xgboost-cpu"))
    assert notice.endswith("--forcerun train_on_cpu explain_on_cpu score")


def test_a_library_that_computes_nothing_or_a_lost_receipt_raises_no_notice(plan):
    assert receipts.upgrade_notice(plan, with_new("matplotlib", "snakemake", "captum")) == ""
    for path in receipts.RECEIPTS.iterdir():
        path.write_text("{")
    assert receipts.upgrade_notice(plan, with_new("torch")) == ""


def test_under_conda_every_library_has_its_pin():
    for packages in digest.LIBRARIES.values():
        assert receipts.pinned_version(packages[0]).replace(".", "").isdecimal()


def test_a_receipt_is_pruned_with_its_file(plan):
    assert list(receipts.RECEIPTS.iterdir())
    prune()
    assert not list(receipts.RECEIPTS.iterdir())
