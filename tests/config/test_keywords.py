"""The keywords of estimators that take any: those that mean something pass, and no others."""

import warnings

import lightgbm.basic
import numpy as np
import pytest
import xgboost

from xstab.config.own_models import OwnModel
from xstab.errors import XstabError

MINE = """
def boosted(scale=1, **settings):
    from sklearn.pipeline import make_pipeline
    from xgboost import XGBClassifier
    settings.pop("note", None)
    return make_pipeline(XGBClassifier(**settings))

def net(**settings):
    import skorch, torch
    return skorch.NeuralNetClassifier(torch.nn.Linear, **settings)
"""
NATIVE = [
    {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
    {"objective": "reg:tweedie", "tweedie_variance_power": 1.2},
    {"objective": "reg:pseudohubererror", "huber_slope": 2},
    {"eval_metric": "mphe", "huber_slope": 2},
    {"booster": "dart", "rate_drop": 0.1, "skip_drop": 0.5},
    {"booster": "gblinear", "updater": "coord_descent", "feature_selector": "greedy", "top_k": 1},
    {"eta": 0.1, "lambda": 2, "min_split_loss": 1, "seed": 3, "nthread": 1},
    {"max_cached_hist_node": 64, "monotone_constraints": "(1,0)"},
    {"max_dept": 3},
    {"tweedie_variance_power": 1.2},
    {"booster": "dart", "rate_dorp": 0.1},
]


@pytest.fixture
def parse(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    return lambda kind, settings: OwnModel.parse(kind, settings, tmp_path)


@pytest.mark.parametrize("settings", NATIVE, ids=lambda each: ",".join(each))
def test_a_keyword_is_refused_just_if_a_fit_of_xgboost_leaves_it_unused(parse, settings):
    rows = np.random.default_rng(0).random((30, 2))
    with warnings.catch_warnings(record=True, action="always") as caught:
        xgboost.XGBRegressor(n_estimators=1, **settings).fit(rows, rows[:, 0])
    if any("are not used" in str(each.message) for each in caught):
        with pytest.raises(XstabError, match=f"no keyword '{list(settings)[-1]}'"):
            parse("xgboost:XGBRegressor", settings)
    else:
        assert parse("xgboost:XGBRegressor", settings).arguments == settings


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("xgboost:XGBRFClassifier", {"objective": "multi:softprob", "eta": 1}),
        ("xgboost:XGBClassifier", {"monotone_constraints": {"age": 1}, "device": "cuda", "eta": 1}),
        ("lightgbm:LGBMRegressor", {"objective": "tweedie", "tweedie_variance_power": 1.2}),
        ("lightgbm:LGBMClassifier", {"min_data": 5, "sub_row": 0.5, "verbose": -1}),
        ("catboost:CatBoostClassifier", {"l2_leaf_reg": 2, "eta": 0.1}),
        ("mine.py:boosted", {"scale": 2, "note": "the function's own", "eta": 0.1}),
        ("mine.py:net", {"module__in_features": 3, "optimizer__momentum": 0.9, "lr": 0.1}),
    ],
)
def test_real_keywords_pass_and_a_misspelt_one_among_them_does_not(parse, kind, settings):
    assert parse(kind, settings).arguments == settings
    right = "max_epochs" if kind == "mine.py:net" else "max_depth"
    with pytest.raises(XstabError, match=f"Did you mean '{right}'"):
        parse(kind, settings | {right[:-1]: 3})


def test_lightgbms_private_list_of_aliases_is_there_and_any_keyword_passes_without_it(
    parse, monkeypatch
):
    aliases = lightgbm.basic._ConfigAliases._get_all_param_aliases()
    assert {"min_data", "min_data_in_leaf"} <= set(aliases["min_data_in_leaf"])
    monkeypatch.delattr(lightgbm.basic._ConfigAliases, "_get_all_param_aliases")
    assert parse("lightgbm:LGBMClassifier", {"min_data": 5, "max_dept": 3})
