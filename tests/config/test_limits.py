"""A config that stands for endless work is refused within a cap on memory and time."""

import pytest
import yaml
from capped import capped
from workspace import Workspace, study

from xstab.errors import XstabError
from xstab.plan.run import plan_file

HUNDRED = list(range(1, 101))


def nested(level):
    """Twelve levels of aliases, each of which names the one before it ten times."""
    lines = [f"a{n}: &a{n} {level(f'*a{n - 1}')}" for n in range(1, 13)]
    return "\n".join(["a0: &a0 {x: 1}", *lines, "studies: {s: {description: *a12}}"])


FILES = {
    "lists": nested(lambda alias: f"[{', '.join([alias] * 10)}]"),
    "mappings": nested(lambda alias: "{" + ", ".join(f"k{n}: {alias}" for n in range(10)) + "}"),
    "merges": nested(lambda alias: f"{{<<: [{', '.join([alias] * 10)}]}}"),
    "a circle": "studies: &a {s: *a}",
    "brackets": "studies: " + "[" * 5000 + "]" * 5000,
    "a large table": "a,b\n" + "1,2\n" * 1_000_000,
    "sweeps that need too many jobs": yaml.safe_dump(
        study(shifts={"gaussian": {"sigma": HUNDRED}}, models={"mlp": {"width": HUNDRED}})
    ),
    "a sweep": yaml.safe_dump(
        study(models={"mlp": dict.fromkeys(("depth", "width", "epochs"), HUNDRED)})
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_refused_by_a_stated_limit(kind, tmp_path):
    (tmp_path / "config.yaml").write_text(FILES[kind])
    status, said = capped("-m", "xstab", "run", "--dry-run", "--cores", "1", cwd=tmp_path)
    assert status and "Error: config.yaml" in said and "limit" in said, said
    assert "Traceback" not in said


def test_plain_snakemake_refuses_aliases_of_lists_too(tmp_path):
    (space := Workspace(tmp_path)).config.write_text(FILES["lists"])
    status, said = capped(*space.command("--dry-run")[1:], cwd=tmp_path)
    assert status == 1 and "limit of 100,000 values" in said, said


def test_a_dict_that_names_one_list_many_times_is_refused(tmp_path):
    code = "import xstab, yaml, sys; xstab.run(yaml.safe_load(sys.argv[1]))"
    status, said = capped("-c", code, FILES["lists"], cwd=tmp_path)
    assert status == 1 and "above the limit of 1 MB" in said, said


SWEPT = {"shifts": {"gaussian": {"sigma": HUNDRED}}, "models": {"mlp": {"width": HUNDRED}}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (study() | {"trials": 10**6}, "trials: the limit is 1,000, but it is 1,000,000"),
        (study(draws=10**6), "studies.s.draws: the limit"),
        (study(trials=1000, draws=1000), "100,000 pairs"),
        (study(models={"mlp": {"epochs": [3, 10**9]}}), "mlp.epochs: the limit"),
        (study(models={"mlp": {"width": 10**5, "depth": 100}}), "GB of memory"),
        (study(explainers={"lime": {"samples": 10**9}}), "lime.samples: the limit"),
        (study(sensitivity={"epochs": [10**9]}), "epochs: the limit"),
        (study(top_k=list(range(1, 500))), "top_k: the list has 499 values"),
        (study(**SWEPT, updates=["retrain", "finetune"]), "20,000 combinations"),
        (study(**SWEPT, sensitivity={"epochs": HUNDRED}), "models: the sweeps come to 10,100"),
        ({"surrogates": {"s": {"simulate": {"features": 10**6}}}}, "features: the limit"),
        ({"surrogates": {"s": {"simulate": {}, "trials": 10**6}}}, "trials: the limit"),
    ],
)
def test_a_size_beyond_its_limit_is_named(config, message, tmp_path):
    with pytest.raises(XstabError, match=message):
        plan_file(config, tmp_path / "mine.yaml")
