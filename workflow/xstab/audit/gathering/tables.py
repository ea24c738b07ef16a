"""Evidence from two ready-made tables of attributions."""

import numpy as np
import pandas as pd

from xstab.audit.codes import reason_codes_for
from xstab.audit.counting import Counting
from xstab.audit.evidence import Evidence, Explained, column_of, decision_rule, identify
from xstab.audit.gathering.labels import adverse_outcomes
from xstab.config.audit import SIDES, AuditOptions
from xstab.data.rows import Rows, in_order_of, named
from xstab.errors import XstabError, about, listing, suggest
from xstab.metrics.frames import as_numbers, check_columns
from xstab.model.decisions import direction, policy_for
from xstab.store.attributions import KEYS

FOR_MODELS = (
    *("explainer", "target", "reference", "samples", "background", "task"),
    *("old_columns", "old_missing", "new_missing", "new_columns"),
    *("exposure", "offset", "ignore_offset", "base_margin"),
)


def from_tables(old: Rows, new: Rows, rows: Rows | None, options: AuditOptions) -> Evidence:
    """`rows`, if given, holds the groups and the scores. Without scores, all rows get reasons."""
    _refuse_model_options(options)
    first, second = _one_model(named(old), "Old table"), _one_model(named(new), "New table")
    # Only pandas labels its rows. An array's positions must not be taken for labels.
    labelled = [isinstance(each, pd.DataFrame) for each in (old, new, rows)]
    tables = [first, _aligned(second, first, options.id, "New table", labelled[0] and labelled[1])]
    data = first
    if rows is not None:
        data = _aligned(named(rows), first, options.id, "Rows", labelled[0] and labelled[2], True)
    if options.id in first.columns:
        data = data.assign(**{str(options.id): first[options.id].array})
    ids, groups = identify(data.set_axis(first.index), options)

    others = [options.id, options.label, options.weight, *(options.scores or ())]
    if rows is None:
        others += options.group
    tables = [table.drop(columns=others, errors="ignore") for table in tables]
    features = sorted({*tables[0].columns, *tables[1].columns})
    warnings = check_columns(*tables)
    notes = [
        f"Only the {side} table has {listing(only, most=20)}. The other counts as zero there."
        for side, table, other in zip(SIDES, tables, tables[::-1], strict=True)
        if (only := sorted(table.columns.difference(other.columns)))
    ]
    shared = first.index.isin(data.index) if labelled[0] and labelled[2] else np.ones(1, bool)
    if options.id is None and shared.any() and not shared.all():
        warnings.append(
            "The rows share only some index labels with the attributions, and were matched by "
            "position. If that is wrong, give all the tables the same index, or an id column."
        )
    codes = reason_codes_for(options.reasons, features)
    models, settings = [], {}
    for position, (side, table) in enumerate(zip(SIDES, tables, strict=True)):
        adverse, threshold = options.side(position)[:2]
        with about(f"{side.capitalize()} table"):
            sign = direction(adverse)
            matrix = as_numbers(table.reindex(columns=features, fill_value=0.0))
        policy, scores, declined = None, np.full(len(ids), np.nan), np.ones(len(ids), dtype=bool)
        if options.scores is not None:
            policy = policy_for((0, 1), adverse, threshold)
            scores = policy.shown(_scores(data, options.scores[position]))
            declined = policy.declines(scores)
        models.append(
            Explained(
                ids=ids,
                reasons=codes.names,
                values=codes.totals(sign * matrix) + 0.0,
                scores=scores,
                declined=declined,
                policy=policy,
            )
        )
        settings[side] = {
            "model": "attribution table",
            "columns": sorted(table.columns),
            "adverse": str(adverse),
            "threshold": models[-1].threshold,
        }
    policies = [model.policy for model in models if model.policy]
    ways = ["positive" if direction(options.side(at).adverse) > 0 else "negative" for at in (0, 1)]
    way = ways[0] if ways[0] == ways[1] else f"{ways[0]} (old) or {ways[1]} (new)"
    unscored = "No scores were given, so no threshold applies and every row has reasons."
    statements = {
        "Models": f"Two tables of attributions, in which a {way} value is adverse.",
        "Decision": decision_rule(policies) if policies else unscored,
        "Reference group": "Whichever the tables were made with. It must be the same for both.",
        "Explainer": "Whichever the tables were made with.",
    }
    outcomes = None
    if options.label is not None:
        classes = (0, 1) if policies[0].probability else None
        outcomes, statements["Outcomes"] = adverse_outcomes(data, options, policies[0], classes)
    counting = Counting.of(data, options)
    if words := counting.in_words(options):
        statements["Outcomes"] += f" {words}"
    own = [] if rows is None else [name for name in features if name in data.columns]
    return Evidence(
        ids=ids,
        groups=groups,
        table=data[own].reset_index(drop=True),
        old=models[0],
        new=models[1],
        outcomes=outcomes,
        weights=counting.weights,
        settings=settings | {"reasons": codes.mapping},
        statements=statements,
        warnings=warnings,
        notes=notes + codes.notes,
    )


def _refuse_model_options(options: AuditOptions) -> None:
    usual = AuditOptions.model_fields
    given = {name: getattr(options, name) for name in FOR_MODELS}
    if not isinstance(options.reference, str):
        given["reference"] = "a table"  # which itself cannot be compared with the default
    if idle := [name for name, value in given.items() if value != usual[name].default]:
        raise XstabError(f"Attribution tables are explained already. Leave out {listing(idle)}.")
    if options.advice is not None or options.actions is not None:
        raise XstabError("Only models can judge plans. Leave out `advice` and `actions`.")
    if options.twins or options.train is not None:
        raise XstabError(
            "Twins need models. With tables, compare the old one with a twin's, in another audit."
        )
    if options.scores is None and options.label is not None:
        raise XstabError("Outcomes need scores. Name the two columns of them in `scores`.")
    if options.scores is None and options.side(1).threshold is not None:
        raise XstabError("A threshold needs scores. Name the two columns of them in `scores`.")
    if options.scores is not None and len(options.scores) != 2:
        raise XstabError("`scores` must name two columns: the old model's and the new model's.")


def _one_model(table: pd.DataFrame, subject: str) -> pd.DataFrame:
    """A table from the pipeline has keys, which are no features. `_row` becomes its index."""
    if not set(KEYS) <= set(table.columns):
        return table
    if table["_row"].duplicated().any():
        raise XstabError(
            f"{subject}: It holds the attributions of several models. Keep one _trial and _draw."
        )
    return table.set_index("_row").drop(columns=["_trial", "_draw"])


def _aligned(
    table: pd.DataFrame,
    first: pd.DataFrame,
    id: str | None,
    subject: str,
    labelled: bool,
    spare: bool = False,
) -> pd.DataFrame:
    """`table` in the order of `first`: by id, or else by index, or else by position.

    With `spare` it is the table of scores and groups, which may hold more ids.
    """
    if id in table.columns and id in first.columns:
        have, wanted = (pd.Index(part[id].astype("str")) for part in (table, first))
        for name, keys in (("Old table", wanted), (subject, have)):
            if keys.has_duplicates:
                twice = listing(keys[keys.duplicated()].unique())
                raise XstabError(f"{name}: Rows are matched by '{id}', but these repeat: {twice}.")
        if len(lacking := wanted.difference(have)):
            raise XstabError(
                f"{subject}: These ids of the old table are missing: {listing(lacking)}."
            )
        if len(extra := have.difference(wanted)) and not spare:
            raise XstabError(f"{subject}: These ids are not in the old table: {listing(extra)}.")
        return table.iloc[have.get_indexer(wanted)]
    if not spare and (id in table.columns or id in first.columns):
        name, lacking_id = ("Old table", first) if id in table.columns else (subject, table)
        raise XstabError(f"{name}: It has no id column '{id}'. {suggest(id, lacking_id.columns)}")
    if len(table) != len(first):
        raise XstabError(
            f"{subject}: It has {len(table):,} rows, and the old table {len(first):,}. "
            "Give all the tables the same rows, or an id column."
        )
    # Either the attributions or the rows that they were made from may have lost their index.
    unlabelled = any(part.index.equals(pd.RangeIndex(len(part))) for part in (first, table))
    if not labelled or (spare and unlabelled and not first.index.isin(table.index).all()):
        return table
    with about(subject):
        return in_order_of(first, table)


def _scores(data: pd.DataFrame, name: str) -> np.ndarray:
    column = pd.to_numeric(column_of(data, name, "a score"), errors="coerce")
    scores = column.to_numpy(dtype=np.float64, na_value=np.nan)
    if bad := np.count_nonzero(~np.isfinite(scores)):
        raise XstabError(
            f"The scores in '{name}' are NaN or not numbers for {bad:,} of {len(scores):,} rows. "
            "Fill them in, or leave those rows out."
        )
    return scores
