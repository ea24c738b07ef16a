"""Names and numbers as a sentence gives them."""

import math

from xstab.metrics.intervals import Estimate

METRICS = {
    "sa": "sign agreement",
    "cdc": "consistent direction",
    "ssa": "signed-set agreement",
    "fa": "feature agreement",
    "ra": "rank agreement",
    "sra": "signed rank agreement",
    "l2": "attribution distance",
    "parameter_distance": "parameter distance",
    "accuracy": "held-out accuracy",
    "train_accuracy": "training accuracy",
    "auc": "AUC",
    "prediction_flips": "share of flipped predictions",
}


def metric_name(metric: str, k: int | None = None) -> str:
    name = METRICS.get(metric, metric)
    return f"top-{k} {name}" if k else name


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_interval(result: Estimate, *, digits: int = 2, sign: str = "") -> str:
    """`0.87 (95% interval 0.85 to 0.89)`."""
    mean, low, high = (
        f"{v:{sign}.{digits}f}" for v in (result.mean, result.ci_low, result.ci_high)
    )
    return mean if math.isnan(result.ci_low) else f"{mean} (95% interval {low} to {high})"
