"""The recipes of the built-in datasets. Each takes its files by name."""

from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from xstab.data.dataset import LABEL, Dataset, labelled
from xstab.data.labels import labels_of
from xstab.data.levels import key
from xstab.seeds import stream

Files = dict[str, str]

ADULT = "age workclass fnlwgt education education-num marital-status occupation relationship race sex capital-gain capital-loss hours-per-week native-country income"  # noqa: E501
HEART = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal num"
DAMAGE = "Effect Amount of damage"
BANK_MEMBER = "bank-additional/bank-full.csv"
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
YES_NO = {0: "no", 1: "yes"}


def adult(files: Files) -> Dataset:
    """The paper's six numeric features. The text columns remain, to shift on."""
    table = pd.read_csv(
        files["adult.data.xz"], names=ADULT.split(), skipinitialspace=True, na_values="?"
    )
    labels = table.pop("income") == ">50K"
    features = list(table.select_dtypes("number"))
    return Dataset(labelled(table, labels), features, label=_classes(">50K", "<=50K"))


def heloc(files: Files) -> Dataset:
    """Negative values are FICO's codes for missing, and rows of only -9 have no record."""
    table = pd.read_csv(files["heloc_dataset_v1.csv"])
    labels = table.pop("RiskPerformance") == "Good"
    known = (table != -9).any(axis=1)
    rows = labelled(table[known].mask(table < 0), labels[known])
    return Dataset(rows, list(table), label=_classes("Good", "Bad"))


def who(files: Files) -> Dataset:
    """Positive is a life expectancy above 71.8 years, the median before 2012."""
    table = pd.read_csv(files["who_life_expectancy.csv"])
    table = table.rename(columns=lambda name: " ".join(name.split()))
    table = table.dropna(subset="Life expectancy")
    labels = table.pop("Life expectancy") > 71.8
    return Dataset(labelled(table, labels), _without(table, "Country", "Year", "Status"))


def student(files: Files) -> Dataset:
    """Positive is a final grade of 12 or more. The two earlier grades would give it away."""
    table = pd.read_csv(files["student-por.csv"], sep=";").drop(columns=["G1", "G2"])
    labels = table.pop("G3") >= 12
    return Dataset(labelled(table, labels), _without(table, "school"))


def heart(files: Files) -> Dataset:
    """Four hospitals. `slope`, `ca` and `thal` are mostly missing outside Cleveland."""
    hospitals = [
        pd.read_csv(path, names=HEART.split(), na_values="?").assign(hospital=name.split(".")[1])
        for name, path in sorted(files.items())
    ]
    table = pd.concat(hospitals, ignore_index=True).drop(columns=["slope", "ca", "thal"])
    levels = {
        "sex": {0: "female", 1: "male"},
        "cp": {1: "typical angina", 2: "atypical angina", 3: "non-anginal", 4: "asymptomatic"},
        "restecg": {0: "normal", 1: "ST-T abnormality", 2: "hypertrophy"},
        "fbs": YES_NO,
        "exang": YES_NO,
    }
    table = table.assign(**{name: table[name].map(words) for name, words in levels.items()})
    table["chol"] = table["chol"].mask(table["chol"] == 0)
    labels = table.pop("num") > 0
    return Dataset(labelled(table, labels), _without(table, "hospital"))


def recidivism(files: Files) -> Dataset:
    """Positive is a return to prison within 46 months, the shortest follow-up of either cohort."""
    with ZipFile(files["rcdv_processed.zip"]) as zipped, zipped.open("rcdv_processed.xlsx") as file:
        sheets = pd.read_excel(file, sheet_name=["1978", "1980"], engine="calamine")
    table = pd.concat(sheets.values(), ignore_index=True)
    table = table[table["file"] != 3]  # incomplete records
    labels = (table["recid"] == 1) & (table["time"] <= 46)
    table = table.drop(columns=["raw", "file", "time", "follow", "recid"])
    flags = {name: table[name].map(YES_NO) for name in table if table[name].isin(YES_NO).all()}
    return Dataset(labelled(table.assign(**flags), labels), _without(table, "year"))


def bank(files: Files) -> Dataset:
    """The calls are in order of date, and have no year: it rises whenever the month falls."""
    with ZipFile(files["bank-additional.zip"]) as zipped, zipped.open(BANK_MEMBER) as file:
        table = pd.read_csv(file, sep=";").drop(columns="duration")  # known only after the call
    labels = table.pop("y") == "yes"
    month = table["month"].map({name: number for number, name in enumerate(MONTHS.split(), 1)})
    year = 2008 + (month.diff() < 0).cumsum()
    table["date"] = pd.to_datetime({"year": year, "month": month, "day": table["day"]})
    return Dataset(labelled(table, labels), _without(table, "date"), label=_classes("yes", "no"))


def bike_rentals(files: Files) -> Dataset:
    """The number of rentals in an hour. `casual` and `registered` sum to it."""
    table = pd.read_csv(files["hour.csv"], parse_dates=["dteday"])
    table = table.drop(columns=["instant", "casual", "registered"])
    labels, rule = labels_of(table.pop("cnt"), {"task": "regression"})
    return Dataset(labelled(table, labels, rule), _without(table, "dteday", "yr"), label=rule)


def bike(files: Files) -> Dataset:
    """Positive is an hour of more than 187 rentals."""
    rentals = bike_rentals(files)
    return Dataset(labelled(rentals.table, rentals.table[LABEL] > 187), rentals.features)


def birdstrikes(files: Files) -> Dataset:
    """The damage that a strike did. "None" is a class, and the costs are known only afterwards."""
    table = pd.read_csv(
        files["birdstrikes.csv"], keep_default_na=False, na_values="", parse_dates=["Flight Date"]
    )
    table = table.drop(columns=["Cost Other", "Cost Repair", "Cost Total $"])
    table = table[table[DAMAGE].isin(["None", "Minor", "Medium", "Substantial"])]
    labels, rule = labels_of(table.pop(DAMAGE), {"task": "multiclass"})
    return Dataset(labelled(table, labels, rule), _without(table, "Flight Date"), label=rule)


def normal(files: Files) -> Dataset:
    """The inputs that Theorem 2 assumes, with log-odds 2 (x1 + x2 - x3) + x1 x4."""
    rng = stream(0, "normal")
    table = pd.DataFrame(rng.standard_normal((2000, 10)), columns=[f"x{i}" for i in range(1, 11)])
    log_odds = 2 * (table["x1"] + table["x2"] - table["x3"]) + table["x1"] * table["x4"]
    labels = rng.random(len(table)) < 1 / (1 + np.exp(-log_odds))
    return Dataset(labelled(table, pd.Series(labels)), list(table))


def _classes(positive: str, negative: str) -> dict[str, Any]:
    """The label's own words, in the form that a user's table records them."""
    return {"classes": {key(positive): True, key(negative): False}, "names": [negative, positive]}


def _without(table: pd.DataFrame, *names: str) -> list[str]:
    return list(table.columns.drop(list(names)))
