"""ONNX graphs are scored by onnxruntime, and explained as the models that they came from are."""

import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from lending import ACTIONS, NUMBERS, applications, graded, in_pipeline, lightgbm, overshot, xgboost
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from small_fits import stabilise
from xgboost import XGBRegressor

import xstab
from xstab.cli.main import main
from xstab.errors import XstabError

# Each release of the converters imports only with the scikit-learn of its day.
to_onnx = pytest.importorskip("skl2onnx", exc_type=ImportError).to_onnx
onnxmltools = pytest.importorskip("onnxmltools", exc_type=ImportError)
FloatTensorType = onnxmltools.convert.common.data_types.FloatTensorType
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TABLE, BAD = applications(500, 0)
TABLE = TABLE.astype(dict.fromkeys(NUMBERS, np.float32))
ARRAY = TABLE[NUMBERS].to_numpy()
GAPS = applications(500, 0, gaps=True)[0][NUMBERS].to_numpy(np.float32)
GRADE = np.unique(graded(500, 0)[1], return_inverse=True)[1]
TYPES = [("input", FloatTensorType([None, 3]))]


def by_skl2onnx(model, rows):
    return to_onnx(model, rows[:1])


def by_xgboost(model, rows):
    return onnxmltools.convert_xgboost(model, initial_types=TYPES)


def by_lightgbm(model, rows):
    return onnxmltools.convert_lightgbm(model, initial_types=TYPES)


BOOSTING = GradientBoostingClassifier(n_estimators=8, random_state=0)
# (model, converter, rows, labels, adverse)
EXACT = {
    "xgboost with gaps": (xgboost(), by_xgboost, GAPS, BAD, 1),
    "lightgbm with gaps": (lightgbm(), by_lightgbm, GAPS, BAD, 0),
    "xgboost of numbers": (
        XGBRegressor(n_estimators=6),
        by_xgboost,
        ARRAY,
        ARRAY[:, 0] * BAD,
        "high",
    ),
    "boosting behind encoders": (
        in_pipeline(BOOSTING),
        by_skl2onnx,
        TABLE,
        np.where(BAD, "no", "yes"),
        "no",
    ),
    "a forest": (
        RandomForestClassifier(5, max_depth=4, random_state=0),
        by_skl2onnx,
        ARRAY,
        BAD,
        1,
    ),
    "a forest of grades": (
        RandomForestClassifier(5, max_depth=4, random_state=0),
        by_skl2onnx,
        ARRAY,
        GRADE,
        0,
    ),
    "a forest of numbers": (
        RandomForestRegressor(5, max_depth=4, random_state=0),
        by_skl2onnx,
        ARRAY,
        BAD,
        "low",
    ),
    "a line behind encoders": (in_pipeline(LogisticRegression()), by_skl2onnx, TABLE, BAD, 1),
    "a Poisson line": (PoissonRegressor(), by_skl2onnx, ARRAY, BAD, "high"),
}


@pytest.mark.parametrize("kind", EXACT)
def test_scores_and_values_are_those_of_the_model_that_it_came_from(kind):
    model, convert, rows, labels, adverse = EXACT[kind]
    graph = convert(model.fit(rows, labels), rows)
    own, converted = (
        xstab.compare(each, each, rows[:80], adverse=adverse) for each in (model, graph)
    )
    np.testing.assert_allclose(converted.rows["new_score"], own.rows["new_score"], atol=1e-5)
    assert converted.settings["new"]["engine"] == own.settings["new"]["engine"] != "sampled"
    np.testing.assert_allclose(converted.new_attributions, own.new_attributions, atol=1e-4)


@pytest.mark.parametrize(
    "last", [MLPClassifier((4,), max_iter=20), make_pipeline(PCA(2), BOOSTING)]
)
def test_any_other_graph_is_scored_and_sampled(last):
    session = onnxruntime.InferenceSession(
        to_onnx(last.fit(ARRAY, BAD), ARRAY[:1]).SerializeToString()
    )
    result = xstab.compare(session, session, ARRAY[:40], adverse=1, reference="all")
    np.testing.assert_allclose(
        result.rows["new_score"], last.predict_proba(ARRAY[:40])[:, 1], atol=1e-5
    )
    assert result.settings["new"]["engine"] == "sampled"


def test_a_log_link_is_judged_by_the_deviance():
    model, rows = PoissonRegressor().fit(ARRAY, BAD), pd.DataFrame(ARRAY).assign(claims=BAD)
    graph = by_skl2onnx(model, ARRAY)
    found = xstab.compare(graph, graph, rows, adverse="high", label="claims").outcomes
    expected = mean_poisson_deviance(BAD, model.predict(ARRAY))
    assert found.set_index("metric").loc["deviance", "new"] == pytest.approx(expected, rel=1e-5)


def test_its_plans_are_exact_and_it_can_be_the_old_model_but_not_the_challenger():
    old, new = xgboost().fit(ARRAY[:100], BAD[:100]), xgboost().fit(ARRAY, BAD)
    graph, rows = by_xgboost(old, ARRAY), applications(800, 1)[0][NUMBERS]
    advice = xstab.advise(graph, rows[:60], actions=ACTIONS, adverse=1)
    assert advice.plans.equals(xstab.advise(old, rows[:60], actions=ACTIONS, adverse=1).plans)
    assert old.predict(overshot(advice, rows)).max() == 0
    assert type(stabilise(graph, new, rows, adverse=1, strength=1).model) is type(new)
    with pytest.raises(XstabError, match="Give the model that it was converted from"):
        stabilise(new, graph, rows, adverse=1)


def test_the_command_reads_its_file_and_names_what_to_install(tmp_path, monkeypatch, capsys):
    onnx.save(
        to_onnx(in_pipeline(LogisticRegression()).fit(TABLE, BAD), TABLE[:1]),
        file := tmp_path / "m.onnx",
    )
    TABLE[:50].to_csv(tmp_path / "rows.csv", index=False)
    command = [
        "compare",
        *map(str, (file, file, tmp_path / "rows.csv")),
        "--adverse=1",
        f"--out={tmp_path / 'out'}",
    ]
    assert main(command) == 0
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(command) == 2
    assert "pip install 'xstab[onnx]'" in capsys.readouterr().err
