"""The worked pages print what they show, and their files are what they say."""

import json
import os
import shlex
import shutil
from pathlib import Path

import joblib
import pandas as pd
import pytest
import xgboost
from manuals import assert_shows, blocks
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance
from workspace import ROOT

import xstab
from xstab.cli.main import main


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    def follow(page, pattern):
        if not (files := list((ROOT / os.environ.get("XSTAB_DATA_MIRROR", "")).glob(pattern))):
            pytest.skip(f"needs {pattern} in XSTAB_DATA_MIRROR")
        monkeypatch.chdir(tmp_path)
        for file in files:
            shutil.copy(file, tmp_path)
        names = {}
        for language, code in blocks(page):
            if language == "python":
                exec(code, names)
            elif code.startswith("xstab"):
                assert main(shlex.split(code.replace("\\\n", ""))[1:]) == 0
            elif language == "text":
                assert_shows(capsys.readouterr().out, code)
        return names

    return follow


@pytest.mark.filterwarnings("ignore:Unknown encoding")
def test_pricing(follow):
    names = follow("pricing.md", "pg15training.rda")
    rows, features = names["held_out"].reset_index(drop=True), names["features"]
    deviance = xstab.load_audit("comparison").outcomes.set_index("metric").loc["deviance"]
    rates = {"old": joblib.load("tariff.pickle").predict(rows)}
    rates["new"] = names["booster"].predict(rows[features])
    for side, own in rates.items():
        expected = mean_poisson_deviance(rows["claims"], own * rows["years"])
        assert deviance[side] == pytest.approx(expected, rel=1e-6)

    (saved := xgboost.XGBRegressor()).load_model("stabilised/model.json")
    audit = xstab.load_audit("stabilised")
    rows = rows.loc[audit.rows["id"] - 1]
    rate, years = saved.predict(rows[features]), rows["years"]
    assert rate == pytest.approx(audit.rows["new_score"], rel=1e-5)
    explained = d2_tweedie_score(rows["claims"] / years, rate, sample_weight=years, power=1)
    stated = json.loads(Path("stabilised/summary.json").read_bytes())["stabilise"]["qualities"]
    assert stated["result"]["value"] == pytest.approx(explained, rel=1e-5)


def test_a_scorecards_refit_beats_every_blend(follow):
    follow("scorecards.md", "LendingClubData_*.rda")
    frontier = pd.read_csv("stabilised/frontier.csv")
    refits, blends = (frontier[frontier["method"] == each] for each in ("refit", "blend"))
    for blend in blends.itertuples():
        as_good = refits[refits["auc"] > blend.auc - 0.001]
        assert as_good["kept"].max() > blend.kept
