"""`xstab advise`, its file of actions, its folder and its page."""

import hashlib
import json
from pathlib import Path

import joblib
import pandas as pd
import pytest
from browser import PHONE, needs_browser, visit
from lending import FEATURES, applications, hand_worked, in_pipeline, xgboost

import xstab
from xstab.cli.main import main
from xstab.config.actions import read_actions

EARLIER, MODEL = (
    in_pipeline(xgboost(n_estimators=20)).fit(*applications(count, 0, gaps=True))
    for count in (300, 600)
)
HOSTILE = "=1+1</script><b>"
ROWS = applications(300, 1, gaps=True)[0]
ROWS = ROWS.assign(who=[f"{HOSTILE}{n}" for n in range(300)], branch=["north", HOSTILE] * 150)
ACTIONS = """\
income: {direction: up, by_at_most: 20%}
debt ratio: {direction: down, min: 0}
late: frozen
home: {to: [own]}
"""
COMMAND = ["advise", "model.joblib", "rows.csv", "--adverse", "1", "--id", "who", "--quiet"]
ADVISE = [*COMMAND, "--actions", "mine.yaml", "--group", "branch"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(MODEL, "model.joblib")
    joblib.dump(EARLIER, "earlier.joblib")
    ROWS.to_csv("rows.csv", index=False)
    Path("mine.yaml").write_text(ACTIONS)


def test_without_actions_it_writes_a_starter_and_stops(capsys):
    assert main(COMMAND[:3]) == 0
    assert not Path("advice").exists()
    starter = Path("actions.yaml").read_text()
    assert [
        line.split(": frozen")[0] for line in starter.splitlines() if ": frozen" in line
    ] == FEATURES
    assert main([*COMMAND, "--actions", "actions.yaml"]) == 2
    assert "every feature is frozen" in capsys.readouterr().err

    edited = starter.replace("late: frozen", "late: {direction: down}")
    Path("actions.yaml").write_text(edited)
    assert main(COMMAND) == 2
    assert Path("actions.yaml").read_text() == edited
    assert main([*COMMAND, "--actions", "actions.yaml"]) == 0
    assert set(xstab.load_advice("advice").plans["feature"]) == {"late"}


def test_a_starter_keeps_any_name():
    from xstab.advising.starter import starter

    names = ["no", "007", "a: b", "# c", "né\nx", '"q"', "<<", "- x", "😀"]
    table = pd.DataFrame([["two\nlines"] * len(names)], columns=names)
    text = starter(table).replace(": frozen", ": {to: [no]}")
    Path("odd.yaml").write_text(text, encoding="utf-8")
    assert {name: each.to for name, each in read_actions("odd.yaml").items()} == {
        name: ["no"] for name in names
    }


def test_the_folder_holds_what_python_gives(capsys):
    assert (
        main([*ADVISE, "--plans", "2", "--holds", "0.8", "--earlier", "earlier.joblib", "--json"])
        == 0
    )
    printed, saved = json.loads(capsys.readouterr().out), xstab.load_advice("advice")
    options = {"id": "who", "group": "branch", "plans": 2, "holds": 0.8, "earlier": EARLIER}
    advice = xstab.advise(MODEL, ROWS, actions="mine.yaml", adverse=1, **options)
    for name in ("rows", "plans", "followed", "groups", "survival"):
        pd.testing.assert_frame_equal(getattr(saved, name), getattr(advice, name))
    assert printed == saved.to_dict() == json.loads(Path("advice/summary.json").read_bytes())
    assert printed["format_version"] == 1
    checksum = hashlib.sha256(Path("model.joblib").read_bytes()).hexdigest()
    assert printed["provenance"]["checksums"]["model"] == checksum
    assert not MODEL.predict(saved.followed[FEATURES]).any()
    assert pd.read_csv("advice/plans.csv")["id"].str.startswith("'=").all()

    by_branch = advice.rows.merge(ROWS, left_on="id", right_on="who").groupby("branch")["effort"]
    assert saved.groups["effort"].tolist() == pytest.approx(by_branch.mean().tolist())
    assert saved.groups["with_plan"].tolist() == (by_branch.count() / by_branch.size()).tolist()
    first = advice.plans[advice.plans["plan"] == 1].groupby("id")["feature"].agg(tuple)
    assert saved.commonest["rows"].tolist() == first.value_counts().tolist()


def test_it_exits_1_if_no_margin_is_enough(capsys):
    rows, labels = applications(300, 0)
    joblib.dump(in_pipeline(xgboost()).fit(rows, 1 - labels), "twin.joblib")
    assert main([*ADVISE, "--holds", "0.9", "--twin", "twin.joblib"]) == 1
    assert "No margin is enough" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("options", [["--threshold", "1"], ["--margin", "50"]])
def test_advice_without_a_plan_is_saved_too(options):
    assert main([*ADVISE, *options]) == 0
    advice = xstab.load_advice("advice")
    assert (len(advice.plans), len(advice.followed)) == (0, 0)
    assert advice.to_html() == Path("advice/report.html").read_text(encoding="utf-8")


def test_only_earlier_advice_is_replaced(capsys):
    assert main(ADVISE) == main([*ADVISE, "--margin", "0.5"]) == 0
    assert xstab.load_advice("advice").margin == 0.5
    old, new, rows = hand_worked()
    with pytest.raises(xstab.XstabError, match="which no audit wrote"):
        xstab.compare(old, new, rows, adverse=1).save("advice")
    Path("advice/plans.csv").write_text("my notes")
    assert main(ADVISE) == 2
    assert "'plans.csv', which no advice wrote" in capsys.readouterr().err
    assert Path("advice/plans.csv").read_text() == "my notes"

    Path("advice/plans.parquet").write_bytes(b"")
    with pytest.raises(xstab.XstabError, match=r"has lost 'plans\.parquet'"):
        xstab.load_advice("advice")
    with pytest.raises(xstab.XstabError, match="holds no advice"):
        xstab.load_advice(".")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a line for each feature"),
        ("- income", "expected a line for each feature"),
        ("income: {direction: up", "cannot be read"),
        ("incom: {direction: up}", "Did you mean 'income'?"),
        ("branch: {to: [north]}", "'branch' is no feature of the model"),
        ("income: up", "income: expected frozen, or settings"),
        ("income: {}", "income: say how it can change"),
        ("income: {directon: up}", "Did you mean 'direction'?"),
        ("income: {direction: higher}", "income.direction: should be 'up', 'down' or 'either'"),
        ("income: {direction: up, max: 1,000}", "unknown key '000'"),
        ("income: {direction: up, max: nan}", "income.max: should be a finite number"),
        ("income: {direction: up, min: 5, max: 4}", "above the `max` of 4"),
        ("income: {direction: up, step: 0}", "income.step: should be greater than 0"),
        ("income: {direction: up, step: 1e-20}", "too fine"),
        ("income: {direction: up, by_at_most: -5%}", "such as 500 or 20%"),
        ("income: {to: [lots]}", "'lots' is not one"),
        ("income: {to: []}", "the list is empty"),
        ("income: {to: [5], step: 1}", "`to` lists every value"),
        ("home: {direction: up}", "it is a category"),
        ("home: {to: [owned]}", "Did you mean 'own'?"),
        ("late: frozen\nlate: {direction: down}", "line 2: the key 'late' appears twice"),
    ],
)
def test_a_mistake_in_the_actions(text, message, capsys):
    Path("mine.yaml").write_text(text)
    assert main(ADVISE) == 2
    assert message in capsys.readouterr().err
    assert not Path("advice").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ADVISE, "--holds", "0.9"], "as --earlier, or else --twin, or --train"),
        ([*ADVISE, "--id", "branch"], "Several rows have the id 'north'"),
        ([*ADVISE, "--max-changes", "0"], "max_changes: should be greater than or equal to 1"),
        ([*ADVISE, "--actions", "absent.yaml"], "absent.yaml cannot be read"),
        ([*ADVISE, "--earlier", "rows.csv"], "rows.csv is a table, where a model was expected"),
        ([*ADVISE, "--out", "rows.csv"], "rows.csv is a file"),
        ([*COMMAND[:3], "--actions", "mine.yaml"], "give --adverse the label"),
    ],
)
def test_a_mistake_in_the_command(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_the_page_can_leave_out_every_row():
    assert main([*ADVISE, "--no-page-rows"]) == 0
    page = Path("advice/report.html").read_text(encoding="utf-8")
    assert "row-data" not in page
    assert "is declined, as" not in page


@needs_browser
def test_the_page_shows_a_rows_letter():
    main([*ADVISE, "--holds", "0.8", "--earlier", "earlier.joblib"])
    advice = xstab.load_advice("advice")
    who = advice.followed.index[-1]

    def find(frame):
        frame.fill("#row-id", who)
        frame.click("#find button")
        frame.get_by_text(f"Row {who} is").wait_for()

    seen = visit("advice/report.html", PHONE, use=find)
    assert (seen.problems, seen.images) == ([], 1)
    assert advice.letter(who) in seen.text


def test_twins_from_a_file_of_training_rows_and_a_file_of_reference_rows():
    train, labels = applications(600, 0, gaps=True)
    train.assign(bad=labels).to_csv("train.csv", index=False)
    files = ["--train", "train.csv", "--label", "bad", "--reference", "train.csv"]
    assert main([*ADVISE, *files, "--refits", "2", "--margin", "0.4"]) == 0
    advice = xstab.load_advice("advice")
    assert advice.settings["evidence"] == "twins"
    direct = xstab.advise(
        MODEL, ROWS, actions="mine.yaml", adverse=1, id="who", reference=train, margin=0.4
    )
    pd.testing.assert_frame_equal(advice.plans, direct.plans)
