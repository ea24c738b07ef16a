"""Models are known by what they do, on their own scales, and with all that they record."""

import catboost as cb
import lightgbm as lgb
import numpy as np
import pytest
import skorch
import statsmodels.api as sm
import statsmodels.formula.api as smf
import torch
import xgboost as xgb
from lending import NUMBERS, applications, catboost, lightgbm, shapley_by_definition, xgboost
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from small_fits import stabilise
from statsmodels.gam.api import BSplines, GLMGam

import xstab
from xstab.errors import XstabError
from xstab.libraries.files import load_model
from xstab.libraries.recognise import read_model

X, Y = applications(300, 0)
X = X[NUMBERS].rename(columns={"debt ratio": "debt"}).astype(float)
COUNTS = 1.0 + np.random.default_rng(0).poisson(np.exp(X["debt"] + 0.3 * X["late"]))
ROWS, REFERENCE = X[:40], X[40:46]
QUIET = {"iterations": 8, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
FIRM = {"adverse": 1, "strength": 3, "progress": False}
LINE = LogisticRegression().fit(X, Y)


def audit(model, **options):
    given = {"adverse": 1, "reference": REFERENCE, "progress": False} | options
    return xstab.compare(model, model, ROWS, **given)


def assert_explains(model, score, **options):
    values = xstab.explain(model, ROWS[:5], method="kernel_shap", background=REFERENCE, **options)
    wanted = shapley_by_definition(score, ROWS[:5], REFERENCE)
    np.testing.assert_allclose(values[sorted(X)], wanted, atol=2e-5)


class Forwarding:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)


class Served(Forwarding):
    """Has nothing but `predict`."""

    def __getattr__(self, name):
        raise AttributeError(name)

    def predict(self, rows):
        return self.inner.predict(rows)


def squared(model, method):
    """The same fitted model, as a subclass whose `method` takes only rows and squares the score."""
    base = type(model)

    def own(self, rows):
        with_base = getattr(base, method)(self, rows)
        if with_base.ndim == 1:
            return with_base**2
        return np.column_stack([1 - with_base[:, 1] ** 2, with_base[:, 1] ** 2])

    model.__class__ = type("Mine", (base,), {method: own})
    return model


CLASSIFIERS = {
    "line": LogisticRegression,
    "forest": lambda: RandomForestClassifier(5, max_depth=3, random_state=0),
    "xgboost": xgboost,
    "lightgbm": lightgbm,
    "catboost": catboost,
    "pipeline": lambda: Pipeline([("scale", StandardScaler()), ("last", xgboost())]),
    "threshold": lambda: FixedThresholdClassifier(LogisticRegression(), threshold=0.5),
}
LOG_LINKS = {
    "glm": PoissonRegressor,
    "histogram": lambda: HistGradientBoostingRegressor(loss="gamma", max_iter=5),
    "xgboost": lambda: xgb.XGBRegressor(objective="reg:tweedie", n_estimators=5, n_jobs=1),
    "lightgbm": lambda: lgb.LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1),
    "catboost": lambda: cb.CatBoostRegressor(loss_function="Poisson", **QUIET),
    "target": lambda: TransformedTargetRegressor(func=np.log, inverse_func=lambda z: np.e**z),
}


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("wrap", [lambda model: model, Forwarding], ids=["bare", "forwarded"])
def test_a_subclass_is_scored_by_its_own_predict_proba(kind, wrap):
    model = wrap(squared(CLASSIFIERS[kind]().fit(X, Y), "predict_proba"))
    result = audit(model)
    np.testing.assert_allclose(result.rows["new_score"], model.predict_proba(ROWS)[:, 1], atol=1e-6)
    wanted = shapley_by_definition(lambda rows: model.predict_proba(rows)[:, 1], ROWS, REFERENCE)
    np.testing.assert_allclose(result.new_attributions[sorted(X)], wanted, atol=2e-5)


@pytest.mark.parametrize("kind", ["line", "xgboost"])
@pytest.mark.parametrize("wrap", [Forwarding, lambda model: squared(model, "predict_proba")])
def test_wrappers_and_subclasses_are_stabilised_between_their_own_scores(kind, wrap):
    old, new = (wrap(CLASSIFIERS[kind]().fit(X[:n], Y[:n])) for n in (60, 300))
    result = stabilise(old, new, applications(600, 1)[0][NUMBERS].set_axis([*X], axis=1), **FIRM)
    before, after, made = (each.predict_proba(X)[:, 1] for each in (old, new, result.model))
    assert np.abs(made - before).mean() < np.abs(after - before).mean()


@pytest.mark.parametrize("kind", LOG_LINKS)
def test_a_subclass_is_scored_by_its_own_predict(kind):
    model = squared(LOG_LINKS[kind]().fit(X, COUNTS), "predict")
    np.testing.assert_allclose(audit(model, adverse="high").rows["new_score"], model.predict(ROWS))


def test_a_subclass_of_a_booster_is_scored_by_its_own_predict():
    booster = squared(xgboost().fit(X, Y).get_booster(), "predict")
    assert_explains(booster, lambda rows: booster.predict(xgb.DMatrix(rows)))
    other = squared(lightgbm().fit(X, Y).booster_, "predict")
    assert_explains(other, other.predict)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "Booster", "Pipeline", "MyRegressor"])
@pytest.mark.parametrize("bases", [(), (BaseEstimator,)])
def test_neither_a_name_nor_an_attribute_makes_a_model_another(name, bases):
    parts = {"steps": [(0.5, 1.0)], "classes_": np.array([0, 1])}
    model = type(name, bases, parts | {"predict_proba": lambda _, x: LINE.predict_proba(x[[*X]])})()
    np.testing.assert_allclose(audit(model).rows["new_score"], LINE.predict_proba(ROWS)[:, 1])


def test_a_mixin_alone_declares_a_regressor():
    model = type("Price", (RegressorMixin,), {"predict": lambda _, rows: rows["income"] * 2})()
    assert read_model(model).outcome.is_number


@pytest.mark.parametrize("base", ["NeuralNet", "NeuralNetClassifier", "NeuralNetRegressor"])
def test_skorch_subclasses_are_scored_as_they_score(base):
    torch.manual_seed(0)
    number = base == "NeuralNetRegressor"
    loss = torch.nn.MSELoss if number else torch.nn.CrossEntropyLoss
    options = {"criterion": loss, "max_epochs": 1, "train_split": None, "verbose": 0}
    net = type("Mine", (getattr(skorch, base),), {})(torch.nn.Linear(3, 2 - number), **options)
    net.fit(X.to_numpy(np.float32), np.float32(Y[:, None]) if number else Y)
    assert_explains(net, lambda rows: net.predict_proba(rows.to_numpy(np.float32))[:, -1])


@pytest.mark.parametrize("kind", LOG_LINKS)
@pytest.mark.parametrize("around", ["nothing", "pipeline", "wrapper"])
def test_the_margin_of_a_log_link_is_the_logarithm(kind, around):
    model = LOG_LINKS[kind]()
    model = make_pipeline(StandardScaler(), model) if around == "pipeline" else model
    model.fit(X, COUNTS)
    given = Forwarding(model) if around == "wrapper" else model
    assert_explains(given, lambda rows: np.log(model.predict(rows)), target="margin")


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (1, 2)])
def test_labels_are_no_probabilities(labels):
    model = Served(LogisticRegression().fit(X, np.array(labels)[Y]))
    told = f"scores are {labels[0]} or {labels[1]}"
    values = xstab.explain(model, ROWS, method="kernel_shap", background=REFERENCE)
    assert told in " ".join(values.attrs["notes"])
    if labels == (0, 1):
        assert told in " ".join(audit(model).warnings)
    else:
        with pytest.raises(XstabError):
            audit(model)


def test_text_labels_are_refused_and_a_hinge_gives_labels():
    with pytest.raises(XstabError, match="numbers were expected"):
        audit(Served(LogisticRegression().fit(X, np.array(["no", "yes"])[Y])))
    hinge = xgboost(objective="binary:hinge").fit(X, Y)
    for model in (hinge, hinge.get_booster()):
        assert "scores are 0 or 1" in " ".join(audit(model).warnings)


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("positive", ["no", "yes"])
@pytest.mark.parametrize("tuned", [False, True])
def test_a_threshold_is_quoted_on_its_own_scale_and_for_its_own_class(method, positive, tuned):
    last = FixedThresholdClassifier(LINE, threshold=0.3, pos_label=positive, response_method=method)
    if tuned:
        scoring = make_scorer(f1_score, pos_label=positive)
        last = TunedThresholdClassifierCV(LINE, scoring=scoring, response_method=method, cv=2)
    model = make_pipeline(StandardScaler(), last).fit(X, np.array(["no", "yes"])[Y])
    cut, _, _, scale, _, of = read_model(model).threshold.split()
    of = of.strip("'")
    score = model.predict_proba(X)[:, int(of == "yes")]
    if scale == "decision_function":
        score = model.decision_function(X) * (1 if of == "yes" else -1)
    np.testing.assert_array_equal(score >= float(cut), model.predict(X) == of)


def test_catboost_keeps_its_threshold_scale_and_bias_in_a_file(tmp_path):
    model = catboost().fit(X, Y)
    model.set_probability_threshold(0.2)
    model.set_scale_and_bias(2.0, 0.3)
    model.save_model(str(tmp_path / "model.cbm"))
    for each in (model, load_model(tmp_path / "model.cbm", "CatBoost")[0]):
        result = audit(each)
        assert "of its own, 0.2 for the probability of '1'" in " ".join(result.warnings)
        assert result.settings["new"]["engine"] == "leaves"
        np.testing.assert_allclose(result.rows["new_score"], model.predict_proba(ROWS)[:, 1])


def test_sums_of_catboost_models():
    both = cb.sum_models([catboost().fit(X[:n], Y[:n]) for n in (100, 300)], [0.3, 0.7])
    assert_explains(both, lambda rows: both.predict(rows, "Probability")[:, 1])
    for loss in ("RMSE", "Poisson"):
        parts = [cb.CatBoostRegressor(loss_function=loss, **QUIET) for _ in range(2)]
        both = cb.sum_models([parts[0].fit(X, COUNTS), parts[1].fit(X[:99], COUNTS[:99])])
        result = audit(both, adverse="high")
        np.testing.assert_allclose(result.rows["new_score"], both.predict(ROWS))
        assert ("is the logarithm" in " ".join(result.warnings)) == (loss == "Poisson")


def test_explain_says_how_it_took_an_array_that_compare_refuses():
    model, rows = xgboost().fit(X, Y), ROWS.to_numpy()
    with pytest.raises(XstabError, match="named columns"):
        xstab.compare(model, model, rows, adverse=1)
    values = xstab.explain(model, rows, method="kernel_shap", background=rows[:5])
    assert "count as 'income', 'debt'" in " ".join(values.attrs["notes"])


def fitted_with(kind, **extra):
    data, formula, poisson = X.assign(y=COUNTS), "y ~ income + debt", sm.families.Poisson()
    return {
        "glm": lambda: smf.glm(formula, data, family=poisson, **extra).fit(),
        "array": lambda: sm.GLM(COUNTS, sm.add_constant(X), family=poisson, **extra).fit(),
        "poisson": lambda: smf.poisson(formula, data, **extra).fit(disp=0),
        "gee": lambda: smf.gee(formula, X.index // 5, data, family=poisson, **extra).fit(),
    }[kind]()


@pytest.mark.parametrize("kind", ["glm", "array", "poisson", "gee"])
@pytest.mark.parametrize("name", ["offset", "exposure"])
@pytest.mark.parametrize("state", ["whole", "without data", "forwarded", "served"])
def test_an_offset_is_named(kind, name, state):
    results = fitted_with(kind, **{name: np.linspace(0.5, 1, len(X))})
    if state == "without data":
        results.remove_data()
    model = {"forwarded": Forwarding, "served": Served}.get(state, lambda same: same)(results)
    (warning,) = read_model(model).warnings
    assert f"fitted with an {name}" in warning


def test_the_warning_of_an_offset_reaches_every_entry_point():
    plain, results = (
        smf.logit("y ~ income + debt", X.assign(y=Y), **extra).fit(disp=0)
        for extra in ({}, {"offset": X["late"]})
    )
    assert not read_model(plain).warnings
    assert "an offset" in " ".join(audit(results, ignore_offset=True).warnings)
    with pytest.warns(UserWarning, match="an offset"):
        xstab.explain(results, ROWS, method="kernel_shap", background=REFERENCE)
    with pytest.warns(UserWarning, match="an offset"):
        xstab.rope.PlainLinear(results).fit(X)


def test_a_gam_names_its_offset_and_is_never_scored_without_its_splines():
    splines = BSplines(X[["income"]], df=[5], degree=[3])
    options = {"smoother": splines, "family": sm.families.Poisson(), "offset": X["late"]}
    results = GLMGam.from_formula("y ~ debt", X.assign(y=COUNTS), **options).fit()
    assert "an offset" in read_model(results).warnings[0]
    with pytest.raises(XstabError, match="income_s0"):
        audit(results, adverse="high")
