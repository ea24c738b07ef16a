"""The code in the manuals, and the table that it reads."""

import csv
import os
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from workspace import ROOT

NUMBER = r"\d[\d,]*(?:\.\d+)?"
# Other versions fit other models, so with them only the kinds of finding must match.
AS_IN_MANUALS = sklearn.__version__.startswith("1.9.") and xgboost.__version__.startswith("3.2.")
BANK = "bank-additional.zip"
JOBS = "admin. blue-collar entrepreneur housemaid management retired self-employed services student"
LEVELS = {
    "job": f"{JOBS} technician unemployed unknown",
    "marital": "divorced married single",
    "education": "primary secondary tertiary unknown",
    "default": "no yes",
    "housing": "no yes",
    "loan": "no yes",
    "contact": "cellular telephone unknown",
    "poutcome": "failure other success unknown",
}
COLUMNS = "age job marital education default balance housing loan contact day month duration"
COLUMNS += " campaign pdays previous poutcome y"
# The manuals cut the calls by position and by date, so each year is about its real size.
YEARS = {
    ("2008-05", "2008-12"): 27_700,
    ("2009-01", "2009-12"): 14_900,
    ("2010-01", "2010-11"): 2611,
}


def blocks(page):
    """(language, code) for each block of a manual."""
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def is_alike(printed, shown):
    """The same words, and numbers within 3%."""
    words = [re.sub(NUMBER, "#", text).split() for text in (printed, shown)]
    found, wanted = (
        [float(each.replace(",", "")) for each in re.findall(NUMBER, text)]
        for text in (printed, shown)
    )
    return words[0] == words[1] and found == pytest.approx(wanted, rel=0.03)


def assert_shows(printed, excerpt, *, same_numbers=True):
    """Each line of the excerpt was printed. With other numbers, only its opening must be."""
    lines = printed.splitlines()
    for shown in excerpt.splitlines():
        if same_numbers and AS_IN_MANUALS:
            assert any(is_alike(line, shown) for line in lines), f"{shown}\nis not in\n{printed}"
        elif shown[:1].isupper():
            assert _opening(shown) in map(_opening, lines), f"{shown}\nis not in\n{printed}"


def _opening(line):
    return re.sub(NUMBER, "#", line).split()[:3]


def get_bank(folder):
    """Put Bank Marketing into the folder, or else a made-up table. True if it is the real one."""
    real = ROOT / os.environ.get("XSTAB_DATA_MIRROR", "") / BANK
    if real.is_file():
        shutil.copy(real, folder)
    else:
        text = made_up_calls().to_csv(sep=";", index=False, quoting=csv.QUOTE_NONNUMERIC)
        with zipfile.ZipFile(folder / BANK, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("bank-additional/bank-full.csv", text)
    return real.is_file()


def made_up_calls(seed=0):
    """Random calls in order of date, with the columns and levels of Bank Marketing.

    As in the real ones, later calls succeed more often, and for other reasons.
    """
    rng = np.random.default_rng(seed)
    months = [
        np.sort(rng.choice(pd.date_range(*ends, freq="MS"), count)) for ends, count in YEARS.items()
    ]
    count = sum(YEARS.values())
    dates = pd.DatetimeIndex(np.concatenate(months)) + pd.to_timedelta(
        rng.integers(0, 28, count), "D"
    )
    dates = dates.sort_values()
    calls = pd.DataFrame({name: rng.choice(each.split(), count) for name, each in LEVELS.items()})
    called_before = calls["poutcome"] != "unknown"
    calls = calls.assign(
        age=rng.integers(18, 96, count),
        balance=rng.lognormal(7, 1, count).astype(int) - 500,
        day=dates.day,
        month=dates.month_name().str[:3].str.lower(),
        duration=rng.geometric(0.004, count),
        campaign=rng.geometric(0.4, count),
        pdays=np.where(called_before, rng.integers(1, 400, count), -1),
        previous=np.where(called_before, rng.geometric(0.4, count), 0),
    )
    lasting = 1.5 * (calls["poutcome"] == "success") - (calls["housing"] == "yes")
    recent = 1.5 * (calls["contact"] == "cellular") + calls["age"] / 50 - 0.5
    log_odds = lasting + recent * (dates >= "2009-07") - 0.1 * calls["campaign"] - 2
    return calls.assign(y=np.where(log_odds > rng.logistic(size=count), "yes", "no"))[
        COLUMNS.split()
    ]
