"""A user's file of models, updates, explainers and shifts, and a small study of it."""

import json

import pandas as pd
from workspace import Workspace, loans, study, with_table

from xstab.store.manifest import read_manifest
from xstab.store.results import cells_with

SOURCE = '''
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

LAST = {
    "lightgbm": lambda: LGBMClassifier(n_estimators=8, num_leaves=5, verbose=-1),
    "boosting": lambda: GradientBoostingClassifier(n_estimators=8),
    "forest": lambda: RandomForestClassifier(5, max_depth=3),
    "logistic": LogisticRegression,
    "sgd": lambda: SGDClassifier("log_loss", alpha=0.01),
}


def negated(rows):
    return -rows


def pipeline(last="lightgbm", unknown="ignore"):
    """Numbers are turned round, so that a tree's input falls as its column rises."""
    numbers = make_pipeline(SimpleImputer(), FunctionTransformer(negated), StandardScaler())
    text = OneHotEncoder(handle_unknown=unknown, sparse_output=False)
    columns = make_column_transformer(
        (text, make_column_selector(dtype_exclude="number")), remainder=numbers
    )
    return make_pipeline(columns, LAST[last]())


def spy(seed):
    """A model that writes down what it is fitted on."""

    class Spy(LogisticRegression):
        def fit(self, rows, labels):
            rows.assign(label=labels, seed=self.random_state).to_pickle(f"seen-{seed}.pkl")
            return super().fit(rows[["income"]], labels)

        def decision_function(self, rows):
            return super().decision_function(rows[["income"]])

    return Spy()


def occlusion(score, rows, background, scale=1):
    typical = background.iloc[0]
    without = {name: score(rows.assign(**{name: typical[name]})) for name in rows}
    return scale * pd.DataFrame(without).rsub(score(rows), axis=0)


def tilt(model, rows, labels, by=1):
    model[-1].intercept_ += by
    return model


def richer(rows, rng, by=10):
    return rows[rows["age"] > 30].assign(income=lambda kept: kept["income"] + by, home="boat")
'''
SHAP = {"tree_shap": {"rows": 20, "target": "log_odds", "background": 10}}
TEMPORAL = {"temporal": {"column": "opened", "cutoff": "2021-06-01"}}
FEATURES = ["income", "debt", "age", "home"]


def with_gaps(rows=600):
    table = loans(rows)
    table.loc[::9, "debt"] = None
    table.loc[::11, "home"] = None
    return table


def own_study(folder, table=None, *, source=SOURCE, dataset=None, **changes):
    """A workspace whose study `s` is of `mine.py`, on a table with text and gaps."""
    usual = {"shifts": TEMPORAL, "models": {"m": {"kind": "mine.py:pipeline"}}, "explainers": SHAP}
    config = with_table(study(**usual | changes), **dataset or {})
    space = Workspace(folder).write(json.loads(json.dumps(config)))
    (with_gaps() if table is None else table).to_csv(space.folder / "loans.csv", index=False)
    (space.folder / "mine.py").write_text(source)
    return space


def cell(space, **names):
    """The first cell of models that has these names."""
    cells = cells_with("weights", read_manifest(space.results, "s"))
    return next(each for each in cells if names.items() <= each.items())


def judged(space, **names):
    """The rows of the user's file that a cell's models are judged on."""
    stored = pd.read_parquet(space.results / cell(space, **names)["loading"]["data"])
    return pd.read_csv(space.folder / "loans.csv").iloc[stored.query("_draw == -1")["_row"]]
