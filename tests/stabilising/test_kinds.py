"""Every kind of model is refitted or blended, and the result is explained truly."""

import pickle
from functools import partial

import numpy as np
import pytest
from lending import applications, shapley_by_definition
from model_kinds import FORMS, KINDS, TRAIN
from scipy.special import logit
from small_fits import SMALL

import xstab
from xstab.audit.api import settled
from xstab.audit.gathering.reading import match_up
from xstab.saved import Combined
from xstab.stabilising.budget import Sweep
from xstab.stabilising.methods import methods_for

ROWS = applications(160, 3, gaps=True)[0]
# With these the trees are not a sum of leaves in the log-odds, or there is nothing else to refit.
BLENDED = {"bayes", "forest", "lightgbm linear", "mixing pipeline", "vote"}
REFITTED = {
    *("boosting", "exponential boosting", "histogram levels", "logistic", "logistic pipeline"),
    *("xgboost levels", "xgboost dart", "xgboost missing", "xgboost raw", "xgboost stopped"),
    *("xgboost booster", "xgboost forest", "lightgbm zeros", "lightgbm levels", "lightgbm forest"),
    *("lightgbm booster", "lightgbm sigmoid", "catboost", "catboost levels", "sparse pipeline"),
    *("lightgbm behind columns", "third-party encoder", "search", "calibrated"),
    *("catboost gaps last", "calibrated catboost", "fixed threshold", "statsmodels formula"),
}
BLENDED |= {"catboost combinations", "calibrated in a pipeline"}
WRAPPED = {"bayes", "lightgbm linear", "vote"}
TUNED = {"skorch", "torch two probabilities", "torch clamped"}


def pair_of(kind):
    """The kind's model of the usual rows, and its model of the same labels with blurred rows."""
    blurred = TRAIN.assign(late=TRAIN["late"].where(TRAIN.index % 2 == 0, 1))
    return [kind.fit(FORMS[kind.form](rows)) for rows in (blurred, TRAIN)]


@pytest.mark.parametrize("name", sorted(BLENDED | REFITTED | TUNED))
def test_the_first_candidate_is_explained_as_the_definition_says(name):
    kind = KINDS[name]
    old, new = pair_of(kind)
    rows = FORMS[kind.form](ROWS)
    cut = float(np.median(kind.own(old, rows)))
    options = settled({"adverse": 1, "threshold": cut, "reference": "all"})[0]
    first = methods_for(match_up((old, new), rows, options), None, SMALL).at(Sweep([3]))
    expected = "blend" if name in BLENDED else "fine-tune" if name in TUNED else "refit"
    assert first.method == expected

    model = first.build()
    own = kind.own
    assert type(model) is (Combined if name in WRAPPED else type(new))
    if name in WRAPPED:
        model = pickle.loads(pickle.dumps(model))
        own = lambda model, rows: model.predict_proba(rows)[:, 1]  # noqa: E731
    assert np.corrcoef(own(model, rows), kind.own(new, rows))[0, 1] > 0.6
    if expected == "refit":
        audit = xstab.compare(model, model, rows[:6], adverse=1, reference=rows[6:10])
        assert audit.settings["exact"]
        score = kind.inner or (lambda model, rows: logit(own(model, rows)))
        truth = shapley_by_definition(partial(score, model), rows[:6], rows[6:10])
        found = audit.new_attributions[sorted(rows.columns)]
        np.testing.assert_allclose(found, truth, atol=2e-4)
