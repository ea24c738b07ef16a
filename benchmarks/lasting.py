"""The survival of advice that was asked for beside the survival that came, quarter by quarter.

A quarter's model is trained on all the rows before it, and advises that quarter's applicants. The
next quarter's model judges the plans. Each model declines the same share of those applicants.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from frontiers import DECLINED, loaded, show, trees

import xstab
from xstab.data.dataset import LABEL
from xstab.seeds import stream

DOWN, UP = {"direction": "down", "min": 0}, {"direction": "up", "min": 0}
# On bank and bike these only stand in for what a person could change. Levels are numbered by name.
ACTIONS: dict[str, dict[str, Any]] = {
    "lending": {
        "loan_amnt": {"direction": "down", "min": 1000, "step": 500},
        "term": {"direction": "down", "to": [36]},
        "annual_inc": {"direction": "up", "by_at_most": "20%"},
        **dict.fromkeys(("dti", "revol_util", "inq_last_6mths"), DOWN),
    },
    "bank": {
        "balance": {"direction": "up"},
        "campaign": {"direction": "down", "min": 1},
        **dict.fromkeys(("housing", "loan", "contact"), DOWN),
    },
    "heloc": {
        **dict.fromkeys(("NetFractionRevolvingBurden", "NetFractionInstallBurden"), DOWN),
        **dict.fromkeys(("NumBank2NatlTradesWHighUtilization", "PercentTradesWBalance"), DOWN),
        "NumInqLast6M": DOWN,
        "MSinceMostRecentInqexcl7days": UP,
    },
    "bike": dict.fromkeys(("temp", "atemp"), DOWN)
    | dict.fromkeys(("hum", "windspeed", "weathersit"), UP),
}
QUARTERS = {"lending": ("issue_d", "2010Q1", "2011Q4"), "bank": ("date", "2009Q1", "2010Q3")}
ROWS, MARGIN, TWINS = 2000, 0.3, 5
# RobX: the points and their spread in standard deviations, the anchors, and the steps towards one.
NEIGHBOURS, SPREAD, ANCHORS, STEPS = 100, 0.1, 3, 10


def risk(model: Any, rows: Any) -> np.ndarray:
    return model.predict_proba(rows)[:, 1]


def effort(rows: pd.DataFrame, followed: pd.DataFrame) -> pd.Series:
    """The sum of the shifts in percentiles."""

    def rank(name: str, values: pd.Series) -> np.ndarray:
        ranks = rows[name].rank(pct=True).groupby(rows[name]).first()
        return np.interp(values, ranks.index, ranks)

    now = rows.loc[followed.index]
    shifts = [np.abs(rank(n, followed[n]) - rank(n, now[n])) for n in rows if rows[n].count()]
    return pd.Series(np.nansum(shifts, axis=0), followed.index)


def robx(
    model: Any, threshold: float, rows: pd.DataFrame, plans: pd.DataFrame, actions: dict[str, Any]
) -> pd.DataFrame:
    """RobX (Dutta et al., 2022), held to the same actions but to no number of changes.

    A point is stable if the mean risk of its Gaussian neighbours, plus their standard deviation, is
    under the threshold. A plan that is not moves towards the nearest stable rows until it is.
    """
    scale, names = rows.std().replace(0, 1).to_numpy(), list(actions)
    noise = SPREAD * scale * stream(0, "robx").standard_normal((NEIGHBOURS, len(scale)))
    noise *= (rows.nunique() > 3).to_numpy()  # noise on a flag would only test which side is open

    def is_stable(points: pd.DataFrame) -> np.ndarray:
        near = risk(model, (points.to_numpy()[:, None] + noise).reshape(-1, len(scale)))
        near = near.reshape(len(points), -1)
        return (near.mean(axis=1) + near.std(axis=1) < threshold) & (
            risk(model, points) < threshold
        )

    now, anchors = rows.loc[plans.index, names], rows[is_stable(rows)]
    low, high = now.copy(), now.copy()
    for name, action in actions.items():
        if action["direction"] == "down":
            low[name] = now[name].clip(upper=action.get("min") or min(action.get("to", [0])))
        else:
            high[name] = 1.2 * now[name] if "by_at_most" in action else rows[name].max()
    gaps = (plans.to_numpy()[:, None] - anchors.to_numpy()) / scale
    found, whole = [plans[is_stable(plans)]], [n for n in names if not (rows[n].dropna() % 1).any()]
    for nearest in np.argsort(np.nansum(np.abs(gaps), axis=2))[:, :ANCHORS].T:
        towards = (anchors[names].iloc[nearest].set_axis(plans.index) - plans[names]).fillna(0)
        for share in np.arange(1, STEPS + 1) / STEPS:
            moved = (plans[names] + share * towards).round(dict.fromkeys(whole, 0))
            points = plans.assign(**moved.clip(low, high))
            found.append(points[is_stable(points)])
    every = pd.concat(found)
    every = every.iloc[np.argsort(effort(rows, every).to_numpy(), kind="stable")]
    return every[~every.index.duplicated()]


def quarters(name: str, seed: int) -> Iterator[dict[str, Any]]:
    whole, features = loaded(name)
    features = [each for each in features if each != "day"]
    table = whole[features].apply(
        lambda c: c if c.dtype.kind in "if" else c.factorize(sort=True)[0]
    )
    table, bad = table.astype(float), whole[LABEL] == (name == "lending")
    period, periods = (
        whole[QUARTERS[name][0]].dt.to_period("Q"),
        pd.period_range(*QUARTERS[name][1:], freq="Q"),
    )
    models = {
        each: trees(table[period < each], bad[period < each], 100 * seed + at)
        for at, each in enumerate([periods[0] - 1, *periods, periods[-1] + 1])
    }
    for quarter in periods:
        rows = table[period == quarter]
        rows = rows.iloc[stream(seed, "applicants").permutation(len(rows))[:ROWS]]
        earlier, model, later = three = [models[quarter + step] for step in (-1, 0, 1)]
        cuts = [float(np.quantile(risk(each, rows), 1 - DECLINED)) for each in three]
        past = {"earlier": earlier, "earlier_threshold": cuts[0]}
        known = table[period < quarter], bad[period < quarter]
        twins = [trees(*known, 100 * seed + 50 + number) for number in range(TWINS)]
        ways = {
            "no margin": {},
            f"a margin of {MARGIN}": {"margin": MARGIN},
            "holds 0.8, from the last update": {"holds": 0.8, **past},
            "holds 0.9, from the last update": {"holds": 0.9, **past},
            "holds 0.9, from twins": {"holds": 0.9, "twins": twins},
        }
        asked = {"actions": ACTIONS[name], "adverse": 1, "threshold": cuts[1], "progress": False}
        advice = {way: xstab.advise(model, rows, **asked, **own) for way, own in ways.items()}
        plans = {way: each.followed for way, each in advice.items()}
        plans["RobX"] = robx(model, cuts[1], rows, plans["no margin"], ACTIONS[name])
        least = effort(rows, plans["no margin"])
        for way, followed in plans.items():
            own, is_empty = advice.get(way), followed.empty
            yield {
                "way": way,
                "quarter": str(quarter),
                "margin": own.margin if own else np.nan,
                "enough": float(own.passed) if own else np.nan,
                "with a plan": len(followed) / len(advice["no margin"].rows),
                "effort": effort(rows, followed).mean(),
                "theirs with no margin": least[followed.index].mean(),
                "survival": np.nan if is_empty else (risk(later, followed) < cuts[2]).mean(),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(QUARTERS), help="lending or bank")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    args = parser.parse_args()
    for name in args.tables:
        lines = pd.DataFrame(line for seed in args.seeds for line in quarters(name, seed))
        print(f"{name}, as means over the quarters and the seeds:\n")
        show(lines.groupby("way", sort=False).mean(numeric_only=True).reset_index())
        for figure in ("survival", "margin", "enough"):
            print(f"{name}, {figure} by quarter:\n")
            show(lines.pivot_table(figure, "way", "quarter", sort=False).reset_index())


if __name__ == "__main__":
    main()
