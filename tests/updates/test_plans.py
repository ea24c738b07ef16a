"""Updates that look at the base model's plans, in a study."""

import numpy as np
import pytest
from workspace import Workspace, loans, study, with_table

from xstab.audit.gathering.rules import read_rules
from xstab.audit.gathering.study import plans_in_a_study
from xstab.config.load import parse_config
from xstab.errors import XstabError
from xstab.store.versions import Version
from xstab.store.weights import StoredModels

ACTIONS = {"income": {"direction": "up"}, "debt": {"direction": "down"}, "home": {"to": ["own"]}}
REASONS = {"adverse": "late", "threshold": 0.5, "max_reasons": 2, "actions": ACTIONS}
COMMON = {
    "models": {"xgboost": {"n_estimators": 12, "max_depth": 3}},
    "explainers": {"tree_shap": {"rows": 2, "target": "log_odds"}},
    "draws": 1,
}


def run(folder, until="plot", **changes):
    loans(2400).to_csv(folder / "loans.csv", index=False)
    config = with_table(study(**COMMON, **changes), drop=["id"])
    return Workspace(folder).write(config).run_here(until)


def test_each_remedy_honours_more_plans_of_held_out_rows_than_retraining(tmp_path):
    updates = {"retrain": {}, "margin": {"kind": "retrain", "margin": 0.5}, "augment": {}}
    updates["stabilise"] = {"strength": 0.5}
    reasons = REASONS | {"threshold": None, "decline_rate": 0.4}
    shifts = {"sample": {"share": 0.1}}
    space = run(tmp_path, "report", shifts=shifts, updates=updates, reasons=reasons, trials=1)
    assert len(list(tmp_path.glob("results/*/figures/advice.png"))) == 1
    honoured = space.summary().query("metric == 'plans_honoured'").set_index("update")["mean"]
    assert (honoured.drop("retrain") > honoured["retrain"] + 0.1).all(), honoured
    # The base model, and one for each update but the margin, which changes no model.
    assert sum(job.stage == "train" for job in space.plan().jobs.values()) == 4


def test_a_link_honours_the_plans_of_as_many_periods_as_it_is_told(tmp_path):
    cutoffs = ["2019-07-01", "2020-07-01", "2021-07-01"]
    shifts = {"rolling": {"column": "opened", "cutoffs": cutoffs}}
    updates = {"stabilise": {"strength": 0.1, "periods": 2}}
    space = run(tmp_path, shifts=shifts, updates=updates, reasons=REASONS, trials=1)
    (last,) = (job for job in space.plan().jobs.values() if "adviser1" in job.inputs)
    paths = {role: tmp_path / path for role, path in last.inputs.items()}
    data, rules = Version(paths["data"]), read_rules(paths["reasons"])

    def model(path, role):
        return last.function(role)(StoredModels(path)[0, 0], data.features, model={})

    result, old = model(tmp_path / last.output, "load"), model(paths["base"], "load_base")
    after = data.training()
    for role in ("adviser0", "adviser1"):
        before = Version(paths[f"{role}_data"]).training()
        applicants, after = after.values[~np.isin(after.ids, before.ids)], before
        adviser = model(paths[role], f"load_{role}")
        followed = plans_in_a_study(adviser, applicants, data.features.encoding, rules)[1].near
        followed = followed[old.predict(followed) < 0.5]
        assert model(paths["challenger"], "load_challenger").predict(followed).max() >= 0.5
        assert result.predict(followed).max() < 0.5


@pytest.mark.parametrize(
    "updates", [{"augment": {}}, {"retrain": {"margin": 0.3}}, {"stabilise": {"periods": 2}}]
)
def test_without_actions_they_are_refused(updates, tmp_path):
    config = study(updates=updates, reasons={"adverse": "positive"})
    with pytest.raises(XstabError, match="is about plans, so give `actions`"):
        parse_config(config, tmp_path)
