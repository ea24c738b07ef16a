"""The plans that `xstab.stabilise` and its rivals honour, as Markdown tables of means over seeds.

The models and rows are those of `frontiers.py`. The old model issues plans to recent applicants
among the training rows. Other plans are those of the held-out rows that report.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from frontiers import problem, show, table, trees
from lasting import ACTIONS, risk
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

import xstab
from xstab.seeds import stream

ISSUED, RIVAL_MARGIN = 1500, 0.3
LOWER = 0.1  # while some plans are left as exceptions, the aim is lowered by this, as a user would
MARGINS = {"lending": 0.3}
GAINS = {"bike": 0.93, "bank": 0.93, "heloc": 0.9, "lending": 0.9}
# Without this, only a fifth of the declined calls would have a plan.
MORE_ACTIONS = {"bank": {"month": {"direction": "either"}}}


def issue(name: str, seed: int, given: dict[str, Any], count: int, asked: dict[str, Any]) -> Any:
    """To as many applicants. Earlier ones get a plan only where the recent ones are too few."""
    rows = given["fit_on"].drop(columns="bad").sample(frac=1, random_state=seed)
    is_recent = np.asarray(table(name, stream(seed, "frontiers"))[2])[rows.index]
    asked |= {"reference": rows[is_recent]}
    rows = rows.iloc[np.argsort(~is_recent, kind="stable")]
    with_plan = xstab.advise(given["old"], rows, **asked).followed.index[:count]
    return xstab.advise(given["old"], rows.loc[with_plan], **asked)


def lines_of(name: str, seed: int, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    given, margin = problem(f"{name}:trees", seed), MARGINS.get(name, 0.0)
    old, new, known = given["old"], given["new"], given["fit_on"]
    asked = {"actions": ACTIONS[name] | MORE_ACTIONS.get(name, {}), "margin": margin}
    asked |= {"adverse": 1, "threshold": given["threshold"], "progress": False}
    advice = issue(name, seed, given, ISSUED, asked)
    options = {"gain": GAINS[name]} | options
    while (result := xstab.stabilise(**given, advice=advice, **options)).plans["broken"]:
        if options["gain"] < LOWER:
            break
        options["gain"] -= LOWER
    with tempfile.TemporaryDirectory() as folder:
        (saved := XGBClassifier()).load_model(Path(result.save(folder).parent, "model.json"))

    recent = given["rows"].drop(columns="bad")
    rows, bad = (each.loc[result.audit.rows["id"]] for each in (recent, given["rows"]["bad"]))
    others = xstab.advise(old, rows, **asked)
    safer = xstab.advise(old, rows, **asked | {"margin": margin + RIVAL_MARGIN})
    more = pd.concat([known, advice.followed.assign(bad=0)])
    added = trees(more.drop(columns="bad"), more["bad"], 2 * seed + 1)
    ways: dict[str, Any] = {
        "retrain": lambda rows: risk(new, rows),
        f"a margin of {RIVAL_MARGIN} more": lambda rows: risk(new, rows),
        "half old, half new": lambda rows: expit(sum(logit(risk(m, rows)) for m in (old, new)) / 2),
        "plans in the training rows": lambda rows: risk(added, rows),
        "stabilise": lambda rows: risk(saved, rows),
    }
    declined = (risk(new, recent) >= given["new_threshold"]).mean()
    for way, score in ways.items():
        cut = np.quantile(score(recent), 1 - declined)  # a rival is given the challenger's share
        cut = result.threshold if way == "stabilise" else cut
        plans = safer if way.startswith("a margin") else others
        line = {
            "way": way,
            "gain": roc_auc_score(bad, score(rows)) - roc_auc_score(bad, risk(old, rows)),
            "issued": np.nan if plans is safer else (score(advice.followed) < cut).mean(),
            "other plans": (score(plans.followed) < cut).mean(),
            "with a plan": plans.summary["with_plan"].value,
            "effort": plans.summary["effort"].value,
            "declined": (score(rows) >= cut).mean(),
        }
        if figures := result.review.get({"retrain": "challenger", "stabilise": "result"}.get(way)):
            line["loosely"] = figures["loose_plans_honoured"].value
            line["sets kept"] = figures["same_reasons"].value
        if way == "stabilise":
            line["and beyond"] = result.plans["honoured"] / result.plans["issued"]
            line["extra adverse"] = result.price.extra
            line["aim"] = options["gain"]
        yield line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(GAINS))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--gain", type=float, help="in place of each table's own aim")
    parser.add_argument("--explainer")
    options = {name: value for name, value in vars(parser.parse_args()).items() if value}
    tables, seeds = options.pop("tables"), options.pop("seeds")
    for name in tables:
        runs = (lines_of(name, seed, options | {"progress": False}) for seed in seeds)
        lines = pd.DataFrame(line for run in runs for line in run)
        lines["gain"] /= lines.loc[lines["way"] == "retrain", "gain"].mean()
        print(f"{name}:\n")
        show(lines.groupby("way", sort=False).mean().reset_index())
        show(lines[lines["way"] == "stabilise"].assign(way=[f"seed {each}" for each in seeds]))


if __name__ == "__main__":
    main()
