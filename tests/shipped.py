"""A small history of made-up lenders' models, in a folder."""

from lending import ACTIONS, NUMBERS, applications, xgboost
from workspace import Workspace

import xstab

ASKED = {"adverse": 1, "threshold": 0.5, "label": "bad", "group": "home"}
VERSIONS = {
    "Q1": {"model": "v1.json", "rows": "q1.csv", "advice": "advice"},
    "Q2": {"model": "v2.json", "rows": "q2.csv", "threshold": 0.45},
    "Q3": {"rows": "q3.csv"},
}


def history(folder, count=3, **options):
    """In Q2 the model changes, and in Q3 the applicants, who have paid late more often."""
    for number, rows in enumerate((150, 2000), start=1):
        table, bad = applications(rows, number)
        xgboost().fit(table[NUMBERS], bad).save_model(folder / f"v{number}.json")
    for number in (1, 2, 3):
        rows, bad = applications(600, 10 + number)
        rows["late"] += 2 * (number == 3)
        rows.assign(bad=bad).to_csv(folder / f"q{number}.csv", index=False)
    (first := xgboost()).load_model(folder / "v1.json")
    xstab.advise(first, applications(80, 5)[0], actions=ACTIONS, adverse=1).save(folder / "advice")
    return Workspace(folder).write(config(count, **options))


def config(count=3, **options):
    versions = dict(list(VERSIONS.items())[:count])
    return {"histories": {"cards": ASKED | {"versions": versions} | options}}
