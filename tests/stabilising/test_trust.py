"""Nothing is lost or handed over unchecked, and warnings come with evidence."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lending import NUMBERS, applications, before_and_after, lightgbm, xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from small_fits import stabilise

import xstab
from xstab.audit.api import settled
from xstab.audit.gathering.reading import match_up
from xstab.errors import XstabError
from xstab.libraries.recognise import LIBRARIES, library_for
from xstab.stabilising.overlap import trained_on
from xstab.stabilising.shipping import ship

ASKED = {"adverse": 1, "label": "bad", "max_reasons": 2, "strength": 3, "progress": False}
OLD, NEW, ROWS = before_and_after(lightgbm, count=600)


def shipped(model, rows=ROWS):
    return ship(match_up((OLD, model), rows, settled({"adverse": 1, "label": "bad"})[0]))


def test_a_file_that_differs_only_where_there_are_gaps_is_withheld(tmp_path, request):
    library = library_for(NEW)

    def faulty(model, path, columns):
        lines = model.booster_.model_to_string().split("\n")
        turned = {"8": "10", "10": "8"}  # the side that a gap takes
        for at, line in enumerate(lines):
            if line.startswith("decision_type="):
                lines[at] = "decision_type=" + " ".join(turned[n] for n in line[14:].split())
        path.write_text("\n".join(line for line in lines if not line.startswith("tree_sizes")))

    LIBRARIES.insert(0, replace(library, file=replace(library.file, save=faulty)))
    request.addfinalizer(lambda: LIBRARIES.pop(0))
    assert ROWS.notna().all(axis=None)
    result = stabilise(OLD, NEW, ROWS, **ASKED)
    assert [path.name for path in result.save(tmp_path).parent.glob("model.*")] == ["model.joblib"]
    assert "model.txt is not written. Loaded again, it does not give the scores" in str(result)


class Forgetful(LogisticRegression):
    def __reduce__(self):
        return Forgetful, (), vars(self) | {"intercept_": np.zeros(1)}


def test_a_pickle_that_differs_is_withheld():
    shipment = shipped(Forgetful().fit(ROWS[NUMBERS], ROWS["bad"]))
    assert (shipment.files, list(shipment.withheld)) == ([], ["model.joblib"])


def test_a_model_that_cannot_be_pickled_is_returned_and_saves_nothing(tmp_path):
    old, new = (make_pipeline(FunctionTransformer(lambda rows: rows), m) for m in (OLD, NEW))
    result = stabilise(old, new, ROWS, **ASKED, old_columns=NUMBERS, new_columns=NUMBERS)
    assert result.model[-1].booster_.num_trees() == 16
    with pytest.raises(XstabError, match="cannot be saved"):
        result.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_file_names_the_code_for_a_gap_that_it_cannot_hold():
    rows = ROWS.assign(late=ROWS["late"].mask(ROWS["late"] == 0, -9))
    own, pickled = shipped(xgboost(missing=-9).fit(rows[NUMBERS], rows["bad"]), rows).files
    assert (own.missing, pickled.missing, "missing=-9" in own.call) == (-9, None, True)


def test_a_model_that_lime_cannot_ask_costs_only_that_figure():
    def make():
        text = make_pipeline(
            FunctionTransformer(pd.DataFrame.astype, kw_args={"dtype": str}), OneHotEncoder()
        )
        return make_pipeline(
            make_column_transformer((text, ["late"]), remainder="passthrough"), LogisticRegression()
        )

    rows = ROWS.assign(late=ROWS["late"].clip(0, 2))
    old, new = (make().fit(rows[NUMBERS][:count], rows["bad"][:count]) for count in (60, 600))
    result = stabilise(old, new, rows, **ASKED)
    assert (result.is_new, result.review["result"]["same_reasons_by_lime"].rows) == (True, 0)
    assert any("by lime is unknown" in note for note in result.notes)


@pytest.mark.parametrize("seed", range(4))
def test_only_a_model_that_saw_the_rows_is_said_to_have(seed):
    (rows, labels), (others, known) = (applications(1500, [seed, part]) for part in (0, 1))
    deep = {"n_estimators": 40, "max_depth": 6}
    pair = [xgboost(**deep).fit(r[NUMBERS], y) for r, y in ((others, known), (rows, labels))]
    (warning,) = trained_on(match_up(pair, rows, settled({"adverse": 1})[0]), labels.astype(float))
    assert warning.startswith("The new model seems to have been trained on these rows")


def test_ids_that_fit_on_shares_are_left_out_of_the_fit():
    rows = ROWS.assign(key=range(600))
    others = applications(500, 8)[0].assign(key=range(550, 1050))
    result = stabilise(OLD, NEW, rows, **ASKED, id="key", fit_on=others)
    assert result.parts["fit"] == 450
    assert "shares its 'key' with the other rows in 50 rows" in result.audit.warnings[0]
    with pytest.raises(XstabError, match="Every 'key'"):
        stabilise(OLD, NEW, rows, **ASKED, id="key", fit_on=rows)


@pytest.mark.parametrize(("shared", "warned"), [(0, False), (300, True)])
def test_without_ids_the_same_rows_are_noticed(shared, warned):
    others = pd.concat([applications(500, 8)[0][NUMBERS], ROWS[NUMBERS][:shared]])
    warnings = stabilise(OLD, NEW, ROWS, **ASKED, fit_on=others).audit.warnings
    assert any("flatter" in each for each in warnings) == warned


def test_a_run_that_was_killed_while_it_saved_does_not_stop_the_next(tmp_path):
    first, second = (stabilise(OLD, NEW, ROWS, **ASKED | {"strength": each}) for each in (1, 9))
    first.save(folder := tmp_path / "out")
    shutil.move(second.save(tmp_path / "draft").parent, draft := folder / ".partial-killed")
    for name in ("model.txt", "summary.json"):
        (draft / name).replace(folder / name)
    first.save(folder)
    assert not draft.exists()
    files = json.loads((folder / "summary.json").read_bytes())["stabilise"]["files"]
    assert (folder / "model.txt").read_bytes() == first.files[0].content
    assert files[0]["sha256"] == first.files[0].sha256


def test_degenerate_input_gets_a_result_or_its_own_message():
    flat = xgboost(gamma=1e9).fit(ROWS[NUMBERS], ROWS["bad"])
    assert stabilise(flat, NEW, ROWS, **ASKED, threshold=0.3, reference="all").is_new
    audit = xstab.compare(OLD, NEW, ROWS[:50], adverse=1, max_reasons=10**9)
    assert audit.rows["old_reason_3"].notna().any() and audit.to_html()
    with pytest.raises(XstabError, match="'key' has too few different values"):
        stabilise(OLD, NEW, ROWS.assign(key=1), **ASKED, id="key")


def test_a_threshold_that_is_one_of_the_scores_declines_that_row():
    scores = NEW.predict_proba(ROWS[NUMBERS])[:, 1]
    for threshold in scores[:8]:
        rows = xstab.compare(
            NEW, NEW, ROWS[:8], adverse=1, threshold=threshold, reference="all"
        ).rows
        assert (rows["new_decision"] == "declined").tolist() == (scores[:8] >= threshold).tolist()
