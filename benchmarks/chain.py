"""Eight quarterly updates of a LightGBM Pipeline on Lending Club, with a budget and without."""

import argparse
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
from frontiers import DECLINED, HELD_OUT, REFERENCE, loaded, show
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import xstab
from xstab.data.dataset import LABEL
from xstab.data.lending import CATEGORIES
from xstab.seeds import stream

QUARTERS = pd.period_range("2009Q4", "2011Q4", freq="Q")  # the first model's, and eight more
TREES = {"n_estimators": 150, "num_leaves": 15, "learning_rate": 0.05, "min_child_samples": 50}
CHAINS = {
    "retraining": None,
    "the default budget": {},
    "no budget": {"max_trees": 10**6},
    "against the first": {},
}


def trained(rows: pd.DataFrame, seed: int) -> Any:
    encoder = make_column_transformer(
        (TargetEncoder(cv=KFold(5, shuffle=True, random_state=seed)), CATEGORIES),
        remainder="passthrough",
    )
    booster = LGBMClassifier(**TREES, colsample_bytree=0.8, random_state=seed, n_jobs=1, verbose=-1)
    pipeline = make_pipeline(encoder.set_output(transform="pandas"), booster)
    return pipeline.fit(rows.drop(columns=LABEL), rows[LABEL])


def against(old: Any, new: Any, rows: pd.DataFrame) -> dict[str, Any]:
    """The arguments of an audit in which each model declines the same share of these rows."""
    rows = rows.drop(columns=LABEL)
    risks = [model.predict_proba(rows)[:, 1] for model in (old, new)]
    first, second = (float(np.quantile(each, 1 - DECLINED)) for each in risks)
    reference = rows[risks[0] < first][-REFERENCE:]
    decisions = {"adverse": 1, "threshold": first, "new_threshold": second}
    return {"old": old, "new": new, "reference": reference, "progress": False} | decisions


def kept(old: Any, new: Any, rows: pd.DataFrame) -> float:
    audit = xstab.compare(rows=rows, label=LABEL, **against(old, new, rows))
    return 1 - audit.summary["reasons_changed"].value


def seconds(model: Any, rows: pd.DataFrame) -> float:
    return min(repeat(lambda: model.predict_proba(rows), number=1, repeat=15))


def chain(name: str, seed: int, strength: float) -> pd.DataFrame:
    """A line for each quarter. Every figure is on held-out loans of 2010 and 2011."""
    whole, features = loaded("lending")
    table, quarter = whole[features].assign(**{LABEL: whole[LABEL].astype(int)}), whole["issue_d"]
    quarter, held = quarter.dt.to_period("Q"), stream(seed, "chain").random(len(table)) < HELD_OUT
    judged = table[held & (quarter > QUARTERS[0])]
    rows, lines = judged[features], []
    first = before = trained(table[~held & (quarter <= QUARTERS[0])], 9 * seed)
    for number, now in enumerate(QUARTERS[1:], start=1):
        training, recent = (table[part & (quarter <= now)] for part in (~held, held))
        model = challenger = trained(training, 9 * seed + number)
        if (options := CHAINS[name]) is not None:
            asked = against(first if name == "against the first" else before, challenger, recent)
            asked |= {"rows": recent, "fit_on": training, "label": LABEL, "strength": strength}
            model = xstab.stabilise(**asked, **options).model
        line = {"chain": name, "quarter": str(now), "trees": model[-1].booster_.num_trees()}
        line["time a row"] = seconds(model, rows) / seconds(challenger, rows)
        line["time of one row"] = seconds(model, rows[:1]) / seconds(challenger, rows[:1])
        line["auc"] = roc_auc_score(judged[LABEL], model.predict_proba(rows)[:, 1])
        line["kept"], line["kept of the first"] = (kept(m, model, judged) for m in (before, first))
        lines.append(line)
        before = model
    return pd.DataFrame(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", nargs="*", default=CHAINS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--strength", type=float, default=1.0)
    args = parser.parse_args()
    for name in args.chains:
        lines = pd.concat(chain(name, seed, args.strength) for seed in args.seeds)
        lines = lines.groupby(["chain", "quarter"], as_index=False).mean()
        means = lines.mean(numeric_only=True).to_frame().T.assign(chain=name, quarter="mean")
        show(pd.concat([lines, means]))


if __name__ == "__main__":
    main()
