"""`xstab.compare`: whose reasons change between two models?"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from xstab.audit.conclusions import conclude
from xstab.audit.gate import check_measurable, checked_limits
from xstab.audit.gathering.models import from_models
from xstab.audit.gathering.tables import from_tables
from xstab.audit.result import Comparison
from xstab.audit.tracking import check_tracking, log_run
from xstab.config.audit import AuditOptions
from xstab.data.rows import Rows, form_of
from xstab.errors import XstabError
from xstab.libraries.registry import Registered, recorded, resolved

Result = TypeVar("Result")


def compare(
    old: Any,
    new: Any,
    rows: Rows | None = None,
    *,
    adverse: Any = None,
    threshold: float | None = None,
    reference: str | Rows = "approved",
    id: Hashable | None = None,
    group: Hashable | Iterable[Hashable] = (),
    reasons: Any = None,
    label: Hashable | None = None,
    bad_label: Any = None,
    twins: Iterable[Any] | None = None,
    train: Rows | None = None,
    refits: int = 5,
    fail_under: Mapping[str, float] | None = None,
    fail_over: Mapping[str, float] | None = None,
    gate_on: str = "value",
    page_rows: bool = True,
    new_adverse: Any = None,
    new_threshold: float | None = None,
    old_columns: Iterable[Hashable] | None = None,
    new_columns: Iterable[Hashable] | None = None,
    old_missing: float | None = None,
    new_missing: float | None = None,
    scores: Iterable[Hashable] | None = None,
    max_reasons: int = 4,
    k: int = 4,
    explainer: str | Callable[..., Any] = "auto",
    target: str = "auto",
    samples: int | None = None,
    background: int | None = None,
    seed: int = 0,
    progress: bool = True,
    task: str | None = None,
    advice: Any = None,
    actions: Any = None,
    max_changes: int | None = None,
    margin: float | None = None,
    weight: Hashable | None = None,
    exposure: Hashable | None = None,
    offset: Hashable | None = None,
    ignore_offset: bool = False,
    base_margin: bool | str | None = None,
    about: Any = None,
    mlflow: bool = False,
) -> Comparison:
    """Find the rows that a model update would give different reasons for a decline.

    Args:
        old, new: Classifiers, regressors, Pipelines, Boosters, statsmodels' results, torch
            modules, or functions from rows to scores. Or scorecards, EBMs, glum's models, ONNX
            graphs, or MLflow's folders or URIs. Or two tables of attributions, and then `rows` is
            optional.
        rows: A pandas, polars or Arrow table, an array, or a sparse matrix.
        adverse: Required. The class that leads to a decline, or a list of them; its position for a
            model without labels; "high" or "low" for a regressor or any other score.
        threshold: A row is declined from this probability of the adverse class, 0.5 by default.
            A regressor's is in its target's units, and without one every row has reasons.
        reference: Whom a row is compared with: those "approved" by both models, those that the
            "old" one approves, those at its "cutoff", "all", or a table.
        id: The column that names a row. By default, the index.
        group: Columns to break the results down by.
        reasons: Reason codes, as in {"Debt": ["debt", "card_use"]}, or a table or file of them.
        label: The column of outcomes, in `rows` and in `train`.
        bad_label: Its adverse value, if the label does not hold the models' classes.
        twins: Retrainings of the old model's recipe that differ from it only by chance.
        train, refits: The old model's training rows, to make `refits` such twins from.
        fail_under, fail_over: Limits such as {"sa": 0.8}, which decide `Comparison.passed`.
        gate_on: Whether a figure's "value" must keep its limit, or its whole 95% "interval".
        page_rows: False leaves every row and id out of the page.
        new_adverse, new_threshold: For the new model, if they differ from the old one's.
        old_columns, new_columns: A model's columns in order, if it does not record their names.
        old_missing, new_missing: The code for a gap that an XGBoost Booster was trained with.
        scores: With attribution tables, the two columns of `rows` that hold the models' scores.
        max_reasons: The most reasons that a row is given.
        k: The number of largest attributions that the top-k metrics compare.
        explainer: By default `tree_shap` where it passes its checks, and else `kernel_shap`.
            `native` is the library's own contributions, and `points_below_max` a scorecard's rule.
            Or a function of `(model, rows)` or `(score, rows, background)`, or its "FILE.py:NAME".
        target: "log_odds", "probability" or "margin". By default, the log-odds if both have them.
        samples, background: The explainer's samples, and the reference rows that it uses. Where
            "auto" must sample, their product is its budget of scores for a row.
        progress: Show a bar on standard error once a run has taken a few seconds.
        task: "regression" says that a torch module or a function predicts a number.
        advice: Plans that were issued, for `plans_honoured`: what `advise` returned or saved, a
            table of the changed rows, or a list of those.
        actions, max_changes, margin: Or else the old model's plans are made from these, as by
            `advise`. By default they have up to 3 changes and no margin.
        weight: The column that weighs each row's outcome, in every measure of quality and fit.
        exposure, offset: The column that a prediction is multiplied by, or that is added to its
            margin. Scores and reasons are for one unit, and quality is that of the expected count.
        ignore_offset: Judge a model that records an offset as if that were 0.
        base_margin: Whether XGBoost models were fitted with one: "yes", "no", or only the "old" or
            the "new". By default the outcomes show it.
        about: A mapping, or its YAML file, with what the page says of the audit, such as `old`,
            `new`, `period` and `owner`. The page then has a place to sign for each of `sign`.
        mlflow: Log the figures, the gates and the page to MLflow's active run, or to a new one.

    Example:
        result = xstab.compare(old, new, applicants, adverse="default", threshold=0.3)
        result.save("audit")
    """
    options, limits = settled(
        {k: v for k, v in locals().items() if k not in ("old", "new", "rows", "mlflow")}
    )
    if mlflow:
        check_tracking()
    (old, new), options, registered = from_registry(old, new, options)
    is_table = [form_of(given) is not None for given in (old, new)]
    if is_table[0] != is_table[1]:
        table, model = ("old", "new") if is_table[0] else ("new", "old")
        raise XstabError(
            f"The {table} one is a table and the {model} one is not. "
            "Give two models, or two tables of attributions."
        )
    gather = from_tables if is_table[0] else from_models
    result = with_origins(conclude(gather(old, new, rows, options), options, limits), registered)
    if mlflow:
        log_run(result, result)
    return result


def from_registry(
    old: Any, new: Any, options: AuditOptions
) -> tuple[list[Any], AuditOptions, dict[str, Registered]]:
    """The two models and the options' twins, loaded wherever MLflow keeps them."""
    twins = {f"twin {number}": each for number, each in enumerate(options.twins, start=1)}
    models, registered = resolved({"old": old, "new": new} | twins)
    return models[:2], options.model_copy(update={"twins": models[2:]}), registered


def with_origins(result: Result, registered: Mapping[str, Registered]) -> Result:
    """An audit or advice that records the names and versions of those models."""
    settings, statements = recorded(registered)
    own: Any = result
    return replace(own, settings=own.settings | settings, statements=statements | own.statements)


def settled(
    keywords: Mapping[str, Any], *, measurable: bool = True
) -> tuple[AuditOptions, dict[str, float]]:
    """The checked options and the gates' limits, from some of the keywords of `compare`."""
    given: dict[str, Any] = dict(keywords, twins=_as_models(keywords.get("twins")))
    under, over = given.pop("fail_under", None), given.pop("fail_over", None)
    options, limits = AuditOptions.of(given), checked_limits(under, over)
    if measurable:
        check_measurable(limits, options)
    return options, limits


def _as_models(given: Any) -> list[Any]:
    """One model or several. A forest or a Pipeline can be iterated over, but is one."""
    if given is None:
        return []
    several = isinstance(given, Iterable) and not (hasattr(given, "predict") or callable(given))
    several = several and not isinstance(given, str)
    return list(given) if several and form_of(given) is None else [given]
