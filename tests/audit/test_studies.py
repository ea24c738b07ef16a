"""A study's reason figures are those of `xstab.compare` on the same two models."""

import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from workspace import Workspace, loans, study, with_table

import xstab
from xstab.audit.gathering.rules import ReasonRules, adverse_class
from xstab.config.updates import UPDATES, Keep
from xstab.errors import XstabError
from xstab.report.stability.findings import findings, warnings
from xstab.running.results import Results
from xstab.store.manifest import read_manifest
from xstab.store.versions import Version
from xstab.store.weights import StoredModels

CODES = {"Money": ["income", "debt"]}
MODELS = {
    "xgboost": {"n_estimators": 15, "max_depth": 3},
    "net": {"kind": "mlp", "depth": 1, "width": 8, "epochs": 10},
}
EXPLAINERS = {"kernel_shap": {"rows": 2}}
SHIFTS = {"temporal": {"column": "opened", "cutoff": "2020-01-01"}}
FIGURES = {"same_reasons": "reasons_changed", "same_main_reason": "main_reason_changed"}


def run(folder, reasons, table=None, drop=("id", "region"), **changes):
    (loans(1000) if table is None else table).to_csv(folder / "loans.csv", index=False)
    settings = {"models": MODELS, "explainers": EXPLAINERS, "shifts": SHIFTS} | changes
    config = with_table(study(reasons=reasons, **settings), drop=list(drop))
    return Workspace(folder).write(config).run_here()


def stored(space, model):
    """The second trial's arrays before and after the update, and the encoded held-out rows."""
    manifest = read_manifest(space.results, "s")
    files = next(cell for cell in manifest["cells"] if cell["model"] == model)["weights"]
    data = Version(space.results / manifest["data"][1])
    rows = pd.DataFrame(data.held_out().values, columns=data.features.names)
    return [StoredModels(space.results / files[side])[1, 0] for side in files], rows


def as_booster(arrays):
    return xgboost.Booster(model_file=bytearray(arrays["booster"]))


def as_module(arrays):
    layers = [torch.nn.Linear(*arrays[f"weight{i}"].shape[:0:-1]) for i in (0, 1)]
    for i, layer in enumerate(layers):
        layer.load_state_dict({n: torch.tensor(arrays[f"{n}{i}"][0]) for n in ("weight", "bias")})
    return torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1])


def assert_same_figures(space, model, audit):
    found = space.pairs().query("model == @model and trial == 1").set_index("metric")["value"]
    for name, changed in (FIGURES | {"same_decision": "decision_changed"}).items():
        assert found[name] == pytest.approx(1 - audit.summary[changed].value), name
    assert found["advice_holds"] == pytest.approx(audit.summary["advice_holds"].value)
    assert found["declined_by_both"] == pytest.approx(audit.counts["declined_by_both"] / 200)
    assert 0 < found["same_reasons"] < 1


@pytest.mark.parametrize(
    ("asked", "options"),
    [
        ({"adverse": "late", "threshold": 0.4}, {"adverse": 1, "reference": "old"}),
        (
            {"adverse": "paid", "threshold": 0.4, "codes": CODES, "reference": "approved"},
            {"adverse": 0, "reasons": CODES},
        ),
    ],
)
def test_trees_and_networks_get_the_audits_figures(tmp_path, asked, options):
    table = loans(1000).assign(home=lambda t: (t["home"] == "rent") + t["id"] % 7 / 10)
    space = run(tmp_path, asked | {"max_reasons": 2}, table)
    for model, rebuilt in (("xgboost", as_booster), ("net", as_module)):
        arrays, rows = stored(space, model)
        audit = xstab.compare(*map(rebuilt, arrays), rows, threshold=0.4, max_reasons=2, **options)
        assert audit.settings["target"] == "log_odds"
        assert_same_figures(space, model, audit)


def test_native_reasons_are_those_of_the_stored_boosters_own_call(tmp_path):
    table = loans(1000).assign(home=lambda t: (t["home"] == "rent") + t["id"] % 7 / 10)
    asked = {"adverse": "late", "threshold": 0.4, "max_reasons": 2, "explainer": "native"}
    models = {"xgboost": MODELS["xgboost"], "forest": {"n_estimators": 5}}
    space = run(tmp_path, asked, table, models=models)
    arrays, rows = stored(space, "xgboost")
    options = asked | {"adverse": 1, "reference": "old"}
    assert_same_figures(space, "xgboost", xstab.compare(*map(as_booster, arrays), rows, **options))
    assert (
        0
        < space.pairs().query("model == 'forest' and metric == 'same_reasons'")["value"].mean()
        < 1
    )


@pytest.mark.parametrize("explainer", ["native", "points_below_max"])
def test_an_explainer_that_cannot_serve_a_network_is_refused_before_any_job(tmp_path, explainer):
    with pytest.raises(XstabError, match=f"{explainer} cannot explain the model 'net'"):
        run(tmp_path, {"adverse": "late", "threshold": 0.4, "explainer": explainer})
    assert not (tmp_path / "results").exists()


def test_plans_are_made_in_the_tables_units_for_every_kind_of_model(tmp_path):
    """The built-in kinds see standardised numbers, and a user's own estimator the table itself."""
    (tmp_path / "actions.yaml").write_text("debt: {direction: down, step: 1}\nhome: {to: [own]}\n")
    asked = {"adverse": "late", "threshold": 0.4, "actions": "actions.yaml"}
    own = {"kind": "sklearn.ensemble:HistGradientBoostingClassifier", "max_iter": 10}
    models = {"xgboost": MODELS["xgboost"], "logistic": {}, "own": own}
    more = {"updates": ["keep", "retrain"], "recommend": {"metric": "plans_honoured"}}
    space = run(tmp_path, asked, drop=["id", "region"], models=models, **more)
    found = space.pairs().query("metric == 'plans_honoured' and trial == 1")
    found = found.pivot(index="model", columns="update", values="value")
    assert (found["keep"] == 1).all() and (found["retrain"] < 1).any()

    manifest = read_manifest(space.results, "s")
    rows = loans(1000).iloc[Version(space.results / manifest["data"][1]).held_out().ids]
    for name in models:
        which = {"model": name, "update": "retrain", "trial": 1}
        old, new = (xstab.load_model(space.results, "s", **which, base=b) for b in (True, False))
        options = {"adverse": "late", "threshold": 0.4, "actions": tmp_path / "actions.yaml"}
        audit = xstab.compare(old, new, rows, **options)
        assert found.loc[name, "retrain"] == pytest.approx(audit.summary["plans_honoured"].value)
    assert "plans that the update honours" in " ".join(findings(space.study()))


@pytest.mark.parametrize(
    ("reasons", "recommend", "message"),
    [
        ({"actions": {"dept": {"direction": "down"}}}, {}, "Did you mean 'debt'"),
        ({"actions": {"home": {"direction": "down"}}}, {}, "it is a category"),
        ({"actions": {"debt": {"direction": "sideways"}}}, {}, "direction"),
        ({"actions": "absent.yaml"}, {}, "there is no file"),
        ({}, {"metric": "plans_honoured"}, "needs `actions`"),
    ],
)
def test_a_mistake_in_a_studys_actions_is_named(tmp_path, reasons, recommend, message):
    with pytest.raises(XstabError, match=message):
        run(tmp_path, {"adverse": "late", "threshold": 0.4} | reasons, recommend=recommend)


def test_a_category_is_one_reason_and_a_decline_rate_sets_each_models_threshold(tmp_path):
    (tmp_path / "codes.csv").write_text("feature,reason\nincome,Money\ndebt,Money\nflat,Other\n")
    asked = {"adverse": "positive", "decline_rate": 0.3, "codes": "codes.csv"}
    table = loans(1000).assign(flat=1)  # a constant, which the models do not get
    space = run(tmp_path, asked, table, ["id"], models={"xgboost": MODELS["xgboost"]})
    arrays, rows = stored(space, "xgboost")
    levels = {name: rows.columns.get_loc(name) for name in ("region", "home")}
    rows = rows.astype(dict.fromkeys(levels, int)).astype(dict.fromkeys(levels, str))

    def by_hand(own):
        def predict(table):
            ranks = {n: own[f"ranks{at}"][table[n].astype(int)] for n, at in levels.items()}
            numbers = table.assign(**ranks)[rows.columns].to_numpy(np.float32)
            return as_booster(own).inplace_predict(numbers)

        return predict

    old, new = map(by_hand, arrays)
    first, second = (float(np.sort(model(rows))[-60]) - 1e-6 for model in (old, new))
    options = {"reference": "old", "reasons": CODES, "target": "log_odds", "background": 200}
    audit = xstab.compare(
        old, new, rows, adverse=1, threshold=first, new_threshold=second, **options
    )
    assert_same_figures(space, "xgboost", audit)
    assert "stand for themselves: 'region', 'age', 'home'" in " ".join(space.study().notes)


def test_every_kind_of_model_keeps_its_reasons_when_it_is_kept(tmp_path):
    models = {"logistic": {}, "forest": {"n_estimators": 3}, "lightgbm": {"n_estimators": 5}}
    asked = {"adverse": "late", "decline_rate": 0.5, "rows": 60}
    space = run(tmp_path, asked, models=models, updates=["keep"], trials=1)
    kept = space.summary().query("metric in ('same_reasons', 'same_decision')")
    assert kept["mean"].tolist() == [1] * 6


@pytest.mark.parametrize("threshold", [0, 1])
def test_with_everyone_or_no_one_declined_there_is_no_figure(tmp_path, threshold):
    space = run(tmp_path, {"adverse": "late", "threshold": threshold}, models=["logistic"])
    found = space.summary().set_index("metric")
    assert (found["pairs"]["same_reasons"], found["mean"]["declined"]) == (0, 1 - threshold)


@pytest.mark.parametrize(
    ("adverse", "scores", "declined"),
    [
        (1, [0.1, 0.9, 0.5, 0.7, 0.2], [0, 1, 0, 1, 0]),
        (0, [0.1, 0.9, 0.5, 0.7, 0.2], [1, 0, 0, 0, 1]),
        (1, [0.1, 0.9, 0.5, 0.5, 0.2], [0, 1, 1, 1, 0]),
    ],
)
def test_a_decline_rate_takes_the_riskiest_rows_and_their_ties(adverse, scores, declined):
    policy = ReasonRules(adverse, None, 0.4, None, 4, "old").policy(np.array(scores))
    assert policy.declines(policy.shown(np.array(scores))).tolist() == declined


@pytest.mark.parametrize(
    ("given", "classes", "expected"),
    [
        ("Bad", {"good": True, "bad": False}, 0),
        ("positive", {"good": True, "bad": False}, 1),
        (0, {"0": True, "1": False}, 1),  # the label's own 0, which is the positive class here
        (False, {"yes": True, "no": False}, 0),
        (0, {}, 0),
    ],
)
def test_the_adverse_class_is_the_labels_own_word_first(given, classes, expected):
    assert adverse_class(given, classes) == expected


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"threshold": 0.5}, r"reasons.*adverse is required"),
        ({"adverse": "late"}, "give either `threshold`"),
        ({"adverse": "late", "threshold": 0.5, "decline_rate": 0.3}, "give either"),
        ({"adverse": "late", "decline_rate": 30}, "decline_rate: should be less than 1"),
        ({"adverse": 1, "threshold": 0.5}, "no class '1' to call adverse.*'late'"),
        ({"adverse": "late", "threshold": 0.5, "codes": ["debt"]}, "codes: expected a file"),
        ({"adverse": "late", "threshold": 0.5, "codes": "absent.yaml"}, "there is no file"),
        ({"adverse": "late", "threshold": 0.5, "codes": {"D": "dept"}}, "Did you mean 'debt'"),
    ],
)
def test_a_mistake_is_named_before_any_model_is_trained(tmp_path, asked, message):
    with pytest.raises(XstabError, match=message):
        run(tmp_path, asked)
    assert not list(tmp_path.glob("results/_store/train*"))


def test_an_update_that_needs_the_rules_gets_them_settled(tmp_path, monkeypatch):
    class Careful(Keep):
        function = "xstab.updates.plain:careful"
        needs = ("base", "reasons")

    def careful(updating):
        seen.append(updating.reasons)
        return xstab.updates.plain.keep(updating)

    seen = []
    monkeypatch.setitem(UPDATES, "careful", Careful)
    monkeypatch.setattr("xstab.updates.plain.careful", careful, raising=False)
    changes = {"models": ["logistic"], "updates": ["careful"], "trials": 1}
    run(tmp_path, {"adverse": "paid", "threshold": 0.7, "codes": CODES}, **changes)
    assert seen == [ReasonRules(0, 0.7, None, {"Money": ["debt", "income"]}, 4, "old")]


def test_a_study_with_reasons_leads_with_them(tmp_path):
    asked = {"adverse": "late", "decline_rate": 0.1, "max_reasons": 2}
    space = run(tmp_path, asked, models={"xgboost": MODELS["xgboost"]})
    kept = space.summary().query("metric == 'same_reasons'")["mean"].item()
    assert f"(same_reasons) is {kept:.2f}" in Results(space.results).recommendation().text
    assert f"set of up to 2 reasons is {kept:.2f}" in findings(space.study())[0]
    assert warnings(space.study())[0].startswith("Fewer than 30 rows are declined by both")
    with pytest.raises(XstabError, match="recommend: same_reasons needs to know who is declined"):
        run(tmp_path, None, recommend={"metric": "same_reasons"})
