"""`xstab compare`: the files that it reads and writes, its exit status, and its manual."""

import csv
import hashlib
import html
import io
import json
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
from browser import DESKTOP, PHONE, needs_browser, visit
from lending import (
    NUMBERS,
    applications,
    hand_worked,
    in_pipeline,
    lightgbm,
    linear,
    network,
    reasons,
    xgboost,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from workspace import ROOT

import xstab
from xstab.audit.folder import FILES
from xstab.audit.result import Comparison
from xstab.cli.main import main

TRAIN, LABELS = applications(300, 0, gaps=True)
ROWS = applications(40, 1, gaps=True)[0]
BY_HAND = "old.joblib new.joblib rows.csv --adverse 1 --reference zeros.csv --id key --k 2"
ODD = ["debt ratio", "âge é", 'it\'s "x"', "$a_$b^", "{{ 7*7 }}", "<script>x()</script>", "=1+2"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old, new, rows = hand_worked()
    joblib.dump(old, "old.joblib")
    joblib.dump(new, "new.joblib")
    rows.assign(key=["007", "08", "9", "10", "11"]).to_csv("rows.csv", index=False)
    Path("zeros.csv").write_text("a,b,c\n0,0,0\n")


@pytest.fixture
def run(capsys, monkeypatch):
    """The exit status, standard output and standard error. The page, which is slow, is blank."""
    monkeypatch.setattr(Comparison, "to_html", lambda _: "<title>Whose reasons change?</title>")
    return lambda line: (main(["compare", *shlex.split(line)]), *capsys.readouterr())


def written():
    return pd.read_parquet("comparison/rows.parquet")


def check_file(run, name, wanted, options=""):
    status, _, errors = run(f"{name} {name} rows.csv --adverse 1 --reference all {options}")
    assert status == 0, errors
    np.testing.assert_allclose(written()["old_score"], wanted, atol=1e-6)
    return errors


def test_the_tables_and_the_json_hold_the_audit(run):
    status, out, _ = run(f"{BY_HAND} --json")
    assert status == 0
    assert sorted(path.name for path in Path("comparison").iterdir()) == sorted(
        [*FILES, "summary.md"]
    )
    assert written()["id"].tolist() == ["007", "08", "9", "10", "11"]
    assert written()["new_reason_1"].fillna("").tolist() == ["a", "b", "b", "", ""]
    from_csv = pd.read_csv("comparison/rows.csv", dtype=written().dtypes.to_dict())
    pd.testing.assert_frame_equal(from_csv, written())

    summary = json.loads(out)
    assert summary == json.loads(Path("comparison/summary.json").read_text(encoding="utf-8"))
    assert summary["summary"]["main_reason_changed"] == pytest.approx(
        {"value": 1 / 3, "ci_low": 0.0615, "ci_high": 0.7923, "rows": 3}, abs=1e-4
    )
    assert summary["replacements"] == pd.read_csv("comparison/replacements.csv").to_dict("records")


@pytest.mark.parametrize(
    ("gates", "status", "words"),
    [
        ("--fail-under ra=0.8", 0, "Gate passed: ra is 0.8,"),
        ("--fail-under ra=0.9", 1, "Gate missed: ra is 0.800, which is under 0.9."),
        ("--fail-under sa=0.5,ra=0.9 --fail-under ra=0.1", 1, "Gate missed: ra"),
    ],
)
def test_a_missed_gate_exits_1_and_still_writes_the_results(run, gates, status, words):
    found, out, _ = run(f"{BY_HAND} {gates}")
    assert found == status
    assert words in out
    assert json.loads(Path("comparison/summary.json").read_bytes())["passed"] is (status == 0)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{BY_HAND} --fail-under sa", "--fail-under takes a metric and a number"),
        (f"{BY_HAND} --fail-under sa=nan", "must be from 0 to 1"),
        (f"{BY_HAND} --out rows.csv", "rows.csv is a file"),
        (f"{BY_HAND} --out .", "The results would overwrite"),
        (f"{BY_HAND} --type a=date", "On the command line: --missing, --type"),
        (f"{BY_HAND} --id kye", "no column 'kye' to use as the id. Did you mean 'key'?"),
        ("old.joblib new.joblib rows.csv", "give --adverse the label"),
        ("old.joblib new.joblib absent.csv --adverse 1", "absent.csv: "),
        ("old.joblib absent.joblib rows.csv --adverse 1", "absent.joblib: cannot read the file"),
        ("old.joblib new.joblib short.csv --adverse 1", "missing from the rows: 'c'"),
        ("old.joblib new.joblib vague.csv --adverse 1", "On the command line: --decimal"),
        (
            "old.joblib regressor.joblib rows.csv --adverse 1",
            "New model: It is a regressor",
        ),
    ],
)
def test_an_error_exits_2_with_its_cause_and_writes_nothing(run, line, words):
    Path("short.csv").write_text("a,b\n1,2\n")
    Path("vague.csv").write_text('a,b,c\n"1,234",2,3\n')
    joblib.dump(LinearRegression().fit(hand_worked()[2], range(5)), "regressor.joblib")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, errors = run(line)
    assert (status, out) == (2, "")
    assert words in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_fault_of_our_own_exits_2_and_keeps_the_earlier_results(run, monkeypatch):
    run(BY_HAND)
    before = {path: path.read_bytes() for path in Path("comparison").iterdir()}
    monkeypatch.setattr(pd.DataFrame, "to_csv", lambda *_, **__: 1 / 0)
    status, _, errors = run(f"{BY_HAND} --threshold 0.9")
    assert status == 2
    assert "Unexpected ZeroDivisionError" in errors
    assert {path: path.read_bytes() for path in Path("comparison").iterdir()} == before


@pytest.mark.parametrize("name", ["model.joblib", "model.pkl.gz", "model.skops"])
def test_a_pipeline_is_loaded_with_a_word_on_the_risk(run, name):
    model = in_pipeline(xgboost()).fit(TRAIN, LABELS)
    ROWS.to_csv("rows.csv", index=False)
    wanted = model.predict_proba(ROWS)[:, 1]
    if name.endswith("skops"):
        skops.io.dump(model, name)
        status, _, errors = run(f"{name} {name} rows.csv --adverse 1")
        assert status == 2
        assert "skops does not trust" in errors
        assert "run code" not in check_file(run, name, wanted, errors.rpartition("add:")[2])
    else:
        joblib.dump(model, name)
        assert "can run code in the file" in check_file(run, name, wanted)


@pytest.mark.parametrize("name", ["xgboost.json", "xgboost.ubj", "lightgbm.txt"])
def test_a_boosters_own_file_keeps_its_categories_and_gaps(run, name):
    homes = {"home": pd.CategoricalDtype(["rent", "own", "family"])}
    model = lightgbm() if "lightgbm" in name else xgboost(enable_categorical=True)
    model.fit(TRAIN.astype(homes), LABELS)
    getattr(model, "booster_", model).save_model(name)
    ROWS.iloc[:, ::-1].to_csv("rows.csv", index=False)
    assert check_file(run, name, model.predict_proba(ROWS.astype(homes))[:, 1]) == ""


@pytest.mark.parametrize("shapes", [None, [{0: torch.export.Dim("rows")}]], ids=["fixed", "free"])
def test_an_exported_module_takes_any_number_of_rows(run, shapes):
    module, rows = network(torch.nn.Linear(6, 2)), ROWS[NUMBERS].fillna(5)
    inputs = torch.tensor(rows.to_numpy()).float()
    torch.export.save(torch.export.export(module, (inputs[:7],), dynamic_shapes=shapes), "net.pt2")
    rows.iloc[:, ::-1].to_csv("rows.csv", index=False)
    columns = f"--old-columns '{','.join(NUMBERS)}' --new-columns '{','.join(NUMBERS)}'"
    check_file(run, "net.pt2", module(inputs).softmax(1)[:, 1].detach(), columns)


@pytest.mark.parametrize(
    ("levels", "model"),
    [
        (["1", "2", "3"], CalibratedClassifierCV(in_pipeline(LogisticRegression()), cv=2)),
        (["1", "2", "3"], HistGradientBoostingClassifier(max_iter=5)),
        ([5, 1, 3], lightgbm()),
        (["NA", "?", "None"], lightgbm()),
        ([True, False, True], in_pipeline(LogisticRegression())),
    ],
)
def test_levels_that_a_csv_file_blurs_reach_the_model_as_it_knows_them(run, levels, model):
    spelling = dict(zip(["own", "rent", "family"], levels, strict=True))
    train, rows = (
        part.assign(home=part["home"].fillna("own").map(spelling).astype("category"))
        for part in (TRAIN, ROWS)
    )
    joblib.dump(model.fit(train, LABELS), "model.joblib")
    rows.to_csv("rows.csv", index=False)
    check_file(run, "model.joblib", model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("m.joblib", b"", "the file is empty"),
        ("m.joblib", b"not a model", "cannot read this as a joblib model"),
        ("m.joblib", b"cnot_installed\nModel\n.", "needs the module 'not_installed'"),
        ("m.dat", b"\x80\x04N.", "this is a pickle, and loading it would run its code"),
        ("m.json", b'{"learner": {"attri', "cannot read this as a XGBoost model"),
        ("m.json", b'{"weights": [1, 2]}', "cannot read this as a model. Save it again as"),
        ("m.txt", b"tree\nversion=v4\nnum_class=1\n", "this LightGBM file is cut short"),
        ("m.skops", b"PK\x03\x04", "cannot read this as a model"),
    ],
)
def test_an_unreadable_file_is_named(run, name, content, words):
    Path(name).write_bytes(content)
    status, _, errors = run(f"{name} new.joblib rows.csv --adverse 1")
    assert status == 2
    assert f"Error: {name}: " in errors
    assert words in errors


def test_attribution_tables_are_read_as_a_spreadsheet_saves_them(run):
    Path("old.csv").write_text("{a};b;key\n3,5;1,5;01\n-5,5;2,5;02\n")
    pd.DataFrame({"key": ["02", "01"], "b": [2.0, 4.0], "{a}": [-5.0, 3.0]}).to_parquet("new.pq")
    data = pd.DataFrame({"key": ["01", "02"], "s": [0.9, 0.8], "t": [0.7, 0.2], "g": ["x", "y"]})
    data.to_excel("data.xlsx", index=False)
    status, _, errors = run("old.csv new.pq data.xlsx --adverse 1 --id key --scores s,t --group g")
    assert status == 0, errors
    found = written()[["id", "g", "old_reason_1", "new_reason_1"]].fillna("")
    assert found.to_numpy().tolist() == [["01", "x", "{a}", "b"], ["02", "y", "b", ""]]


def test_an_empty_column_of_categories_is_all_gaps(run):
    model = in_pipeline(LogisticRegression()).fit(TRAIN, LABELS)
    joblib.dump(model, "model.joblib")
    rows = ROWS.assign(home=ROWS["home"].mask(np.ones(len(ROWS), bool)))
    rows.to_csv("rows.csv", index=False)
    check_file(run, "model.joblib", model.predict_proba(rows)[:, 1])


def test_a_terminal_that_lacks_a_letter_still_gets_the_findings(run):
    Path("old.csv").write_text("âge,b\n2,1\n", encoding="utf-8")
    Path("new.csv").write_text("âge,b\n1,2\n", encoding="utf-8")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as terminal:
        assert run("old.csv new.csv --adverse 1")[0] == 0
    assert rb"from '\xe2ge' to 'b'" in terminal.buffer.getvalue()


def odd_audit():
    """Row i is declined for feature i by the old model, and for the next by the new one."""
    rows = pd.DataFrame(2 * np.eye(7) + np.roll(np.eye(7), 1, axis=1), columns=ODD)
    old = linear(**dict.fromkeys(ODD, 1))
    rows["key"] = rows["<b>$g$"] = ODD
    reference = rows[:1].assign(**dict.fromkeys(ODD, 0.0))

    def new(rows):
        return (rows[ODD] == 1).sum(axis=1) / 7

    options = {"id": "key", "group": "<b>$g$", "threshold": 0.1}
    return xstab.compare(old, new, rows, adverse=1, reference=reference, **options)


def test_odd_names_stay_text_in_every_file():
    result = odd_audit()
    page = result.save("comparison")
    assert [line[0] for line in reasons(result, "new")] == [*ODD[1:], ODD[0]]
    assert written()["old_reason_1"].tolist() == written()["<b>$g$"].tolist() == ODD
    summary = json.loads(Path("comparison/summary.json").read_bytes())
    assert {line["old_reason"] for line in summary["replacements"]} == set(ODD)
    for path in Path("comparison").glob("*.csv"):
        cells = {cell for line in csv.reader(path.read_text("utf-8").splitlines()) for cell in line}
        assert {*ODD[:-1], "'=1+2"} <= cells, path
        assert not any(cell.startswith("=") for cell in cells), path
    labels = re.findall(r'<div class="name">(.*?)</div>', page.read_text("utf-8"))
    assert set(map(html.unescape, labels)) >= set(ODD)


@needs_browser
def test_the_page_stands_alone_on_a_desk_on_a_phone_and_in_a_notebook():
    result = odd_audit()
    page, notebook = result.save("comparison"), Path("notebook.html")
    notebook.write_text(f"<!doctype html><meta charset=utf-8>{result._repr_html_()}", "utf-8")
    for path, width in ((page, DESKTOP), (page, PHONE), (notebook, DESKTOP)):
        seen = visit(path, width)
        assert seen.problems == []
        assert seen.text.count("Old model") >= 4  # in each chart
        assert "Of the 7 rows that both models decline, 100.0% (95% interval 64.6%" in seen.text
        assert all(name in seen.text for name in [*ODD, "By <b>$g$"])


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_no_audit_wrote_is_never_replaced(run, name):
    Path("comparison").mkdir()
    for earlier_audit in (False, True):
        Path("comparison", name).write_text("mine")
        status, _, errors = run(BY_HAND)
        assert (status, Path("comparison", name).read_text()) == (2, "mine"), earlier_audit
        assert f"'{name}'" in errors
        Path("comparison", name).unlink()
        assert run(BY_HAND)[0] == 0


def test_an_earlier_audit_is_replaced_whole_and_other_files_stay(run):
    shutil.copytree(ROOT / "tests/released/0.1.0/audit", "comparison")
    Path("comparison/report.html").write_text("<title>Whose reasons change?</title>")
    Path("comparison/notes.txt").write_text("mine")
    assert run(f"{BY_HAND} --twin old.joblib --twin new.joblib")[0] == 0
    assert pd.read_csv("comparison/twins.csv")["main_reason_changed"].tolist() == [1 / 3, 0, 1 / 3]
    assert run(BY_HAND)[0] == 0
    assert {path.name for path in Path("comparison").iterdir()} == {
        *FILES,
        "summary.md",
        "notes.txt",
    }


def test_the_record_has_the_files_checksums(run):
    record = json.loads(run(f"{BY_HAND} --json")[1])["provenance"]
    wanted = hashlib.sha256(Path("rows.csv").read_bytes()).hexdigest()
    assert record["checksums"]["rows.csv (rows)"] == wanted
    assert record["versions"]["pandas"] == pd.__version__
    assert abs(pd.Timestamp(record["date"]) - pd.Timestamp.now()) < pd.Timedelta(days=2)
