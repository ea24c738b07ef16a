"""The riskiest point of a plan under another model, against every point of its box."""

from itertools import product

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from xgboost import XGBClassifier

from xstab.advice.decider import Decider
from xstab.advice.promises import Promises
from xstab.data.codec import Codec
from xstab.libraries.binding import bind_one
from xstab.libraries.recognise import read_model

RNG = np.random.default_rng(0)
ROWS = RNG.integers(0, 12, (1500, 4)).astype(float)
LABELS = np.sin(ROWS[:, 0]) + np.cos(ROWS[:, 1] * ROWS[:, 2] / 9) + RNG.normal(size=1500) > 0
EXACT = {
    "boosted trees": XGBClassifier(n_estimators=25, max_depth=4, n_jobs=1),
    "a forest": RandomForestClassifier(8, max_depth=5, random_state=0),
    "splines": make_pipeline(SplineTransformer(), LogisticRegression()),
}


def found_and_true(estimator, adverse):
    """The risks of 80 boxes that go up, down or nowhere in each of the first three columns."""
    rng, near = np.random.default_rng(1), ROWS[:80]
    far = np.where(rng.random(near.shape) < [0.7, 0.7, 0.7, 0], ROWS[80:160], near)
    codec, _, model = bind_one(read_model(estimator.fit(ROWS, LABELS)), Codec.fit(ROWS), ROWS)
    points, proven = Promises(near, far).riskiest(Decider.of(model, adverse, 0.5), codec, ROWS)
    assert (proven == ((estimator in EXACT.values()) | (near == far).all(axis=1))).all()
    low, high = np.minimum(near, far), np.maximum(near, far)
    assert ((low <= points) & (points <= high)).all()
    boxes = (product(*map(np.arange, a, b + 1)) for a, b in zip(low, high, strict=True))
    true = [estimator.predict_proba(np.array([*box]))[:, int(adverse)].max() for box in boxes]
    return estimator.predict_proba(points)[:, int(adverse)], np.array(true)


@pytest.mark.parametrize("adverse", [True, False])
@pytest.mark.parametrize("kind", EXACT)
def test_it_is_exact_for_sums(kind, adverse):
    np.testing.assert_allclose(*found_and_true(EXACT[kind], adverse), atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_for_any_other_model_it_finds_a_decline_in_nearly_every_box_that_has_one():
    found, true = found_and_true(MLPClassifier((16,), max_iter=60, random_state=0), True)
    assert 20 < (true >= 0.5).sum() < 80
    assert (found >= 0.5).sum() >= 0.95 * (true >= 0.5).sum()
