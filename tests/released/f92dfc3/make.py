"""Makes every file in this folder. It must be run with xstab at the commit f92dfc3.

    PYTHONPATH=CHECKOUT_OF_f92dfc3/workflow:tests python tests/released/f92dfc3/make.py [STEP ...]

It is kept to show how the files were made. They stand for users' files, so never make them again.
"""

import gzip
import json
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import skorch
import surface
import torch
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from released import examples
from released.examples import (
    FEATURES,
    FORMS,
    RELEASE,
    SMALL_TREES,
    STUDY,
    applicants,
    boosting,
    fitted,
    forest,
    in_pipeline,
    pair,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import xstab
from xstab import rope
from xstab.cli.main import main

LIBRARIES = ("catboost", "lightgbm", "pandas", "sklearn", "skops", "skorch", "torch", "xgboost")
ADVERSE = {"status": "unpaid", "default": 1, "grade": ["C"], "loss": "high"}
MOST_BYTES = {".joblib": 10_000, ".pkl": 10_000, ".html": 0, ".csv": 32_000, ".safetensors": 32_000}
RECENT = applicants(300, 3)

unpickled = set()
sys.addaudithook(lambda event, args: event == "pickle.find_class" and unpickled.add(args[0]))


def write(name, entries):
    """JSON with an entry on each line."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (RELEASE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def embedded(path):
    """The libraries whose objects the file holds, among the classes that were just unpickled."""
    homes = {module.partition(".")[0] for module in unpickled}
    if path.suffix == ".pt2":
        homes.add("torch")
    if inside_skops := re.findall(rb'"__module__": "(\w+)', path.read_bytes()):
        homes |= {"skops", *(home.decode() for home in inside_skops)}
    has_code = b"_make_function" in path.read_bytes()
    return sorted(homes & set(LIBRARIES)) + (["python"] if has_code else [])


def described(path, form, adverse):
    unpickled.clear()
    model, rows = examples.opened(path), examples.stored_rows(form)
    found = {"form": form, "adverse": adverse, "scores": examples.scores(model, rows)}
    if type(model).__name__ == "StudyModel":
        found |= {"about": str(model), "estimator": examples.inner_scores(model)}
    found |= {"explanations": examples.explanations(model, rows, adverse)}
    print(path.name, type(model).__name__, found["explanations"]["compare"]["explainer"])
    return {"libraries": embedded(path)} | found


def basics():
    rows = applicants(12, 5)[FEATURES]
    rows.loc[[1, 9], "income"] = rows.loc[[2, 10], "home"] = None
    rows.loc[11, "home"] = "boat"  # a level that no model saw
    rows.to_csv(RELEASE / "rows.csv", index=False)
    write("versions.json", {n: examples.version_of(n) for n in (*LIBRARIES, "numpy", "python")})


def stabilised(old, new, form="table", label="status"):
    options = {"adverse": ADVERSE[label], "background": 20, "progress": False}
    return xstab.stabilise(old, new, FORMS[form](RECENT), strength=3, **options)


def catboost(table):
    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    model = CatBoostClassifier(4, 0.5, 2, **options)
    return model.fit(FORMS["numbers"](table), table["status"])


def skorch_network(table):
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 2))
    options = {"criterion": torch.nn.CrossEntropyLoss, "train_split": None, "verbose": 0}
    model = skorch.NeuralNetClassifier(layers, max_epochs=30, lr=0.1, **options)
    return model.fit(FORMS["array"](table), table["default"].to_numpy(copy=True))


def stabilised_models():
    def lightgbm():
        return LGBMClassifier(n_estimators=4, num_leaves=4, learning_rate=0.5, verbose=-1)

    def calibrated():
        return CalibratedClassifierCV(in_pipeline(boosting()), cv=2, ensemble=False)

    def piped(make, label="status"):
        return fitted(lambda: in_pipeline(make()), label), "table", label

    def small(kind):
        return lambda: kind(n_estimators=4, max_depth=2, random_state=0)

    recipes = {
        "xgboost": examples.SEARCHES["trees"],
        "lightgbm": (fitted(lightgbm, "default", "categories"), "categories", "default"),
        "torch": (examples.network, "array", "default"),
        "skorch": (skorch_network, "array", "default"),
        "linear": piped(LogisticRegression),
        "blend": piped(forest),
        "blend-classes": piped(forest, "grade"),
        "blend-regressor": piped(small(RandomForestRegressor), "loss"),
        "leaves": piped(boosting),
        "leaves-classes": (fitted(lightgbm, "grade", "categories"), "categories", "grade"),
        "leaves-regressor": piped(small(GradientBoostingRegressor), "loss"),
        "leaves-calibrated": (fitted(calibrated), "table", "status"),
        "leaves-array": (fitted(boosting, form="array"), "array", "status"),
        "leaves-catboost": (catboost, "numbers", "status"),
    }
    cases = {name: (*pair(fit), form, label) for name, (fit, form, label) in recipes.items()}
    results = {name: stabilised(*case) for name, case in cases.items()}

    later = applicants(600, 6, debt_weight=5)
    without_home = boosting().fit(FORMS["numbers"](later), later["status"])
    more = {
        "leaves-chain": (results["leaves"].model, recipes["leaves"][0](later)),
        "blend-chain": (results["blend"].model, recipes["blend"][0](later)),
        "blend-log-odds": (cases["linear"][0], piped(GaussianNB)[0](later)),
    }
    for name, models in more.items():
        cases[name], results[name] = (*models, "table", "status"), stabilised(*models)
    options = {"adverse": "unpaid", "strength": 3, "background": 20}
    filled = RECENT[FEATURES].fillna({"income": 5.0})
    results["leaves-dropped"] = xstab.stabilise(cases["leaves"][0], without_home, filled, **options)
    cases["leaves-dropped"] = (cases["leaves"][0], without_home, "numbers", "status")

    (folder := RELEASE / "stabilise").mkdir(exist_ok=True)
    entries = {}
    for name, result in results.items():
        with tempfile.TemporaryDirectory() as temporary:
            result.save(temporary)
            path = folder / (name + Path(result.model_file).suffix)
            shutil.copy(Path(temporary, result.model_file), path)
        form, label = cases[name][2:]
        entries[f"stabilise/{path.name}"] = described(path, form, ADVERSE[label])
        print("   ", result.method, repr(result.model)[:70])
    write("stabilise.json", entries)


def exported_models():
    mlp = {"depth": 1, "width": 4, "epochs": 5}
    both = {"subsample": 0.8, "members": 2}
    usual = STUDY | {"explainers": {"kernel_shap": {"rows": 2}}}
    usual["reasons"] = STUDY["reasons"] | {"rows": 60, "background": 5}
    studies = {
        "status": usual
        | {
            "models": {
                "mlp": mlp,
                "mlps": {"kind": "mlp", "members": 2, **mlp},
                "logistic": {},
                "tree": {"max_depth": 3},
                "forest": {"n_estimators": 3, "max_depth": 3},
                "xgboost": SMALL_TREES,
                "xgboosts": {"kind": "xgboost", **SMALL_TREES, **both},
                "lightgbm": SMALL_TREES,
                "own-boosting": {"kind": "mine.py:pipeline"},
                "own-forest": {"kind": "mine.py:pipeline", "last": "forest"},
                "own-code": {"kind": "mine.py:pipeline", "last": "logistic"},
                "own-lightgbm": {"kind": "lightgbm:LGBMClassifier", "verbose": -1, **SMALL_TREES},
                "own-module": {"kind": "mine.py:layers", "training": {"epochs": 5}},
            }
        },
        "grade": usual
        | {
            "dataset": "grade",
            "models": {"logistic": {}, "tree": {"max_depth": 3}, "xgboost": SMALL_TREES},
            "reasons": usual["reasons"] | {"adverse": ["C"]},
        },
        "loss": usual
        | {
            "dataset": "loss",
            "models": {"mlp": mlp, "lightgbm": SMALL_TREES},
            "reasons": {"adverse": "high", "rows": 60, "background": 5},
        },
    }
    wanted = {
        "status": {
            "retrain": "mlp mlps logistic tree forest xgboost xgboosts lightgbm own-boosting "
            "own-code own-lightgbm own-module",
            "stabilise": "mlp logistic xgboost lightgbm own-boosting own-forest own-module",
        },
        "grade": {"retrain": "logistic tree xgboost", "stabilise": "xgboost"},
        "loss": {"retrain": "mlp lightgbm", "stabilise": "lightgbm"},
    }
    plain = {"own-boosting", "own-forest"}

    (folder := RELEASE / "export").mkdir(exist_ok=True)
    entries = {}
    (temporary := Path(tempfile.gettempdir(), "xstab-exports")).mkdir(exist_ok=True)  # to resume
    results = examples.run_studies(temporary, **studies)

    def export(study, model, update, *flags):
        path = folder / f"{study}-{model}-{update}{'-plain' if flags else ''}.joblib"
        names = ["--model", model, "--update", update, "--results", str(results.folder)]
        assert main(["export", study, *names, "--out", str(path), "--force", *flags]) == 0
        entries[f"export/{path.name}"] = described(path, "table", 1 if flags else ADVERSE[study])

    for study, updates in wanted.items():
        for update, models in updates.items():
            for model in models.split():
                export(study, model, update)
                if model in plain:
                    export(study, model, update, "--plain")

    names = {"model": "xgboost", "update": "retrain"}
    old, new = (xstab.load_model(results, "status", base=b, **names) for b in (True, False))
    stabilised(old, new).save(Path(temporary, "again"))
    path = folder / "stabilised-again.joblib"
    shutil.copy(Path(temporary, "again/model.joblib"), path)
    entries[f"export/{path.name}"] = described(path, "table", "unpaid")
    write("export.json", entries)


def surrogates():
    rows = applicants(200, 7)
    box = in_pipeline(LogisticRegression()).fit(rows[FEATURES], rows["status"])
    few = {"representatives": 2, "pool": 10, "samples": 50}
    rules = {"max_rules": 3, "candidates": 100}
    estimators = {
        "GlobalLime": rope.GlobalLime(box, **few),
        "GlobalShap": rope.GlobalShap(box, **few),
        "Local": rope.Local(rope.RobustLinear(box), rows[FEATURES][:1], neighbours=100),
        "Multi": rope.Multi(rope.RobustDecisionSet(box, **rules), groups=2),
        "Muse": rope.Muse(box, **rules),
        "PlainDecisionSet": rope.PlainDecisionSet(box, **rules),
        "PlainLinear": rope.PlainLinear(box),
        "RobustDecisionSet": rope.RobustDecisionSet(box, **rules),
        "RobustLinear": rope.RobustLinear(box),
        "RobustLinear-log-odds": rope.RobustLinear(box.decision_function),
    }
    (folder := RELEASE / "rope").mkdir(exist_ok=True)
    entries = {}
    for name, estimator in estimators.items():
        path = folder / f"{name}.pkl"
        path.write_bytes(pickle.dumps(estimator.fit(rows[FEATURES])))
        unpickled.clear()
        shown = examples.surrogate(pickle.loads(path.read_bytes()), examples.stored_rows("table"))
        entries[f"rope/{path.name}"] = {"libraries": embedded(path), "shown": shown}
    write("rope.json", entries)


def audits():
    folder, rows = RELEASE / "audits", applicants(100, 8)
    old, new = pair(fitted(lambda: in_pipeline(boosting())))
    options = {"adverse": "unpaid", "id": "id", "max_reasons": 2, "background": 20}
    full = xstab.compare(
        old,
        new,
        rows[["id", "branch", *FEATURES, "status"]],
        label="status",
        group="branch",
        reasons={"Means": ["income", "debt"], "History": ["late"], "Housing": ["home"]},
        train=applicants(200, 1, debt_weight=0.5),
        fail_under={"sa": 0.5},
        fail_over={"psi": 0.01},
        k=2,
        **options,
    )
    full.save(folder / "full")
    (folder / "full.pkl").write_bytes(pickle.dumps(full))

    some = rows[FEATURES][:20]
    explaining = {"method": "tree_shap", "background": some, "target": "log_odds"}
    tables = [xstab.explain(model, some, **explaining) for model in (old, new)]
    xstab.compare(*tables, adverse="high", k=2).save(folder / "tables")

    trees = {"n_estimators": 4, "max_depth": 2, "random_state": 0}
    regressors = pair(fitted(lambda: in_pipeline(GradientBoostingRegressor(**trees)), "loss"))
    priced = rows[[*FEATURES, "loss"]][:20]
    xstab.compare(*regressors, priced, adverse="high", label="loss").save(folder / "regressor")

    recent = applicants(200, 3)[["id", *FEATURES, "status"]]
    result = xstab.stabilise(old, new, recent, label="status", strength=3, **options)
    result.save(folder / "stabilised")
    (folder / "stabilised.pkl").write_bytes(pickle.dumps(result))
    model = folder / "stabilised/model.joblib"
    write("audits.json", {"audits/stabilised/model.joblib": described(model, "table", "unpaid")})


def study():
    with tempfile.TemporaryDirectory() as temporary:
        results = examples.run_studies(temporary, s=STUDY)
        advice = results.recommendation()
        found = {
            "files": surface.files_in(results.folder),
            "recommended": [advice.model, advice.update],
            "columns": list(results.summary()),
            "summary": examples.study_numbers(results.summary()),
        }
        for_people = shutil.ignore_patterns("figures", "logs", "*.html", "_receipts", ".*")
        shutil.copytree(results.folder, RELEASE / "results", ignore=for_people)
    rows = examples.stored_rows("table")
    for model in STUDY["models"]:
        for update in ("keep", *STUDY["updates"]):
            loaded = xstab.load_model(RELEASE / "results", "s", model=model, update=update)
            found[f"{model} {update}"] = examples.scores(loaded, rows)
    write("study.json", found)


def searches():
    numbers = {name: examples.search_numbers(examples.searched(name)) for name in examples.SEARCHES}
    write("searches.json", numbers)


def interface():
    surface.write(RELEASE)


def compress():
    """The tests unpack these again, byte for byte."""
    for path in list(RELEASE.glob("*/**/*.*")):
        if path.is_file() and path.stat().st_size > MOST_BYTES.get(path.suffix, float("inf")):
            Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
            path.unlink()


STORED = [stabilised_models, exported_models, surrogates, audits, study]
STEPS = [basics, *STORED, searches, interface, compress]

if __name__ == "__main__":
    checkout = Path(xstab.__file__).parent
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=checkout, text=True)
    if not commit.startswith("f92dfc3"):
        sys.exit(f"This xstab is at {commit[:7]}, and not at f92dfc3.")
    for step in STEPS:
        if step.__name__ in (sys.argv[1:] or [step.__name__]):
            step()
