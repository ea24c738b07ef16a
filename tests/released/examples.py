"""Made-up tables and models, and what a user can see of a model. Only public names are used.

A release's `make.py` records what these give, and the tests ask again. So change no recipe here.
"""

import importlib
import io
import json
import pickle
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import xstab

RELEASE = Path(__file__).parent / "f92dfc3"
NUMBERS = ["income", "debt", "late"]
FEATURES = [*NUMBERS, "home"]
HOMES = ["family", "own", "rent"]
FORMS = {
    "table": lambda table: table[FEATURES],
    "categories": lambda table: table[FEATURES].assign(
        home=table["home"].where(table["home"].isin(HOMES)).astype(pd.CategoricalDtype(HOMES))
    ),
    "numbers": lambda table: table[NUMBERS].fillna(5.0),
    "array": lambda table: table[NUMBERS].fillna(5.0).to_numpy(np.float32),
}


def applicants(count, seed, *, debt_weight=3.0):
    """Features with text and gaps, and a label of each task: `status`, `grade` and `loss`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"a{at}" for at in range(count)],
            "branch": rng.choice(["north", "south"], count),
            "income": rng.normal(5, 1.5, count).round(2),
            "debt": rng.random(count).round(2),
            "late": rng.poisson(1, count),
            "home": rng.choice(HOMES, count),
        }
    )
    risk = debt_weight * (table["debt"] - 0.5) + table["late"] - 0.6 * table["income"] + 1.5
    risk += (table["home"] == "rent") + rng.logistic(scale=0.6, size=count)
    for name in ("income", "home"):
        table[name] = table[name].mask(rng.random(count) < 0.08)
    return table.assign(
        status=np.where(risk > 0, "unpaid", "paid"),
        default=(risk > 0).astype(int),
        grade=np.array([*"ABC"])[np.digitize(risk, [-1, 0.7])],
        loss=(100 + 20 * risk).round(1),
    )


def in_pipeline(last):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["home"]),
    )
    return make_pipeline(columns, last)


def boosting():
    return GradientBoostingClassifier(
        n_estimators=5, max_depth=2, learning_rate=0.5, random_state=0
    )


def forest():
    return RandomForestClassifier(3, max_depth=3, random_state=0)


def xgboost():
    return XGBClassifier(n_estimators=5, max_depth=2, learning_rate=0.5, enable_categorical=True)


def fitted(make, label="status", form="table"):
    """A fit of the recipe to a table."""
    return lambda table: make().fit(FORMS[form](table), table[label])


def network(table):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = torch.nn.Linear(3, 6), torch.nn.Tanh(), torch.nn.Linear(6, 2)
    module = torch.nn.Sequential(*layers)
    rows, labels = torch.tensor(FORMS["array"](table)), torch.tensor(table["default"].to_numpy())
    optimiser = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(100):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(module(rows), labels).backward()
        optimiser.step()
    return module.eval()


def pair(fit):
    """The old model saw a time when debt hardly mattered."""
    return fit(applicants(200, 1, debt_weight=0.5)), fit(applicants(600, 2))


def stored_rows(form):
    return FORMS[form](pd.read_csv(RELEASE / "rows.csv"))


def opened(path):
    """A model's file, as its user would load it."""
    if path.suffix == ".json":
        model = XGBClassifier()
        model.load_model(path)
        return model
    if path.suffix == ".txt":
        return importlib.import_module("lightgbm").Booster(model_file=path)
    if path.suffix == ".pt2":
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The given buffer is not writable")
            return torch.export.load(file).module()
    return importlib.import_module("joblib").load(path)


def scores(model, rows):
    """What each public member gives, for those that the model has and does not refuse."""
    if isinstance(model, torch.nn.Module):
        return {"forward": model(torch.tensor(rows)).tolist()}
    found = {}
    for name in ("predict", "predict_proba", "decision_function"):
        try:
            found[name] = getattr(model, name)(rows).tolist()
        except (AttributeError, xstab.XstabError):
            continue
    for name in ("classes_", "feature_names_in_"):
        if hasattr(model, name):
            found[name] = np.asarray(getattr(model, name)).tolist()
    return found


def inner_scores(model):
    """Those of the user's estimator in a study's model. A bare LightGBM needs categories."""
    return model.estimator and scores(model.estimator, stored_rows("categories"))


def explanations(model, rows, adverse):
    """Its audit against itself, and `explain` by the method and on the scale that that chose."""
    some, background = rows[:4], rows[4:8]
    audit = xstab.compare(model, model, some, adverse=adverse, reference=background, progress=False)
    settings = {name: audit.settings[name] for name in ("explainer", "target", "exact")}
    many = {"output": adverse} if len(getattr(model, "classes_", ())) > 2 else {}
    scale = {} if adverse == "high" else {"target": settings["target"]}
    options = {"method": settings["explainer"], **scale, **many}
    values = xstab.explain(model, some, background=background, **options)
    return {
        "compare": settings
        | {"scores": audit.rows["new_score"].tolist()}
        | {"values": audit.new_attributions.to_numpy().tolist()},
        "explain": {"exact": values.attrs["exact"], "values": values.to_numpy().tolist()},
    }


def surrogate(model, rows):
    """What a fitted estimator of `xstab.rope` shows."""
    found = scores(model, rows) | {"score": model.score(rows), "text": str(model).split()}
    for name in ("coef_", "intercept_", "standardised_coef_", "default_", "n_features_in_"):
        if hasattr(model, name):
            found[name] = np.asarray(getattr(model, name)).tolist()
    for name in ("rules_", "terms_", "subgroups_"):
        if hasattr(model, name):
            found[name] = len(getattr(model, name))
    return found


# Searches and a study whose numbers are pinned. By name: the fit, the rows' form and the label.
SEARCHES = {
    "trees": (fitted(xgboost, "default", "categories"), "categories", "default"),
    "pipeline": (fitted(lambda: in_pipeline(boosting())), "table", "status"),
    "linear": (fitted(lambda: in_pipeline(LogisticRegression())), "table", "status"),
    "blend": (fitted(lambda: in_pipeline(forest())), "table", "status"),
    "network": (network, "array", None),
}
OWN_CODE = """\
import torch
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder


def pipeline(last="boosting"):
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((text, ["home"]), remainder=SimpleImputer())
    steps = {
        "boosting": [GradientBoostingClassifier(n_estimators=3, max_depth=2, learning_rate=0.6)],
        "forest": [RandomForestClassifier(2, max_depth=3)],
        "logistic": [FunctionTransformer(halved), LogisticRegression()],
    }
    return make_pipeline(columns, *steps[last])


def halved(rows):
    return rows / 2


def layers(inputs, outputs):
    nn = torch.nn
    return nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, outputs))
"""
SMALL_TREES = {"n_estimators": 4, "max_depth": 2, "learning_rate": 0.5}
STUDY = {
    "dataset": "status",
    "shifts": {"sample": {"share": 0.2}},
    "models": {"xgboost": SMALL_TREES, "logistic": {}, "mine": {"kind": "mine.py:pipeline"}},
    "updates": ["retrain", "stabilise"],
    "explainers": {"kernel_shap": {"rows": 20}},
    "top_k": [2],
    "controls": [],
    "reasons": {"adverse": "unpaid", "decline_rate": 0.4, "max_reasons": 2},
}


def searched(name, **more):
    fit, form, label = SEARCHES[name]
    recent = applicants(800, 3)
    rows = FORMS[form](recent)
    if label:
        rows = rows.assign(**{label: recent[label]})
    adverse = "unpaid" if label == "status" else 1
    options = {"adverse": adverse, "label": label, "max_reasons": 2, "background": 30}
    return xstab.stabilise(*pair(fit), rows, progress=False, **options, **more)


def search_numbers(result):
    whole = result.to_dict()
    found = {name: whole["stabilise"][name] for name in ("method", "setting", "gain_by", "parts")}
    return found | {"frontier": whole["stabilise"]["frontier"], "model_file": result.model_file}


def run_studies(folder, **studies):
    """Run studies of the datasets `status`, `grade` and `loss` in the folder."""
    labels = {
        "status": {"positive": "unpaid"},
        "grade": {"task": "multiclass"},
        "loss": {"task": "regression"},
    }
    table = applicants(600, 4)[[*FEATURES, *labels]]
    table.assign(late=table["late"].mask(table.index % 25 == 0, -9)).to_csv(
        Path(folder, "loans.csv"), index=False
    )
    Path(folder, "mine.py").write_text(OWN_CODE)
    datasets = {
        name: {
            "path": "loans.csv",
            "label": {"column": name, **label},
            "drop": [other for other in labels if other != name],
            "missing": [-9],
            "held_out": 0.3,
        }
        for name, label in labels.items()
        if any(study["dataset"] == name for study in studies.values())
    }
    return xstab.run({"trials": 1, "datasets": datasets, "studies": studies}, folder, cores=1)


def study_numbers(summary):
    """Each mean, by its model, update, explainer, metric and k."""
    keys = summary[["model", "update", "explainer", "metric", "k"]].astype(object).fillna("-")
    names = [" ".join(map(str, key)) for key in keys.itertuples(index=False)]
    return json.loads(summary["mean"].set_axis(names).to_json())


def modules_named_by(model):
    """Those of xstab that a pickle of the model needs."""
    modules = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Noting(io.BytesIO(pickle.dumps(model))).load()
    return {module for module in modules if module.partition(".")[0] == "xstab"}


def version_of(library):
    if library == "python":
        return "{}.{}".format(*sys.version_info)
    return importlib.import_module(library).__version__.partition("+")[0]


def changed(libraries):
    """Those at another version than the release had. The project's pinned ones never count."""
    recorded = json.loads((RELEASE / "versions.json").read_bytes())
    pins = (Path(__file__).parents[2] / "envs/requirements.txt").read_text()
    found = []
    for library in libraries:
        package = {"sklearn": "scikit-learn", "xgboost": "xgboost(?:-cpu)?"}.get(library, library)
        pinned = re.findall(rf"^{package}==([\w.]+)", pins, re.M)
        if (here := version_of(library)) not in (recorded[library], *pinned):
            found.append(f"{library} {recorded[library]} (this is {here})")
    return found


def skip_unless_as_recorded(libraries):
    if others := changed(libraries):
        pytest.skip(f"made with {', '.join(others)}")
