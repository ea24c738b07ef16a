from collections import Counter

import pytest
import yaml
from workspace import ROOT, Workspace, loans, study, with_table

from xstab.plan.run import plan_file


def stored(config, source=ROOT / "config.yaml"):
    jobs = plan_file(config, source).jobs.values()
    return {job.output: job for job in jobs if "_store" in job.output and job.stage != "stamp"}


def added(before, after):
    return Counter(job.stage for name, job in after.items() if name not in before)


def test_names_and_the_order_of_keys_decide_nothing():
    net = {"epochs": 3, "width": 12, "depth": 2, "kind": "mlp", "learning_rate": 0.2}
    renamed = study(models={"other": net}, shifts={"noise": {"kind": "gaussian", "sigma": 0.1}})
    renamed["studies"] = {"t": renamed["studies"]["s"]}
    assert stored(renamed).keys() == stored(study()).keys()


def test_another_seed_changes_every_file():
    assert not stored(study() | {"seed": 1}).keys() & stored(study()).keys()


def test_more_draws_keep_the_base_models():
    more = added(stored(study()), stored(study(draws=3)))
    assert more == {"shift:perturb": 1, "train": 1, "explain": 1, "score": 1, "score:evaluate": 1}


def test_a_users_file_counts_by_its_content(tmp_path):
    space = Workspace(tmp_path).write(with_table(study()))
    plans = []
    for seed in (0, 0, 1):
        loans(seed=seed).to_csv(tmp_path / "loans.csv", index=False)
        plans.append({job.output for job in space.plan().jobs.values() if job.stage == "train"})
    assert plans[0] == plans[1]
    assert not plans[0] & plans[2]


def test_the_papers_two_configs_share_networks():
    tables, figures = (
        stored(yaml.safe_load((ROOT / f"studies/paper-{name}.yaml").read_bytes()))
        for name in ("tables", "figures")
    )
    shared = [name for name in tables.keys() & figures.keys() if tables[name].stage == "train"]
    assert {name.split("/")[-1].partition("-")[0] for name in shared} == {"adult", "heloc", "who"}


@pytest.mark.parametrize("resource", ["memory_mb", "runtime_minutes"])
def test_resources_grow_with_the_work_and_on_a_retry(resource):
    def largest(trials, attempt):
        jobs = stored(study(dataset="adult", models=["mlp"], trials=trials, draws=10)).values()
        return max(getattr(job, resource)(attempt) for job in jobs if job.stage == "train")

    assert largest(100, 1) > largest(1, 1)
    assert largest(1, 2) == 2 * largest(1, 1)
