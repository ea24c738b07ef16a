"""Every kind of model through every entry point.

Scores are set beside the model's own public prediction, and attributions beside the definition.
"""

import json
import pickle
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skorch
from lending import shapley_by_definition
from model_kinds import FORMS, KINDS, REFERENCE, ROWS, TRAIN
from scipy.special import logit

import xstab
from xstab.audit.result import Comparison
from xstab.cli.main import main
from xstab.rope.estimator import pose


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    """The kind, its model, and rows and a reference as the model takes them."""
    kind = KINDS[request.param]
    train, rows, reference = map(FORMS[kind.form], (TRAIN, ROWS, REFERENCE))
    return kind, kind.fit(train), rows, reference


def as_from_a_file(kind, rows):
    """Plain text and numbers for categories, in another order, and with a column to spare."""
    plain = {n: rows[n].cat.categories.dtype for n in rows.select_dtypes("category")}
    return rows.astype(plain).iloc[:, ::-1].assign(spare=1) if kind.named else rows


def wanted(case, target, *, inner):
    kind, model, rows, reference = case

    def score(rows):
        if inner and kind.inner:
            return kind.inner(model, rows)
        return (logit if target == "log_odds" else np.asarray)(kind.own(model, rows).astype(float))

    values = shapley_by_definition(score, rows, reference)
    return pd.DataFrame(values, columns=sorted(rows.columns))


def assert_close(found, expected):
    np.testing.assert_allclose(found[expected.columns], expected, atol=2e-5)
    assert not found.drop(columns=expected.columns).any(axis=None)


def test_every_entry_point_agrees_with_the_model(case, tmp_path, monkeypatch):
    kind, model, rows, reference = case
    target, engine = kind.method.split()
    scores = kind.own(model, rows)
    given, background = (as_from_a_file(kind, part) for part in (rows, reference))

    result = xstab.compare(model, model, given, adverse=1, reference=background)
    assert (result.settings["target"], result.settings["old"]["engine"]) == (target, engine)
    assert result.settings["exact"]
    assert any("is calibrated" in note for note in result.notes) == bool(kind.inner)
    np.testing.assert_allclose(result.rows["old_score"], scores, atol=1e-6)
    assert_close(result.old_attributions, wanted(case, target, inner=True))

    values = xstab.explain(model, given, method="kernel_shap", background=background)
    assert values.attrs["exact"]
    assert_close(values, wanted(case, "probability", inner=False))
    if engine == "leaves":
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            options = {"method": "tree_shap", "background": background, "target": target}
            values = xstab.explain(model, given, **options)
        assert ["is calibrated" in str(each.message) for each in said] == [True] * bool(kind.inner)
        assert_close(values, wanted(case, target, inner=True))

    problem = pose(model, given)[0]
    np.testing.assert_allclose(problem.ask(problem.table), scores, atol=1e-6)
    if 0 < (scores > 0.5).sum() < len(scores):
        surrogate = xstab.rope.PlainLinear(model).fit(given)
        agree = surrogate.predict(background) == (kind.own(model, reference) > 0.5)
        assert ("at its own of" in str(surrogate)) == hasattr(model, "best_threshold_")
        assert surrogate.score(background) == agree.mean()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Comparison, "to_html", lambda _: "")
    joblib.dump(model, kind.file) if kind.file.endswith("joblib") else model.save_model(kind.file)
    if isinstance(model, skorch.NeuralNet):
        try:
            joblib.load(kind.file)
        except pickle.UnpicklingError:
            pytest.skip("skorch cannot read its own pickle under this version of torch")
    given.to_csv("rows.csv", index=False)
    background.to_csv("reference.csv", index=False)
    line = f"compare {kind.file} {kind.file} rows.csv --adverse 1 --reference reference.csv"
    assert main(line.split()) == 0
    written = pd.read_parquet("comparison/rows.parquet")
    np.testing.assert_allclose(written["old_score"], scores, atol=1e-6)
    assert written["old_reason_1"].equals(result.rows["old_reason_1"])
    assert not any(
        "saved by" in w
        for w in json.loads(Path("comparison/summary.json").read_bytes())["warnings"]
    )
