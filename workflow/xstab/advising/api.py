"""`xstab.advise`: what must a declined row change, and will that still work?"""

import datetime
import hashlib
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cloudpickle
import pandas as pd

import xstab
from xstab.advice import words
from xstab.advice.lasting import CURVE, HALVINGS, LADDER, Lasting, lasting, some_declined
from xstab.advice.plans import Planner
from xstab.advice.result import Advice
from xstab.advice.ways import ways_of
from xstab.advising import findings, tables
from xstab.advising.models import Bound, bound, refitted
from xstab.audit.api import from_registry, settled, with_origins
from xstab.audit.evidence import identify
from xstab.audit.gathering.explaining import progress_bar
from xstab.config.actions import Asked, read_actions
from xstab.config.audit import AuditOptions
from xstab.config.kinds import validate
from xstab.data.rows import Rows, as_table, named
from xstab.errors import XstabError, counted
from xstab.metrics.intervals import FEW_ROWS

# The keywords that mean what they do in `compare`, whose checks they share.
SHARED = "adverse threshold id group twins train refits label bad_label task page_rows seed"
SHARED += " weight exposure offset ignore_offset base_margin"


def advise(
    model: Any,
    rows: Rows,
    *,
    actions: Any,
    adverse: Any = None,
    threshold: float | None = None,
    id: Hashable | None = None,
    group: Hashable | Iterable[Hashable] = (),
    max_changes: int = 3,
    plans: int = 1,
    margin: float | None = None,
    holds: float | None = None,
    earlier: Any = None,
    earlier_threshold: float | None = None,
    twins: Iterable[Any] | None = None,
    train: Rows | None = None,
    refits: int = 5,
    label: Hashable | None = None,
    bad_label: Any = None,
    reference: Rows | None = None,
    columns: Iterable[Hashable] | None = None,
    missing: float | None = None,
    task: str | None = None,
    patience: float = 1.0,
    threads: int | None = None,
    page_rows: bool = True,
    seed: int = 0,
    progress: bool = True,
    weight: Hashable | None = None,
    exposure: Hashable | None = None,
    offset: Hashable | None = None,
    ignore_offset: bool = False,
    base_margin: bool | str | None = None,
) -> Advice:
    """For each declined row, the plan of least effort that wins the model's approval.

    A plan means "this or better": it holds from its targets to the actions' limits. It changes the
    model's answer, and need not change the real risk.

    Args:
        model: Any that `xstab.compare` takes.
        rows: A pandas, polars or Arrow table, an array, or a sparse matrix.
        actions: How features can change, as in {"debt": {"direction": "down", "min": 0}}, or a
            YAML file of that. Any other feature is frozen.
        adverse, threshold: Who is declined, as in `xstab.compare`. A regressor needs a threshold.
        id: The column that names a row. By default, the index.
        group: Columns to break the results down by.
        max_changes: The most features that one plan changes.
        plans: How many plans a row gets. None changes all the features of a cheaper one.
        margin: The room to spare: in log-odds, or in the units of a regressor or another score.
        holds: Or the share of the plans that should survive a retraining, such as 0.9. The margin
            is then found from `earlier`, `twins` or `train`.
        earlier, earlier_threshold: The model that this one replaced, and its threshold if that
            was another.
        twins, train, refits, label, bad_label: Retrainings that differ only by chance, or the
            training rows to make them from, as in `xstab.compare`.
        reference: The rows whose percentiles measure effort, and whose range is the limit where an
            action states none. By default, `rows`.
        columns: The model's columns in order, if it does not record their names.
        missing: The code for a gap that an XGBoost Booster was trained with.
        task: "regression" says that a torch module or a function predicts a number.
        patience: Multiplies the work after which the exact search gives a row up.
        threads: For the exact search. By default, one for each core.
        page_rows: False leaves every row and id out of the page.
        seed: For the twins, and for the sample of rows on which a margin is found.
        progress: Show a bar on standard error once a run has taken a few seconds.
        weight, exposure, offset, ignore_offset, base_margin: As in `xstab.compare`. Plans are for
            one unit of exposure, and twins are fitted with these columns of `train`.

    Example:
        advice = xstab.advise(model, applicants, actions="actions.yaml", adverse="default")
        print(advice.letter(17))
    """
    given = locals()
    asked = validate(Asked, {name: given[name] for name in Asked.model_fields})
    renamed = {"old_columns": columns, "old_missing": missing, "new_threshold": earlier_threshold}
    renamed |= {"reference": "all", "progress": progress}
    options, _ = settled({name: given[name] for name in SHARED.split()} | renamed)
    actions = read_actions(actions)
    (model, earlier), options, registered = from_registry(model, earlier, options)
    _check_evidence(asked, options, earlier)
    table = named(rows := as_table(rows))
    ids, groups = identify(table, options)
    _check_ids(ids)

    models = {"model": model} | ({} if earlier is None else {"earlier model": earlier})
    found = bound(models | _numbered(options.twins), rows, reference, actions, options)
    twins = options.twins
    if options.train is not None:  # last, since a mistake in the actions should not wait for it
        ways_of(actions, found.codec, found.rows, found.population)
        fitted = refitted(model, rows, options)
        twins = fitted.models
        found = bound(models | _numbered(twins), rows, reference, actions, options)
        found.warnings.extend(fitted.warnings)
    planner = Planner(found.own, found.codec, actions, found.rows, found.population, asked)
    single = planner  # a margin is judged by the first plans alone
    if asked.plans > 1:
        single = replace(planner, asked=asked.model_copy(update={"plans": 1}))
    lasts = _lasting(single, found, options, by_twins=earlier is None)
    room = lasts.margin if lasts else asked.margin or 0.0
    declined = int((~found.own.approves(found.rows)).sum())
    with progress_bar("plans", declined, options.progress) as bar:
        made = planner.plans(found.rows, room, bar.update)

    lines = tables.row_table(made, found.own, ids)
    in_words = f"{room:g} in log-odds" if found.own.policy.probability else f"{room:g}"
    said = [findings.about_plans(lines, len(table), room)]
    said += [findings.about_survival(lasts, in_words, asked.holds, len(twins))]
    if room:
        some = some_declined(found.own, found.rows, options.seed)
        said += [findings.about_margin(in_words, single.plans(some, 0.0), single.plans(some, room))]
    population = len(found.population)
    advice = Advice(
        rows=lines,
        plans=tables.plan_table(made, found.codec, ids),
        followed=tables.followed_table(made, found.codec, table, ids, options.id),
        groups=tables.group_table(made, groups),
        survival=lasts.curve if lasts else pd.DataFrame(columns=CURVE),
        policy=found.own.policy,
        passed=lasts is None or lasts.enough,
        settings=asked.model_dump(exclude={"threads"})
        | options.model_dump(include={"id", "page_rows", "seed"})
        | {"margin": room, "method": planner.method, "rows": len(table)}
        | {"evidence": lasts and ("earlier" if earlier is not None else "twins")}
        | {"model": found.own.model.title, "columns": found.own.model.columns.names}
        | {"actions": {n: each.model_dump(exclude_defaults=True) for n, each in actions.items()}},
        findings=[paragraph for each in said if (paragraph := " ".join(each))],
        statements={
            "Model": f"{found.own.model.title}.",
            "Decision": f"A row is declined when {found.own.policy}.",
            "Actions": findings.about_actions(actions, planner.steps),
            "Effort": f"The sum of a plan's shifts in percentiles among {population:,} rows, "
            "where 1 is the whole way, unless an action sets its own cost.",
            "Search": words.METHODS[planner.method],
        },
        provenance=_provenance(model),
        warnings=[*found.warnings, *_doubts(planner, lines, lasts, population)],
        notes=found.notes,
    )
    names = {"old": "model", "new": "earlier model"}
    return with_origins(advice, {names.get(name, name): own for name, own in registered.items()})


def _numbered(twins: list[Any]) -> dict[str, Any]:
    return {f"twin {number}": each for number, each in enumerate(twins, start=1)}


def _check_evidence(asked: Asked, options: AuditOptions, earlier: Any) -> None:
    has_twins = bool(options.twins) or options.train is not None
    if earlier is not None and has_twins:
        raise XstabError("Give the `earlier` model or twins, but not both. The first is better.")
    if asked.holds and earlier is None and not has_twins:
        raise XstabError(
            "`holds` needs a retraining to learn from. Give the model that this one replaced as "
            "`earlier`, or else `twins`, or `train` to make them from."
        )
    if earlier is None and options.new_threshold is not None:
        raise XstabError("`earlier_threshold` needs the `earlier` model.")


def _check_ids(ids: pd.Series) -> None:
    if ids.isna().any():
        raise XstabError(f"Row {ids.isna().argmax() + 1} has no id, and a plan is kept by its id.")
    if len(repeated := ids[ids.duplicated()]):
        raise XstabError(
            f"Several rows have the id '{repeated.iloc[0]}', and a plan is kept by its id. "
            "Name a column without repeats as `id`."
        )


def _lasting(
    planner: Planner, found: Bound, options: AuditOptions, *, by_twins: bool
) -> Lasting | None:
    """Twins judge the model's own plans. Otherwise the model judges the earlier one's."""
    if not found.others:
        return None
    judges = found.others if by_twins else [found.own]
    if not by_twins:
        planner = replace(planner, decider=found.others[0])
    rows, asked = some_declined(planner.decider, found.rows, options.seed), planner.asked
    with progress_bar("margin", len(LADDER) + HALVINGS, options.progress) as bar:
        margin = asked.margin or 0.0
        lasts = lasting(planner, judges, rows, holds=asked.holds, margin=margin, tried=bar.update)
        bar.update(bar.total - bar.n)
    return lasts


def _doubts(
    planner: Planner, rows: pd.DataFrame, lasts: Lasting | None, population: int
) -> Iterator[str]:
    if planner.method in ("trees", "additive") and (open_ := (~rows["exact"]).sum()):
        yield (
            f"For {counted(open_, 'row')} the search was not exact, so a cheaper plan may exist. "
            "Raise `patience`, or allow fewer changes or coarser steps."
        )
    if population < FEW_ROWS:
        yield (
            f"The percentiles and any unstated limits come from only {counted(population, 'row')}. "
            "Give more as `reference`."
        )
    if lasts and (judged := lasts.curve.set_index("margin")["plans"][lasts.margin]) < FEW_ROWS:
        yield f"Survival was judged on only {counted(judged, 'plan')}."


def _provenance(model: Any) -> dict[str, Any]:
    """The checksum is of the model's pickle. The command replaces it by those of its files."""
    checksums = {}
    with suppress(Exception):  # as for a function that holds a connection
        checksums["model"] = hashlib.sha256(cloudpickle.dumps(model)).hexdigest()
    date = datetime.date.today().isoformat()
    return {"date": date, "versions": {"xstab": xstab.__version__}, "checksums": checksums}
