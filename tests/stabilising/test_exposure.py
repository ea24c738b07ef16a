"""Models of claims come back in their own form, and are used with an exposure as before."""

import joblib
import numpy as np
import pytest
import xgboost
from claims import RATED, RECIPES, glm, policies
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance
from small_fits import stabilise

FEW, MANY, ROWS = (policies(count, seed) for seed, count in enumerate((300, 6000, 2400)))
ASKED = {"adverse": "high", "label": "claims", "exposure": "years", "max_reasons": 1}
OLD, OLD_COUNTS = glm(FEW)


@pytest.mark.parametrize("recipe", RECIPES[1:])
def test_the_saved_model_has_the_audits_deviance_by_its_own_library(recipe, tmp_path):
    new, counts = recipe(MANY)
    result = stabilise(OLD, new, ROWS, **ASKED, strength=0.5, progress=False)
    folder, rows = result.save(tmp_path).parent, ROWS.loc[result.audit.rows["id"]]
    model = joblib.load(folder / "model.joblib")
    assert (type(model), result.method) == (type(new), "refit")
    old, own = (
        mean_poisson_deviance(rows["claims"], each)
        for each in (OLD_COUNTS(OLD, rows), counts(model, rows))
    )
    assert result.audit.outcomes.set_index("metric").loc["deviance", "new"] == pytest.approx(
        own, 1e-5
    )
    assert own < old
    assert counts(model, ROWS).sum() == pytest.approx(counts(new, ROWS).sum(), rel=0.08)
    kept = [side["same_reasons"].value for side in result.review.values()]
    assert kept[0] < kept[1]
    rates = rows["claims"] / rows["years"], counts(model, rows) / rows["years"]
    explained = d2_tweedie_score(*rates, sample_weight=rows["years"], power=1)
    assert result.review["result"]["d2"].value == pytest.approx(explained, 1e-4)
    assert "r2" in result.frontier and not result.withheld

    if (folder / "model.json").exists():
        (call,) = (file.call for file in result.files if file.name == "model.json")
        scores = eval(
            call.replace("model.json", str(folder / "model.json")),
            {"xgboost": xgboost, "rows": rows[RATED]},
        )
        np.testing.assert_allclose(scores, result.audit.rows["new_score"], 1e-5)
