from pathlib import Path

import pytest
import yaml
from workspace import ROOT, study

from xstab.config.files import check_file
from xstab.config.load import parse_config
from xstab.errors import XstabError
from xstab.plan.run import plan_file


def parsed(**changes):
    return parse_config(study(**changes), Path()).studies[0]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (study() | {"trails": 3}, "unknown key 'trails'. Did you mean 'trials'"),
        (study() | {"trials": 0}, "trials: should be greater than or equal to 1, but is 0"),
        (study() | {"trials": True}, "trials: expected a number"),
        (study(explainer={}), "studies.s: unknown key 'explainer'. Did you mean 'explainers'"),
        (study(dataset="adlut"), "unknown dataset 'adlut'. Did you mean 'adult'"),
        (study(shifts={"gaussian": {"sigma": -1}}), r"gaussian.sigma: .* equal to 0, but is -1"),
        (study(shifts={"gaussian": {"sigma": [0.1, "big"]}}), "gaussian.sigma: .* but is 'big'"),
        (study(shifts={"gaussian": {"sigma": []}}), "gaussian.sigma: the list is empty"),
        (study(shifts={"gaussian": {}}), "gaussian.sigma is required"),
        (study(shifts={"zero": {"rate": 1.5}}), "zero.rate: .* equal to 1, but is 1.5"),
        (study(shifts={"file": {"path": "x.csv"}}), "needs a table of your own"),
        (study(shifts={}), "shifts is empty"),
        (study(models={"big": {}}), "unknown kind 'big'.* needs `kind:`"),
        (study(models={"mlp": {"weight_decy": 1}}), "Did you mean 'weight_decay'"),
        (study(models={"mlp": {"beta": 2}}), "beta has no effect on ReLU"),
        (study(models={"tree": {}}), "'saliency' suits no model"),
        (study(models={"tree": {}, "mlp": {}}), "none suits the model 'tree'"),
        (study(models={"logistic": {}}, theory=True), "theory needs a model of kind mlp"),
        (study(models={"mlp": {"members": 2}}, theory=True), "with one member"),
        (study(recommend={"k": 9}), "k must be one of top_k"),
        (study(controls=["ordre"]), "controls: should be 'rounding', 'order'"),
        ({"studies": {"../up": study()["studies"]["s"]}}, "names a folder"),
        ({"studies": {"Logs": study()["studies"]["s"]}}, "results/Logs is taken"),
        ({"studies": {}}, "nothing to run"),
        (
            study(dataset="t") | {"datasets": {"t": {"path": "absent.csv", "label": "y"}}},
            "datasets.t.path: there is no file",
        ),
    ],
)
def test_a_mistake_is_named_in_a_short_message(config, message, tmp_path):
    with pytest.raises(XstabError, match=f"^mine.yaml: .*{message}") as caught:
        plan_file(config, tmp_path / "mine.yaml")
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a:\n  mlp: {}\n  tree: {}\n  mlp: {}\n", "line 4: the key 'mlp' appears twice"),
        ("trials: 3".encode("utf-16"), "Save it as UTF-8"),
        (b"a,b\n1,2\n", "run `xstab init`"),
        (b"a: [1", "not valid YAML"),
        (b"seed: 0\na: {cutoff: 2021-02-30}", "line 2: '2021-02-30' cannot be read"),
        *((empty, "is empty") for empty in (b"", b"\xef\xbb\xbf\n", b"# to do\n", b"---\n", b"{}")),
    ],
)
def test_a_file_that_would_be_misread_is_refused(content, message, tmp_path):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(XstabError, match=message):
        check_file(tmp_path / "mine.yaml")


def test_a_list_is_a_sweep_and_a_magnitude_stays_out_of_the_name():
    found = parsed(
        models={"net": {"kind": "mlp", "weight_decay": [0, 0.01], "depth": [1, 2]}},
        shifts={"gaussian": {"sigma": ["1e-3", 0.1]}},  # YAML reads 1e-3 as text
    )
    assert [model.name for model in found.models] == [
        "net[weight_decay=0,depth=1]",
        "net[weight_decay=0,depth=2]",
        "net[weight_decay=0.01,depth=1]",
        "net[weight_decay=0.01,depth=2]",
    ]
    assert [(s.name, s.settings.magnitude) for s in found.shifts] == [
        ("gaussian", 0.001),
        ("gaussian", 0.1),
    ]


def test_combinations_that_cannot_work_are_skipped_and_listed():
    found = parsed(models=["mlp", "tree"], explainers=["saliency", "lime"])
    assert found.skipped == ["saliency of tree: a model of kind tree has no gradients."]


def test_a_study_overrides_the_number_of_trials():
    assert (parsed().trials, parsed(trials=7).trials) == (2, 7)


@pytest.mark.parametrize("path", [ROOT / "config.yaml", *sorted(ROOT.glob("studies/*.yaml"))])
def test_the_ready_made_configs_plan_no_job_over_2_gb(path):
    check_file(path)
    config = yaml.safe_load(path.read_bytes())
    for name, own in list(config.get("studies", {}).items()):
        if "rolling" in own["shifts"]:  # whose planning would download the table
            del config["studies"][name]
    plan = plan_file(config, path)
    assert max(job.memory_mb(attempt=1) for job in plan.jobs.values()) <= 2000
