"""What users stored with the release f92dfc3 still opens, and gives the same numbers."""

import gzip
import io
import json
import pickle
import shutil

import joblib
import pandas as pd
import pytest
import surface
from released import examples
from released.examples import RELEASE, opened, scores, skip_unless_as_recorded, stored_rows

import xstab
from xstab.cli.main import main

ROUNDING = 1e-5  # relative and absolute: boosters and networks score in single precision


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_bytes())


MODELS = recorded("stabilise") | recorded("export") | recorded("audits")
PICKLES = [name for name in MODELS if name.endswith(".joblib")]
SURROGATES, STUDY = recorded("rope"), recorded("study")
AUDITS = ["full", "tables", "regressor", "stabilised"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A copy, with the large files unpacked."""
    copy = shutil.copytree(RELEASE, tmp_path_factory.mktemp("stored") / RELEASE.name)
    for packed in list(copy.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
    return copy


def assert_same(now, then):
    assert not surface.differences(now, then, ROUNDING)


def loaded(release, name):
    """The model, and the rows in the form that it takes."""
    skip_unless_as_recorded(MODELS[name]["libraries"])
    return opened(release / name), stored_rows(MODELS[name]["form"])


def test_every_stored_model_is_listed(release):
    folders = ("stabilise", "export", "rope")
    files = {f"{folder}/{path.name}" for folder in folders for path in (release / folder).iterdir()}
    assert files == {*MODELS, *SURROGATES} - {"audits/stabilised/model.joblib"}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_loads_and_scores_the_same(release, name):
    (model, rows), then = loaded(release, name), MODELS[name]
    assert_same(scores(model, rows), then["scores"])
    if "about" in then:
        assert str(model) == then["about"]
        assert_same(examples.inner_scores(model), then["estimator"])
    if name in PICKLES:  # and it can be saved again after use
        assert_same(scores(pickle.loads(pickle.dumps(model)), rows), then["scores"])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_is_audited_and_explained_as_it_was(release, name):
    """With four features and four reference rows, KernelSHAP tries every coalition."""
    then = MODELS[name]
    now = examples.explanations(*loaded(release, name), then["adverse"])
    if now["compare"]["explainer"] == "tree_shap":  # which may replace KernelSHAP, value for value
        now["compare"]["explainer"] = then["explanations"]["compare"]["explainer"]
    assert not surface.differences(now, then["explanations"], 10 * ROUNDING)


@pytest.mark.parametrize("name", SURROGATES)
def test_a_fitted_surrogate_loads_and_shows_the_same(release, name):
    skip_unless_as_recorded(SURROGATES[name]["libraries"])
    shown = examples.surrogate(opened(release / name), stored_rows("table"))
    assert_same(shown, SURROGATES[name]["shown"])


@pytest.mark.parametrize("update", ["keep", "retrain", "stabilise"])
@pytest.mark.parametrize("model", examples.STUDY["models"])
def test_a_results_folder_gives_its_models(release, model, update, tmp_path, monkeypatch):
    if model == "mine":
        skip_unless_as_recorded(["sklearn", "skops"])
    monkeypatch.chdir(release)
    out = tmp_path / "model.joblib"
    assert main(["export", "s", "--model", model, "--update", update, "--out", str(out)]) == 0
    for each in (joblib.load(out), xstab.load_model("results", "s", model=model, update=update)):
        assert_same(scores(each, stored_rows("table")), STUDY[f"{model} {update}"])


def test_a_results_folder_gives_its_summary_its_advice_and_its_attributions(release):
    results = surface.results_in(release / "results")
    assert results.studies == ["s"]
    assert_same(examples.study_numbers(results.summary()), STUDY["summary"])
    advice = results.recommendation()
    assert [advice.model, advice.update] == STUDY["recommended"]
    assert str(xstab.load_model(results, "s")).startswith(advice.model)
    values = xstab.load_attributions(results, "s", model="xgboost", update="stabilise")
    assert list(values) == ["_trial", "_draw", "_row", *examples.FEATURES]
    assert len(values) == examples.STUDY["explainers"]["kernel_shap"]["rows"]


def assert_is_the_audit_in(folder, audit):
    summary, tables = surface.read_audit(folder)
    now = json.loads(audit.to_json())
    for key in summary.keys() - {"stabilise"}:
        assert surface.holds(now[key], summary[key]), key
    for name in tables.keys() - {"rows.parquet", "frontier.csv"}:
        table = getattr(audit, name.removesuffix(".csv"))[list(tables[name])]
        as_read = pd.read_csv(io.StringIO(table.to_csv(index=False)))
        pd.testing.assert_frame_equal(as_read, tables[name], check_dtype=False, obj=name)
    assert audit.passed == summary["passed"]
    assert str(audit)
    assert "<html" in audit.to_html()


@pytest.mark.parametrize("name", AUDITS)
def test_a_saved_audit_loads_with_all_that_it_holds(release, name):
    found = xstab.load_audit(release / "audits" / name)
    assert_is_the_audit_in(release / "audits" / name, getattr(found, "audit", found))


@pytest.mark.parametrize("name", ["full", "stabilised"])
def test_a_pickled_result_loads_and_saves_over_the_folder_that_it_wrote(release, name, tmp_path):
    skip_unless_as_recorded(["pandas", "sklearn"] if name == "stabilised" else ["pandas"])
    result, folder = opened(release / f"audits/{name}.pkl"), release / "audits" / name
    assert_is_the_audit_in(folder, getattr(result, "audit", result))
    assert str(result)

    copy = shutil.copytree(folder, tmp_path / name)
    assert result.save(copy) == copy / "report.html"
    assert set(surface.files_in(folder)) <= set(surface.files_in(copy))
    assert surface.holds(surface.read_audit(copy)[0], surface.read_audit(folder)[0])
    if name == "stabilised":
        then = MODELS["audits/stabilised/model.joblib"]["scores"]
        for model in (result.model, opened(copy / "model.joblib")):
            assert_same(scores(model, stored_rows("table")), then)


def test_the_command_stabilises_two_old_pickles_into_the_same_files(release, tmp_path, monkeypatch):
    names = ["export/status-xgboost-stabilise.joblib", "export/status-xgboost-retrain.joblib"]
    monkeypatch.chdir(tmp_path)
    examples.applicants(200, 3)[[*examples.FEATURES, "status"]].to_csv("recent.csv", index=False)
    files = [*(str(release / name) for name in names), "recent.csv"]
    flags = ["--adverse", "unpaid", "--label", "status", "--strength", "3", "--background", "10"]
    assert main(["stabilise", *files, *flags]) == 0
    assert set(surface.files_in(release / "audits/stabilised")) <= set(
        surface.files_in(tmp_path / "stabilised")
    )


def test_new_pickles_of_old_models_name_only_xstab_saved(release):
    named = {}
    for name in filter(lambda name: not examples.changed(MODELS[name]["libraries"]), PICKLES):
        model, rows = loaded(release, name)
        model.predict(rows)  # what it remembers from use must stay out of the pickle
        named[name] = examples.modules_named_by(model) - {"xstab.saved"}
    assert named
    assert not {name: modules for name, modules in named.items() if modules}
