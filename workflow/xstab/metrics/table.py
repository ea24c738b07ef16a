"""All that is known about each metric: its name in words, its range, and how it is computed."""

import math
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from xstab.metrics import agreement
from xstab.metrics.agreement import TopK, ranks, undefined


@dataclass(frozen=True)
class Metric:
    title: str
    of_top_k: Callable[[TopK], np.ndarray] | None = None
    of_vectors: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    low: float = 0
    high: float = 1
    yes_or_no: bool = False  # a row scores 0 or 1, so a mean over rows is a share

    @property
    def is_distance(self) -> bool:
        return (self.low, self.high) == (0, math.inf)


def _distance(title: str, **how: Any) -> Metric:
    return Metric(title, high=math.inf, **how)


METRICS = {
    "sa": Metric("sign agreement", agreement.sign_agreement),
    "cdc": Metric("consistent direction", agreement.consistent_direction, yes_or_no=True),
    "ssa": Metric("signed-set agreement", agreement.signed_set_agreement, yes_or_no=True),
    "fa": Metric("feature agreement", agreement.feature_agreement),
    "ra": Metric("rank agreement", agreement.rank_agreement),
    "sra": Metric("signed rank agreement", agreement.signed_rank_agreement),
    "rank_correlation": Metric("rank correlation", of_vectors=agreement.rank_correlation, low=-1),
    "pra": Metric("pairwise rank agreement", of_vectors=agreement.pairwise_rank_agreement),
    "l2": _distance("attribution distance", of_vectors=agreement.l2_distance),
    "cosine": Metric("cosine similarity", of_vectors=agreement.cosine_similarity, low=-1),
    "undefined": Metric("share of rows without agreement", yes_or_no=True),
    "share": Metric("feature's share of the attribution"),
    "share_change": Metric("change in a feature's share", low=-1),
    # Of an audit's rows.
    "main_reason_changed": Metric("main reason changed", yes_or_no=True),
    "reasons_changed": Metric("set changed", yes_or_no=True),
    "decision_changed": Metric("decision changed", yes_or_no=True),
    "newly_declined": Metric("share newly declined", yes_or_no=True),
    "negative_flip_rate": Metric("negative flip rate", yes_or_no=True),
    "advice_holds": Metric("advice holds", yes_or_no=True),
    "plans_honoured": Metric("share of plans honoured", yes_or_no=True),
    "same_main_reason": Metric("share with the same main reason", yes_or_no=True),
    "same_reasons": Metric("share with the same reasons", yes_or_no=True),
    "same_decision": Metric("share with the same decision", yes_or_no=True),
    "declined": Metric("share declined", yes_or_no=True),
    "declined_by_both": Metric("share declined by both models", yes_or_no=True),
    "psi": _distance("population stability index"),
    # Of a pair of models. With `base_` in front, a name is of the base model.
    "accuracy": Metric("held-out accuracy"),
    "train_accuracy": Metric("training accuracy"),
    "train_r2": Metric("training R²", low=-math.inf),
    "auc": Metric("AUC"),
    "macro_auc": Metric("macro AUC"),
    "r2": Metric("R²", low=-math.inf),
    "deviance": _distance("mean deviance"),
    "d2": Metric("D²", low=-math.inf),
    "rmse": _distance("RMSE"),
    "mae": _distance("MAE"),
    "multiclass_log_loss": _distance("log loss over all classes"),
    "ks": Metric("KS"),
    "calibration_error": Metric("calibration error"),
    "log_loss": _distance("log loss"),
    "predicted_positive": Metric("share predicted positive"),
    "prediction_flips": Metric("share of flipped predictions"),
    "auc_gain": Metric("AUC gain", low=-1),
    "r2_gain": Metric("R² gain", low=-math.inf, high=math.inf),
    "score_change": _distance("change of the scores"),
    "one_class": Metric("share of models that predict one class"),
    "diverged": Metric("share of pairs that diverged"),
    "parameter_distance": _distance("parameter distance"),
}
TOP_K = tuple(name for name, each in METRICS.items() if each.of_top_k)
AGREEMENT = tuple(name for name, each in METRICS.items() if each.of_top_k or each.of_vectors)


def metric(name: str) -> Metric:
    """The table's entry. Any other quantity, such as a bound of the theory, is a size."""
    return METRICS.get(name.removeprefix("base_")) or _distance(name)


def row_scores(
    old: np.ndarray, new: np.ndarray, top_k: Iterable[int], *, only: Container[str] = AGREEMENT
) -> dict[tuple[str, int | None], np.ndarray]:
    """Every agreement for every row, by (metric, k). An undefined row is NaN, never 1."""
    wanted = {name: each for name, each in METRICS.items() if name in only}
    old_rank, new_rank = ranks(old), ranks(new)
    same_sign, same_rank = np.sign(old) == np.sign(new), old_rank == new_rank
    scores: dict[tuple[str, int | None], np.ndarray] = {}
    with np.errstate(all="ignore"):
        for k in top_k:
            top = TopK(
                (old_rank < k) & (old != 0), (new_rank < k) & (new != 0), same_sign, same_rank
            )
            scores |= {(name, k): m.of_top_k(top) for name, m in wanted.items() if m.of_top_k}
        scores |= {(n, None): m.of_vectors(old, new) for n, m in wanted.items() if m.of_vectors}
    skip = undefined(old, new)
    return {key: np.where(skip, np.nan, values) for key, values in scores.items()}
