"""The tables that the terminal and the page lead with."""

import numpy as np
import pandas as pd

from xstab.audit.figures.table import figures_in
from xstab.metrics.intervals import average, estimate
from xstab.metrics.words import with_interval
from xstab.report.stability.candidates import base_quality, gain, name_for_keeping
from xstab.report.stability.results import Cell, StudyResults, distinct


def overview(study: StudyResults) -> pd.DataFrame:
    """The main table with each row's quality.

    Under a natural shift it also has each update's gain, and a row for the base model left alone.
    """
    table, lines = main_table(study), []
    groups: dict[tuple, list[tuple[dict, dict[str, Cell]]]] = {}
    for line, cells in zip(table.to_dict("records"), main_cells(study)[1].values(), strict=True):
        shifted = {column: study.models_of(c) for column, c in cells.items() if not c.control}
        first = next(iter(shifted.values()))
        groups.setdefault((first.model, first.context), []).append((line, shifted))
    for group in groups.values():
        lines += [line | _quality(study, list(shifted.values())) for line, shifted in group]
        models = [each for _, shifted in group for each in shifted.values()]
        if models[0].natural and not any(each.kept for each in models):
            line, shifted = group[0]
            names = {name: line[name] for name in ("model", "change") if name in line}
            alone = {
                "update": name_for_keeping(study),
                study.quality_name: _as_text(estimate(base_quality(study, models)).mean),
            }
            lines.append(names | alone | dict.fromkeys(shifted, 1.0))
    return pd.DataFrame(lines, columns=distinct([*table, *(key for line in lines for key in line)]))


def reasons_table(study: StudyResults) -> pd.DataFrame | None:
    """The audit's figures for each model, update and shift, if the study measured them."""
    if not study.settings.get("reasons"):
        return None
    shown = [figure.judged_name for figure in figures_in("studies") if "summary" in figure.places]
    names = distinct(["same_reasons", *shown, "declined_by_both"])
    names = names if study.decides else names[:2]
    lines = [
        {"model": cell.model, "update": cell.update, "change": cell.change}
        | {name: estimate(cell[name]).mean for name in names if cell.get(name)}
        for cell in study.where(control=None, explainer=None)
        if cell.get(names[0])
    ]
    if not lines:
        return None
    table = pd.DataFrame(lines)
    return table if table["change"].nunique() > 1 else table.drop(columns="change")


def _quality(study: StudyResults, models: list[Cell]) -> dict[str, str | None]:
    name = study.quality_name
    figures = {name: _as_text(estimate(average([each[study.quality] for each in models])).mean)}
    if study.leaves_as_it_was(models[0]) and models[0].natural:
        figures[f"{name} gain"] = "left as it was"
    elif not models[0].kept and (found := gain(models, study.quality)):
        figures[f"{name} gain"] = with_interval(estimate(found), "+z.3f", "half")
    return figures


def _as_text(value: float) -> str | None:
    """As text, since it needs one more digit than the table's other numbers."""
    return None if np.isnan(value) else f"{value:.3f}"


def main_table(study: StudyResults) -> pd.DataFrame:
    """The leading metric: a row for each model, update and explainer, and a column a change.

    Shifts that have controls of their own get rows of their own instead.
    """
    names, rows = main_cells(study)
    shifts = distinct(name for row in rows.values() for name, c in row.items() if not c.control)
    controls = [f"control:{name}" for name in dict.fromkeys(study.settings["controls"])]
    means = [
        {column: estimate(study.stability(cell)).mean for column, cell in row.items()}
        for row in rows.values()
    ]
    table = pd.DataFrame(means, pd.MultiIndex.from_tuples(rows, names=names))
    return table[[name for name in [*shifts, *controls] if name in table]].reset_index()


def main_cells(study: StudyResults) -> tuple[list[str], dict[tuple, dict[str, Cell]]]:
    """The columns that identify a row of the main table, and each row's cells by column."""
    shifted = [c for c in study.where(control=None) if bool(c.explainer) != study.by_reasons]
    apart = len(distinct(cell.context for cell in shifted)) > 1
    names = ["model", "update"] if study.by_reasons else ["model", "update", "explainer"]
    if apart:
        names.append("change")
    rows: dict[tuple, dict[str, Cell]] = {}
    for cell in shifted:
        taken = cell.change in (*names, "change", study.quality_name, f"{study.quality_name} gain")
        column = f"{cell.change} shift" if taken else cell.change
        row = rows.setdefault(tuple(getattr(cell, name) for name in names), {})
        row["shifted" if apart else column] = cell
    for row in rows.values():
        cell = next(iter(row.values()))
        nulls = {name: study.null_of(cell, name) for name in study.settings["controls"]}
        row |= {f"control:{name}": null for name, null in nulls.items() if null}
    return names, rows
