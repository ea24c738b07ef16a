"""A history's jobs and results, against single audits and each model's own predictions."""

import re
import shutil
from urllib.parse import unquote

import pandas as pd
import pytest
from browser import PHONE, needs_browser, visit
from lending import NUMBERS, xgboost
from shipped import VERSIONS, config, history
from workspace import Workspace

import xstab
from xstab.errors import XstabError
from xstab.running.results import Results
from xstab.stages.prune import prune
from xstab.store.manifest import write_manifest

NASTY = "<script>x</script> | *b* $5"
OPTIONS = {"fail_under": {"same_main_reason": 0.95, "auc_gain": 0}, "about": {"owner": NASTY}}
OPTIONS["reasons"] = {NASTY: ["late"], "Later": ["a feature of a later version"]}


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    return history(tmp_path_factory.mktemp("history"), **OPTIONS).run_here("gate")


def model(space, number):
    (found := xgboost()).load_model(space.folder / f"v{number}.json")
    return found


def rows(space, number):
    return pd.read_csv(space.folder / f"q{number}.csv")


def test_its_figures_are_those_of_single_audits(space):
    figures = pd.read_csv(space.results / "cards/history.csv")
    assert list(figures) == ["version", "against", "metric", "value", "ci_low", "ci_high"]
    figures = figures.set_index(["version", "against", "metric"]).sort_index()
    asked = {"adverse": 1, "threshold": 0.5, "new_threshold": 0.45, "label": "bad", "group": "home"}
    asked |= {"advice": space.folder / "advice", "reasons": {NASTY: ["late"]}}
    for version, against in (("Q2", "previous"), ("Q2", "first"), ("Q3", "first")):
        alone = xstab.compare(model(space, 1), model(space, 2), rows(space, version[1]), **asked)
        assert "plans_honoured" in alone.summary
        for name, found in alone.summary.items():
            expected = pytest.approx([found.value, found.ci_low, found.ci_high], nan_ok=True)
            assert figures.loc[version, against, name].tolist() == expected, name
    saved = xstab.load_audit(space.results / "cards/audits/Q3/first")
    pd.testing.assert_frame_equal(saved.approvals, alone.approvals)
    assert figures.loc[("Q3", "previous", "decision_changed"), "value"] == 0


def test_the_mix_is_split_between_the_model_and_the_rows(space):
    mix = Results(space.results).history().mix.set_index(["version", "reason"])
    assert mix["cause"].groupby("version").first().dropna().to_dict() == {
        "Q2": "model",
        "Q3": "rows",
    }
    assert not mix.loc["Q3", "from_model"].any()
    moved = (mix.loc["Q3", "share"] - mix.loc["Q2", "share"]).tolist()
    assert mix.loc["Q3", "from_rows"].tolist() == pytest.approx(moved)

    # The reference group is of the first period.
    own, home, later = model(space, 2), rows(space, 1), rows(space, 3)
    group = home[own.predict_proba(home[NUMBERS])[:, 1] < 0.45]
    asked = {"adverse": 1, "threshold": 0.45, "reference": group, "reasons": {NASTY: ["late"]}}
    letters = xstab.compare(own, own, later, **asked).rows.query("old_decision == 'declined'")
    expected = letters["old_reason_1"].fillna("(none)").value_counts().to_dict()
    assert mix.loc["Q3", "rows"].loc[lambda counts: counts > 0].to_dict() == expected


def test_each_later_version_is_asked_about_the_plans(space):
    followed = xstab.load_advice(space.folder / "advice").followed
    approved = (model(space, 2).predict_proba(followed[NUMBERS])[:, 1] < 0.45).sum()
    assert 0 < approved < len(followed)
    plans = pd.read_csv(space.results / "cards/plans.csv").iloc[:, :4].to_numpy().tolist()
    assert plans == [[version, "Q1", len(followed), approved] for version in ("Q2", "Q3")]


def test_the_newest_version_must_pass_against_both(space):
    found = Results(space.results).history("cards")
    gates = found.gates.query("version == 'Q3'").set_index(["against", "metric"])["passed"]
    assert gates["previous"].to_dict() == {"same_main_reason": True}  # it is no update, so no gain
    assert not gates["first", "same_main_reason"] and not found.passed
    with pytest.raises(XstabError, match="is a history, and no study"):
        Results(space.results).summary()


def test_prune_keeps_what_a_finished_history_needs(space):
    assert prune(space.results / "_store").startswith("Removed 0 files")


def test_a_new_version_leaves_the_others_jobs_as_they_are(space, tmp_path):
    def jobs(settings):
        found = Workspace(tmp_path).write(settings).plan().jobs.values()
        return {
            job.name: job.digest for job in found if job.stage.startswith(("versions", "audit"))
        }

    shutil.copytree(space.folder, tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["results"])
    two, three = jobs(config(2)), jobs(config(3))
    assert two.items() < three.items() and len(three) == len(two) + 4

    (tmp_path / "v2.json").rename(tmp_path / "moved.json")
    moved = VERSIONS | {"Q2": VERSIONS["Q2"] | {"model": "moved.json"}}
    assert jobs(config(versions=moved)) == three
    later = jobs(config(versions=moved, baseline="Q2"))
    assert {name for name in later if "@" in name} == {f"audit-cards@Q{n}@previous" for n in (2, 3)}


def test_a_model_in_another_file_moves_nothing_and_a_new_column_stops_nothing(space, tmp_path):
    shutil.copytree(space.folder, tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["results"])
    model(space, 1).save_model(tmp_path / "v1.ubj")
    wider = rows(space, 2).assign(extra=lambda own: own["income"] ** 2)
    xgboost().fit(wider[[*NUMBERS, "extra"]], wider.pop("bad")).save_model(tmp_path / "v3.json")
    wider.to_csv(tmp_path / "q4.csv", index=False)
    versions = {"a": VERSIONS["Q1"], "b": {"model": "v1.ubj", "rows": "q3.csv", "advice": "advice"}}
    versions |= {
        "c": {"rows": "q3.csv"},
        "d": {"model": "v3.json", "rows": "q4.csv", "label": None},
    }
    settings = config(versions=versions, baseline="d", fail_under={"auc_gain": 0})
    found = Results(Workspace(tmp_path).write(settings).run_here().results).history()
    b, c, d = found.periods[1:]
    assert (b.split.size("from_model"), b.split.cause) == (0, "rows")
    assert "extra" in d.problem and d.plans["problem"].notna().all() and not found.passed
    assert "The issued plans are left out" in d.steps["previous"].warnings[0]  # they are b's
    assert not c.steps["previous"].gates


@needs_browser
def test_the_page_reads_on_a_phone_and_in_print_and_its_links_lead_to_the_audits(space):
    def in_print(frame):
        frame.page.emulate_media(media="print")
        frame.page.set_viewport_size({"width": 690, "height": 1000})  # A4, within its margins

    page = space.results / "cards/report.html"
    audit = space.results / "cards/audits/Q3/first/report.html"
    for path, ways in {
        page: ({"width": PHONE}, {"use": in_print}),
        audit: ({"use": in_print},),
    }.items():
        for way in ways:
            seen = visit(path, **way)
            assert not seen.problems and NASTY in seen.text and "Signature" in seen.text
            assert "`" not in seen.text
    for path in (page, space.results / "report.html"):
        links = {
            unquote(each) for each in re.findall(r'href="([^"]*audits/[^"]*)', path.read_text())
        }
        assert len(links) == 3 and all((path.parent / link).is_file() for link in links)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adverse": None}, "versions.Q1: say which class"),
        ({"baseline": "Q9"}, "'Q9' is no version"),
        ({"treshold": 0.2}, "Did you mean 'threshold'"),
        ({"new_threshold": 0.2}, "Give the history, or a version, its `threshold`"),
        ({"fail_under": {"same_reason": 0.9}}, "Did you mean 'same_reasons'"),
        ({"group": None, "fail_under": {"approval_ratio": 0.8}}, "needs groups"),
        ({"versions": {"Q1": VERSIONS["Q1"]}, "fail_under": {"sense": 1}}, "no metric 'sense'"),
        ({"explainer": "shap"}, "The explainer cannot be 'shap'"),
        ({"versions": {1.1: VERSIONS["Q1"]}}, "Put that name in quotes"),
        ({"versions": {"../up": VERSIONS["Q1"]}}, "names a folder"),
        ({"versions": {"Q3": VERSIONS["Q3"]}}, "Q3.model is required"),
        (
            {"versions": {"Q1": {"model": "v9.json", "rows": "q1.csv"}}},
            "Q1: model: there is no file",
        ),
        (
            {"versions": {"Q1": {"model": "v1.json", "rows": "q9.csv"}}},
            "Q1: rows: there is no file",
        ),
        ({"versions": []}, "expected each version's name"),
    ],
)
def test_a_mistake_is_refused_before_any_job(space, changes, message):
    wrong = Workspace(space.folder)
    wrong.config = space.folder / "wrong.yaml"
    with pytest.raises(XstabError, match=re.escape(message)):
        wrong.write(config(**changes)).plan()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"advice": "advice"}, "Each version has its own"), ({"base_margin": "new"}, "yes or no")],
)
def test_what_cannot_hold_for_every_version_is_refused(tmp_path, options, message):
    with pytest.raises(XstabError, match=message):
        Workspace(tmp_path).write(config(**options)).plan()


def test_a_new_threshold_alone_is_no_update(space, tmp_path):
    shutil.copytree(space.folder, tmp_path, dirs_exist_ok=True)
    versions = {"Q1": VERSIONS["Q1"], "Q2": {"rows": "q2.csv", "threshold": 0.4}}
    jobs = Workspace(tmp_path).write(config(versions=versions)).plan().jobs.values()
    assert [job.settings["is_update"] for job in jobs if job.stage == "audit"] == [False]


def test_a_study_beside_it_leaves_the_history_without_need_of_a_name(space, tmp_path):
    shutil.copytree(space.results, tmp_path, dirs_exist_ok=True)
    write_manifest({"study": "s", "cells": []}, tmp_path / "s")
    assert sorted(Results(tmp_path).studies) == ["cards", "s"]
    assert Results(tmp_path).history().figures.equals(Results(space.results).history().figures)
