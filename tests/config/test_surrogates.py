import inspect
import pkgutil

import pytest
import yaml
from workspace import ROOT

from xstab.config.load import parse_config
from xstab.config.surrogate_methods import METHODS
from xstab.errors import XstabError
from xstab.plan.run import plan_config

REAL = {"dataset": "normal", "shifts": {"gaussian": {"sigma": 0.5}}}
SIMULATED = {"simulate": {}, "shifts": {"mean": {"size": 1}}}


def parsed(entry, **top):
    return parse_config({"surrogates": {"s": entry}, **top}, ROOT)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"shifts": REAL["shifts"]}, "surrogates.s: give either `dataset` or `simulate`"),
        (REAL | {"simulate": {}}, "give either"),
        (REAL | {"dataset": "hart"}, "surrogates.s.dataset: .*Did you mean 'heart'"),
        (REAL | {"method": {}}, "unknown key 'method'. Did you mean 'methods'"),
        ({"dataset": "normal"}, "surrogates.s.shifts is empty. Choose from: gaussian"),
        ({"simulate": {}}, "surrogates.s.shifts is empty. Choose from: correlation"),
        (REAL | {"shifts": {"mean": {"size": 1}}}, "shifts.mean needs `simulate`"),
        (REAL | {"models": {"m": {"kind": "decision_set"}}}, "models.m needs `simulate`"),
        (SIMULATED | {"shifts": REAL["shifts"]}, "shifts.gaussian: unknown kind"),
        (SIMULATED | {"shifts": ["mean"]}, "shifts.mean.size is required"),
        (SIMULATED | {"shifts": {"mean": {"size": True}}}, "size: expected a number"),
        (SIMULATED | {"shifts": {"correlation": {"size": [0.5, 1.5]}}}, "would be -0.51"),
        (SIMULATED | {"shifts": {"variance": {"size": -1}}}, "must stay above 0"),
        (SIMULATED | {"simulate": {"correlation": -0.5}}, "between -0.111 and 1"),
        (SIMULATED | {"simulate": {"features": 4}}, "simulate.*features: .* equal to 5"),
        (SIMULATED | {"simulate": {"row": 100}}, "Did you mean 'rows'"),
        (REAL | {"methods": ["robust_sets"]}, "Did you mean 'robust_set'"),
        (REAL | {"methods": {"robust_set": {"s0": -1}}}, "methods.robust_set.s0: .* equal to 0"),
        (REAL | {"methods": {"robust_linear": {"solver": "x"}}}, "'sample' or 'lp'"),
        (REAL | {"methods": {"plain_set": {"s0": 1}}}, "plain_set: unknown key 's0'"),
        (REAL | {"methods": {}}, "methods is empty"),
        ({"simulate": {}, "models": ["linear"], "methods": ["lime", "muse"]}, "suits 'muse'"),
        ({"simulate": {}, "models": ["decision_set"], "methods": ["lime"]}, "'decision_set'"),
        (
            REAL | {"shifts": {"temporal": {"column": "x1", "cutoff": 0, "mode": "replace"}}},
            "shifts.temporal.mode has no effect",
        ),
    ],
)
def test_a_mistake_is_named(entry, message):
    with pytest.raises(XstabError, match=message):
        parsed(entry)


def test_a_surrogate_study_cannot_take_the_folder_of_a_stability_study():
    with pytest.raises(XstabError, match="results/s is taken"):
        parsed(REAL, studies={"S": REAL})


@pytest.mark.parametrize("kind", METHODS)
def test_the_configs_defaults_are_the_librarys(kind):
    options = METHODS[kind](kind=kind).options
    assert options.pop("groups", 1) == 1
    parameters = inspect.signature(pkgutil.resolve_name(METHODS[kind].estimator)).parameters
    assert options == {name: parameters[name].default for name in options}


def test_a_robust_method_is_paired_with_the_plain_one_of_the_same_settings():
    methods = {"plain_set": {"max_rules": [3, 5]}, "robust_set": {"max_rules": [5, 7]}}
    plan = plan_config(parsed(REAL | {"methods": methods}))
    (entry,) = plan.jobs["summarise-s"].settings["manifest"]["surrogates"]
    paired = {each["name"]: each["plain"] for each in entry["methods"] if each["plain"]}
    assert paired == {"robust_set[max_rules=5]": "plain_set[max_rules=5]"}


def test_a_stability_study_and_a_surrogate_study_share_their_base_models():
    entry = REAL | {"models": ["forest"]}
    alone = plan_config(parse_config({"studies": {"t": entry | {"explainers": ["lime"]}}}, ROOT))
    (imitation,) = (j for j in plan_config(parsed(entry)).jobs.values() if j.stage == "surrogate")
    assert imitation.inputs["models"] in {job.output for job in alone.jobs.values()}


def test_the_ready_made_config_has_the_three_experiments():
    config = parse_config(yaml.safe_load((ROOT / "studies/rope.yaml").read_bytes()), ROOT)
    studies = config.surrogates
    assert {s.settings.dataset for s in studies} == {"student", "heart", "recidivism", "who", None}
    assert {"correlation", "mean", "variance"} <= {
        c.settings.kind for s in studies for c in s.shifts
    }
    assert {c.settings.kind for s in studies for c in s.models} == {
        *("mlp", "forest", "xgboost"),
        *("linear", "multi_linear", "decision_set", "multi_decision_set"),
    }
