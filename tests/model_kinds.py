"""Every kind of model that xstab takes, each with its own way to give a probability."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import catboost as cb
import numpy as np
import pandas as pd
import skorch
import statsmodels.api as sm
import statsmodels.formula.api as smf
import torch
import xgboost as xgb
from category_encoders import WOEEncoder
from lending import (
    NUMBERS,
    Ending,
    applications,
    catboost,
    in_pipeline,
    lightgbm,
    network,
    xgboost,
)
from scipy.special import expit, logit
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from torch import nn

TRAIN, LABELS = applications(300, 0, gaps=True)
ROWS, REFERENCE = applications(25, 1, gaps=True)[0], applications(6, 2, gaps=True)[0]
HOMES = pd.CategoricalDtype(["rent", "own", "family"])  # not in the alphabet's order
COUNTS = pd.CategoricalDtype(range(9, -1, -1))
FORMS = {
    "raw": lambda rows: rows,
    "gaps": lambda rows: rows[NUMBERS],
    "full": lambda rows: rows[NUMBERS].fillna(5),
    "coded": lambda rows: rows[NUMBERS].fillna(-999),
    "words": lambda rows: rows.fillna({"home": "unknown"}),
    "complete": lambda rows: rows.fillna({"home": "own", "income": 5}),
    "categorical": lambda rows: rows.astype({"home": HOMES}),
    "counts": lambda rows: rows.astype({"home": HOMES, "late": COUNTS}),
    "ordered": lambda rows: rows.astype(
        {"home": HOMES, "late": pd.CategoricalDtype(range(9, -1, -1), ordered=True)}
    ),
}
SEED = {"random_state": 0}
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
STOPPING = {"early_stopping_rounds": 3, "verbose_eval": False}
NOISE = np.random.default_rng(0).permutation(LABELS)


def positive(model, rows):
    return model.predict_proba(rows)[:, 1]


@dataclass
class Kind:
    make: object  # an estimator to fit, or a function from the training rows to a model
    form: str
    method: str  # the scale and the engine that an audit should choose
    own: object = positive  # (model, rows) -> its probability
    file: str = "model.joblib"
    named: bool = True
    inner: object = None  # (model, rows) -> what is explained, if that is not its own score

    def fit(self, rows):
        """A new model each time, since CatBoost cannot fit one with categories twice."""
        make = deepcopy(self.make)
        return make.fit(rows, LABELS) if hasattr(make, "fit") else make(rows)


def xgboost_booster(stop=False, **settings):
    def train(rows):
        data = partial(xgb.DMatrix, rows, enable_categorical=True)
        early = STOPPING | {"evals": [(data(NOISE), "noise")]} if stop else {}
        parameters = {"objective": "binary:logistic", "max_depth": 3, "nthread": 1} | settings
        return xgb.train(parameters, data(LABELS), 8, **early)

    return train


def of_xgboost(booster, rows):
    return booster.predict(xgb.DMatrix(rows, enable_categorical=True))


def stopped_classifier(rows):
    model = xgboost(early_stopping_rounds=3, enable_categorical=True).fit(
        rows, LABELS, eval_set=[(rows, NOISE)], verbose=0
    )
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    return model


def lightgbm_booster(**settings):
    return lambda rows: lightgbm(**settings).fit(rows, LABELS).booster_


def predicted(model, rows):
    return np.asarray(model.predict(rows))


def mean_margin(margin):
    def inner(model, rows):
        return np.mean([margin(f.estimator, rows) for f in model.calibrated_classifiers_], axis=0)

    return inner


def log_odds(model, rows):
    return logit(positive(model, rows).astype(float))


def passing_through(last):
    first = make_column_transformer((StandardScaler(), ["income"]), remainder="passthrough")
    return make_pipeline(first.set_output(transform="pandas"), last)


def capped(rows):
    return rows.assign(late=rows["late"].clip(0, 1)).astype({"late": "category", "home": HOMES})


def tensor(rows):
    return torch.tensor(rows.to_numpy()).float()


def module(*last, own):
    def probability(model, rows):
        return own(model(tensor(rows))).detach().numpy()

    make = partial(network, *last)
    return Kind(lambda _: make(), "full", "probability sampled", probability, named=False)


def skorch_net(kind, *last, labels):
    def fit(rows):
        net = kind(network(*last), max_epochs=1, train_split=None, verbose=0, lr=0.001)
        return net.fit(tensor(rows), labels)

    def own(net, rows):
        return net.predict_proba(tensor(rows))[:, 1]

    return Kind(fit, "full", "log_odds sampled", own, named=False)


def with_constant(results, rows):
    return np.asarray(results.predict(sm.add_constant(rows, has_constant="add")))


def formula(rows):
    terms = "bad ~ np.log(income) + Q('debt ratio') + late + C(home)"
    return smf.logit(terms, rows.assign(bad=LABELS, unused=1.0)).fit(disp=0)


LEAVES, SAMPLED = "log_odds leaves", "probability sampled"
KINDS = {
    "logistic": Kind(LogisticRegression(), "full", "log_odds additive"),
    "bayes": Kind(GaussianNB(), "full", SAMPLED),
    "tree": Kind(DecisionTreeClassifier(**SEED), "gaps", "probability leaves"),
    "forest": Kind(ensemble.RandomForestClassifier(3, **SEED), "gaps", "probability leaves"),
    "extra trees": Kind(ensemble.ExtraTreesClassifier(2, **SEED), "full", "probability leaves"),
    "boosting": Kind(ensemble.GradientBoostingClassifier(n_estimators=8), "full", LEAVES),
    "exponential boosting": Kind(
        ensemble.GradientBoostingClassifier(n_estimators=8, loss="exponential"), "full", LEAVES
    ),
    "histogram": Kind(ensemble.HistGradientBoostingClassifier(max_iter=8), "gaps", LEAVES),
    "histogram levels": Kind(ensemble.HistGradientBoostingClassifier(max_iter=8), "counts", LEAVES),
    "xgboost": Kind(xgboost(), "gaps", LEAVES),
    "xgboost levels": Kind(xgboost(enable_categorical=True), "counts", LEAVES, file="model.ubj"),
    "xgboost dart": Kind(xgboost(booster="dart", rate_drop=0.5), "gaps", LEAVES),
    "xgboost forest": Kind(xgboost(num_parallel_tree=3, subsample=0.7), "gaps", LEAVES),
    "xgboost missing": Kind(xgboost(missing=-999), "coded", LEAVES),
    "xgboost linear": Kind(xgb.XGBClassifier(booster="gblinear"), "full", "log_odds additive"),
    "xgboost raw": Kind(
        xgboost(objective="binary:logitraw"),
        "gaps",
        LEAVES,
        lambda model, rows: expit(model.predict(rows, output_margin=True)),
    ),
    "xgboost stopped": Kind(stopped_classifier, "categorical", LEAVES, file="model.json"),
    "xgboost booster": Kind(xgboost_booster(), "categorical", LEAVES, of_xgboost, "model.json"),
    "xgboost booster stopped": Kind(xgboost_booster(True), "gaps", LEAVES, of_xgboost, "model.ubj"),
    "xgboost booster linear": Kind(
        lambda rows: xgb.XGBClassifier(booster="gblinear").fit(rows, LABELS).get_booster(),
        "gaps",
        "log_odds additive",
        of_xgboost,
        "model.json",
    ),
    "lightgbm": Kind(lightgbm(), "gaps", LEAVES),
    "lightgbm zeros": Kind(lightgbm(zero_as_missing=True), "gaps", LEAVES),
    "lightgbm levels": Kind(lightgbm(), "counts", LEAVES),
    "lightgbm ordered levels": Kind(lightgbm(), "ordered", LEAVES),
    "lightgbm declared levels": Kind(
        lambda rows: lightgbm().fit(rows, LABELS, categorical_feature=["late", "home"]),
        "categorical",
        LEAVES,
    ),
    "lightgbm dart": Kind(lightgbm(boosting_type="dart", drop_rate=0.5), "gaps", LEAVES),
    "lightgbm forest": Kind(lightgbm(**FOREST), "gaps", LEAVES),
    "lightgbm sigmoid": Kind(lightgbm(sigmoid=0.4), "gaps", LEAVES),
    "lightgbm linear": Kind(lightgbm(linear_tree=True), "full", "log_odds sampled"),
    "lightgbm booster": Kind(lightgbm_booster(sigmoid=2), "counts", LEAVES, predicted, "model.txt"),
    "lightgbm booster forest": Kind(
        lightgbm_booster(**FOREST), "gaps", LEAVES, predicted, "model.txt"
    ),
    "catboost": Kind(catboost(), "gaps", LEAVES, file="model.cbm"),
    "catboost gaps last": Kind(catboost(nan_mode="Max", grow_policy="Lossguide"), "gaps", LEAVES),
    "catboost levels": Kind(catboost(cat_features=["home", "late"]), "words", LEAVES),
    "catboost indicators": Kind(
        catboost(cat_features=["home", "late"], one_hot_max_size=4, grow_policy="Depthwise"),
        "words",
        LEAVES,
        file="model.cbm",
    ),
    "catboost combinations": Kind(
        catboost(cat_features=["home", "late"], max_ctr_complexity=2, iterations=40, depth=5),
        "words",
        "log_odds sampled",
    ),
    "catboost without a wrapper": Kind(
        lambda rows: cb.CatBoost(catboost(loss_function="CrossEntropy").get_params()).fit(
            rows, LABELS
        ),
        "gaps",
        LEAVES,
        lambda model, rows: model.predict(rows, prediction_type="Probability")[:, 1],
    ),
    "logistic pipeline": Kind(in_pipeline(LogisticRegression()), "raw", "log_odds additive"),
    "forest pipeline": Kind(
        in_pipeline(ensemble.RandomForestClassifier(2, **SEED)), "raw", "probability leaves"
    ),
    "sparse pipeline": Kind(in_pipeline(xgboost(), sparse_threshold=1), "raw", LEAVES),
    "lightgbm pipeline": Kind(in_pipeline(lightgbm()), "raw", LEAVES),
    "lightgbm behind columns": Kind(passing_through(lightgbm()), "counts", LEAVES),
    "xgboost behind columns": Kind(
        passing_through(xgboost(enable_categorical=True)), "categorical", LEAVES
    ),
    "catboost behind columns": Kind(
        passing_through(catboost(cat_features=["remainder__home"])), "words", LEAVES
    ),
    "lightgbm behind own step": Kind(
        make_pipeline(FunctionTransformer(capped), lightgbm()), "raw", LEAVES
    ),
    "third-party encoder": Kind(
        make_pipeline(WOEEncoder(cols=["home", "late"]), xgboost()), "raw", LEAVES
    ),
    "mixing pipeline": Kind(
        in_pipeline(make_pipeline(PCA(3), xgboost())), "raw", "log_odds sampled"
    ),
    "idle pipeline": Kind(make_pipeline("passthrough", xgboost()), "gaps", LEAVES),
    "search": Kind(in_pipeline(GridSearchCV(xgboost(), {"eta": [0.3]}, cv=2)), "raw", LEAVES),
    "vote": Kind(
        ensemble.VotingClassifier([("a", in_pipeline(GaussianNB()))], voting="soft"), "raw", SAMPLED
    ),
    "vote of boosters": Kind(
        ensemble.VotingClassifier([("a", catboost()), ("b", lightgbm())], voting="soft"),
        "gaps",
        SAMPLED,
    ),
    "fixed threshold": Kind(
        lambda rows: FixedThresholdClassifier(xgboost().fit(rows, LABELS)), "gaps", LEAVES
    ),
    "tuned threshold": Kind(TunedThresholdClassifierCV(lightgbm(), cv=2), "categorical", LEAVES),
    "calibrated": Kind(
        CalibratedClassifierCV(lightgbm(), cv=2), "categorical", LEAVES, inner=mean_margin(log_odds)
    ),
    "calibrated catboost": Kind(
        lambda rows: CalibratedClassifierCV(
            FrozenEstimator(catboost().fit(rows, LABELS)), method="isotonic"
        ).fit(rows, LABELS),
        "gaps",
        LEAVES,
        inner=mean_margin(log_odds),
    ),
    "calibrated pipelines": Kind(
        CalibratedClassifierCV(in_pipeline(xgboost()), cv=2),
        "raw",
        LEAVES,
        inner=mean_margin(log_odds),
    ),
    "calibrated in a pipeline": Kind(
        in_pipeline(CalibratedClassifierCV(ensemble.RandomForestClassifier(3, **SEED), cv=2)),
        "raw",
        "probability leaves",
        inner=lambda model, rows: mean_margin(positive)(model[-1], model[0].transform(rows)),
    ),
    "calibrated logistic": Kind(CalibratedClassifierCV(LogisticRegression()), "full", SAMPLED),
    "statsmodels": Kind(
        lambda rows: sm.Logit(LABELS, sm.add_constant(rows)).fit(disp=0),
        "full",
        "log_odds additive",
        with_constant,
    ),
    "statsmodels arrays": Kind(
        lambda rows: sm.GLM(LABELS, sm.add_constant(rows.to_numpy()), sm.families.Binomial()).fit(),
        "full",
        "log_odds additive",
        with_constant,
        named=False,
    ),
    "statsmodels probit": Kind(
        lambda rows: sm.Probit(LABELS, sm.add_constant(rows)).fit(disp=0),
        "full",
        SAMPLED,
        with_constant,
    ),
    "statsmodels formula": Kind(formula, "complete", "log_odds additive", predicted),
    "skorch": skorch_net(
        skorch.NeuralNetClassifier, nn.Linear(6, 2), nn.Softmax(1), labels=LABELS.astype("int64")
    ),
    "skorch binary": skorch_net(
        skorch.NeuralNetBinaryClassifier, nn.Linear(6, 1), labels=LABELS.astype("float32")
    ),
    "torch two probabilities": module(nn.Linear(6, 1), Ending("both"), own=lambda out: out[:, 1]),
    "torch normalised": module(nn.Linear(6, 2), Ending("normalised"), own=lambda out: out[:, 1]),
    "torch mean of sigmoids": module(nn.Linear(6, 3), Ending("mean"), own=lambda out: out),
    "torch clamped": module(nn.Linear(6, 1), Ending("clamped"), own=lambda out: out[:, 0]),
}
