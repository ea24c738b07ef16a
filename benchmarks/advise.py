"""`xstab.advise` beside treecf and DiCE, and at ten times the rows.

All get the same rows, actions and threshold. Effort is treecf's: each change over its feature's
median absolute deviation. treecf cannot limit the number of changes, so xstab may use every action
too. A time is all of a tool's call, with its reading of the model, and without compiling.
"""

import contextlib
import io
import resource
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from trees import table
from xgboost import XGBClassifier

import xstab
from xstab.seeds import stream

ROWS, EXACT_ROWS, DICE_ROWS = 1000, 20, 20  # declined ones
DECLINED, OVERSHOTS = 0.3, 200
FINE = 1e-7  # a step, since treecf's targets are not rounded
LENDING = {"loan_amnt": -1, "annual_inc": 1, "dti": -1, "revol_util": -1, "revol_bal": -1}
LENDING |= {"inq_last_6mths": -1}
WIDE = {f"x{number}": -1 for number in range(0, 48, 6)}


@dataclass(frozen=True)
class Case:
    name: str
    model: XGBClassifier
    rows: pd.DataFrame  # declined
    threshold: float
    signs: dict[str, int]  # the way that each action goes
    ends: pd.DataFrame  # the least and the greatest value of each feature
    scale: pd.Series

    def risk(self, rows: Any) -> np.ndarray:
        return self.model.predict_proba(rows)[:, 1]

    def effort(self, followed: pd.DataFrame) -> pd.Series:
        return ((followed - self.rows.loc[followed.index]).abs() / self.scale).sum(axis=1)

    def overshot(self, followed: pd.DataFrame) -> float:
        """The share of the plans that lose the approval at one of some points beyond them."""
        far = pd.Series({n: self.ends[n].iloc[int(sign > 0)] for n, sign in self.signs.items()})
        moved = (followed - self.rows.loc[followed.index]).abs() > 0
        room, rng = (far - followed)[followed.columns].where(moved, 0), stream(0, "overshot")
        points = (followed + rng.random(room.shape) ** 3 * room for _ in range(OVERSHOTS))
        return np.any([self.risk(each) >= self.threshold for each in points], axis=0).mean()


def case(name: str, monotone: bool) -> Case:
    if name == "lending":
        from frontiers import loaded

        whole, features = loaded("lending")
        rows, old = whole[features].select_dtypes("number"), whole["issue_d"] < "2011"
        training, recent, signs = (rows[old], whole["_label"][old]), rows[~old], LENDING
        recent, settings = recent.dropna(subset=list(signs)), {"n_estimators": 100, "max_depth": 4}
    else:
        training, recent, signs = table(20_000, 50), table(5000, 50, 1)[0], WIDE
        settings = {"n_estimators": 300, "max_depth": 6}
    if monotone:
        settings |= {"monotone_constraints": {name: -sign for name, sign in signs.items()}}
    model = XGBClassifier(learning_rate=0.1, n_jobs=1, **settings).fit(*training)
    risks = model.predict_proba(recent)[:, 1]
    threshold = round(float(np.quantile(risks, 1 - DECLINED)), 3)
    scale = (recent - recent.median()).abs().median().replace(0, 1)
    title = f"{name}, {settings['n_estimators']} {'monotone ' if monotone else ''}trees"
    declined = recent[risks >= threshold][:ROWS]
    return Case(title, model, declined, threshold, signs, recent.agg(["min", "max"]), scale)


def ours(case: Case, rows: pd.DataFrame) -> pd.DataFrame:
    actions = {
        name: {"direction": "up" if sign > 0 else "down", "per": case.scale[name], "step": FINE}
        | case.ends[name].to_dict()
        for name, sign in case.signs.items()
    }
    asked = {"adverse": 1, "threshold": case.threshold, "threads": 1, "progress": False}
    advice = xstab.advise(case.model, rows, actions=actions, max_changes=len(actions), **asked)
    return advice.followed


def by_treecf(backend: str, case: Case, rows: pd.DataFrame) -> pd.DataFrame:
    import treecf

    rules = [treecf.Freeze(name) for name in rows if name not in case.signs]
    for name, sign in case.signs.items():
        rules.append(treecf.Monotone(name, "increase" if sign > 0 else "decrease"))
        rules.append(treecf.Range(name, *case.ends[name]))
    tool = treecf.Explainer(case.model, normalizers=case.scale.to_dict(), constraints=rules)
    target = treecf.Target.raw(op="<=", value=logit(case.threshold))
    found = (tool.explain(row, target, backend=backend, seed=0) for row in rows.to_numpy())
    plans = {
        i: each.x_cf for i, each in zip(rows.index, found, strict=True) if hasattr(each, "x_cf")
    }
    return pd.DataFrame(plans.values(), list(plans), rows.columns)


def by_dice(case: Case, rows: pd.DataFrame) -> pd.DataFrame:
    """By its default method. It takes no gaps and no threshold, so the model is wrapped."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    class Shifted:
        def predict_proba(self, given: pd.DataFrame) -> np.ndarray:
            risk = case.risk(given.astype(float).replace(gap, np.nan)) + 0.5 - case.threshold
            return np.column_stack([1 - risk, risk])

    gap, plans = -999.0, {}
    known = case.rows.fillna(gap).assign(bad=1)
    data = dice_ml.Data(dataframe=known, continuous_features=list(rows), outcome_name="bad")
    tool = dice_ml.Dice(data, dice_ml.Model(Shifted(), backend="sklearn"))
    for index, row in rows.iterrows():
        ranges = {n: sorted([row[n], case.ends[n].iloc[int(s > 0)]]) for n, s in case.signs.items()}
        allowed = {"features_to_vary": list(ranges), "permitted_range": ranges, "random_seed": 0}
        with contextlib.suppress(UserConfigValidationException):  # it found none
            found = tool.generate_counterfactuals(rows.loc[[index]].fillna(gap), 1, 0, **allowed)
            plans[index] = found.cf_examples_list[0].final_cfs_df_sparse.iloc[0][rows.columns]
    return pd.DataFrame(plans, rows.columns).T.astype(float).replace(gap, np.nan)


def timed(tool: Callable, case: Case, count: int) -> tuple[float, pd.DataFrame]:
    """Seconds for each 1,000 rows, and the changed rows that the model approves."""
    start = time.process_time()
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        with contextlib.redirect_stderr(io.StringIO()):
            followed = tool(case, case.rows[:count])
    seconds = (time.process_time() - start) * 1000 / count
    return seconds, followed[case.risk(followed) < case.threshold]


def beside(case: Case) -> list[dict]:
    ours(case, case.rows[:50])
    seconds, own = timed(ours, case, ROWS)
    peers = {
        "treecf": (partial(by_treecf, "genetic"), ROWS),
        "treecf, exact": (partial(by_treecf, "exact"), EXACT_ROWS),
        "DiCE": (by_dice, DICE_ROWS),
    }
    results = []
    for peer, (tool, count) in peers.items():
        peer_seconds, theirs = timed(tool, case, count)
        same = own[own.index.isin(case.rows.index[:count])]
        efforts = pd.concat([case.effort(same), case.effort(theirs)], axis=1).dropna()
        dearer = (efforts[0] > efforts[1] + 1e-4).sum()
        note = (
            f"of {count:,} rows, {len(same)} plans against {len(theirs)}; effort "
            f"{efforts[0].mean():.3f} against {efforts[1].mean():.3f}, and more for {dearer}; "
            f"{case.overshot(same):.0%} fail if overshot, against {case.overshot(theirs):.0%}"
        )
        work = {"work": f"1,000 plans, {case.name}", "seconds": seconds, "note": note}
        results.append(work | {"peer": peer, "peer_seconds": peer_seconds})
    return results


def cost(count: int) -> tuple[float, float]:
    """Seconds for so many declined rows of 25 features, and the process's peak memory in GB."""
    model = XGBClassifier(n_estimators=100, max_depth=4, n_jobs=1).fit(*table(10_000, 25))
    rows = table(4 * count, 25, 1)[0]
    rows = rows[model.predict(rows) == 1][:count]
    assert len(rows) == count
    actions = {f"x{number}": {"direction": "down"} for number in range(0, 24, 4)}
    asked = {"actions": actions, "adverse": 1, "reference": table(5000, 25, 2)[0], "threads": 1}
    xstab.advise(model, rows[:50], **asked, progress=False)
    start = time.process_time()
    xstab.advise(model, rows, **asked, progress=False)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def growth() -> dict:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        (base, _), (seconds, memory) = pool.map(cost, (10_000, 100_000))
    peer = {"peer": "Ten times 10,000 rows", "peer_seconds": 10 * base}
    return {"work": "100,000 plans", "seconds": seconds, "note": f"{memory:.2f} GB"} | peer


def measure() -> list[dict]:
    grown = growth()  # first, because a child's peak memory starts at its parent's
    cases = (
        case(name, monotone) for name in ("lending", "50 features") for monotone in (True, False)
    )
    return [*(line for each in cases for line in beside(each)), grown]
