"""Made-up motor policies, and models of their claims that were fitted with an exposure."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

RATED = ["age", "power", "density"]


def policies(count, seed):
    """With each one's `years` of cover, its `claims`, and a `weight`."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "power": rng.normal(size=count).round(2),
            "density": rng.random(count).round(2),
            "zone": rng.choice([*"abc"], count),
            "years": rng.uniform(0.05, 0.6, count).round(3),
            "weight": rng.integers(0, 4, count),
        }
    )
    risk = 0.9 - 0.02 * rows["age"] + 0.4 * rows["power"] + rows["density"] + (rows["age"] < 26)
    return rows.assign(
        claims=rng.poisson(rows["years"] * np.exp(risk + 0.3 * (rows["zone"] == "c")))
    )


def _booster():
    return XGBRegressor(objective="count:poisson", n_estimators=30, max_depth=3, n_jobs=1)


def glm(rows):
    family = sm.families.Poisson()
    model = smf.glm(
        "claims ~ age + power + zone", rows, family=family, exposure=rows["years"]
    ).fit()
    return model, lambda model, rows: np.asarray(model.predict(rows, exposure=rows["years"]))


def xgboost_of_counts(rows):
    model = _booster().fit(rows[RATED], rows["claims"], base_margin=np.log(rows["years"]))
    return model, lambda model, rows: model.predict(rows[RATED], base_margin=np.log(rows["years"]))


def xgboost_of_rates(rows):
    model = _booster().fit(rows[RATED], rows["claims"] / rows["years"], sample_weight=rows["years"])
    return model, _times_years(RATED)


def lightgbm(rows):
    model = LGBMRegressor(objective="poisson", n_estimators=30, num_leaves=6, n_jobs=1, verbose=-1)
    model.fit(rows[RATED], rows["claims"], init_score=np.log(rows["years"]))
    return model, _times_years(RATED)


def pipeline(rows):
    columns = make_column_transformer((StandardScaler(), RATED), (OneHotEncoder(), ["zone"]))
    model, taken = make_pipeline(columns, PoissonRegressor(alpha=1e-4)), [*RATED, "zone"]
    rates, weights = (
        rows["claims"] / rows["years"],
        {"poissonregressor__sample_weight": rows["years"]},
    )
    return model.fit(rows[taken], rates, **weights), _times_years(taken)


def _times_years(columns):
    return lambda model, rows: model.predict(rows[columns]) * rows["years"].to_numpy()


# Each gives a model, and a function for the counts that such a model expects by its own library.
RECIPES = [glm, xgboost_of_counts, xgboost_of_rates, lightgbm, pipeline]
