"""Joining models to the caller's tables, so that all of them score one matrix."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.rows import Rows, select
from xstab.errors import XstabError, about, listing
from xstab.libraries.adapted import Adapted
from xstab.libraries.columns import columns_for, respelled
from xstab.libraries.intake import Intake, Known


@dataclass(frozen=True)
class Claim:
    """A model, and the columns of the table that it takes."""

    name: str
    intake: Intake
    positions: list[int]
    labels: Sequence[Hashable]  # the caller's for them, which a model without names gets


def adapt(intake: Intake, codec: Codec, *tables: Rows) -> tuple[Codec, Adapted]:
    """One model on all the columns of `codec`. An array's go to it by position."""
    with about("model"):
        present = [str(name) for name in codec.columns]
        if codec.array_dtype is not None:
            intake = replace(intake, names=None, hint=None, count=None)
        position = {name: at for at, name in enumerate(present)}
        positions = [position[name] for name in columns_for(intake, present)]
    claim = Claim("model", intake, positions, [codec.columns[at] for at in positions])
    codec, (adapted,) = adapt_all([claim], codec, [select(each, codec.columns) for each in tables])
    return codec, adapted


def adapt_all(
    claims: Sequence[Claim], codec: Codec, frames: list[pd.DataFrame]
) -> tuple[Codec, list[Adapted]]:
    """The codec comes back with more categories: numbers that a model takes as levels."""
    table = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
    known = [known_levels(claim, table) for claim in claims]
    coded = [
        claim.positions[own] for claim, each in zip(claims, known, strict=True) for own in each
    ]
    codec = codec.with_levels(coded, frames)
    first_gaps = table.isna().to_numpy().argmax(axis=0)
    some = codec.encode(table.iloc[np.union1d(np.arange(min(8, len(table))), first_gaps)])
    adapted = (
        _adapted(claim, each, codec, table) for claim, each in zip(claims, known, strict=True)
    )
    return codec, [_in_a_form_that_it_takes(each, codec.form, some) for each in adapted]


def known_levels(claim: Claim, table: pd.DataFrame) -> dict[int, Known]:
    """By position among the model's own columns."""
    own = table.iloc[:, claim.positions].set_axis(claim.intake.names or claim.labels, axis=1)
    with about(claim.name):
        return claim.intake.levels([column for _, column in own.items()])


def _adapted(claim: Claim, known: dict[int, Known], shared: Codec, table: pd.DataFrame) -> Adapted:
    intake, dtypes = claim.intake, table.dtypes.tolist()
    array_dtype = _array_dtype(intake, shared)
    levels, numbers, types, warnings = {}, {}, {}, []
    for own, position in enumerate(claim.positions):
        if position not in shared.levels:
            if (kind := dtypes[position]) != np.float64 and kind.kind in "iuf":
                narrow = isinstance(kind, np.dtype) and kind.kind in "iu" and kind.itemsize < 8
                types[own] = np.dtype(np.int64) if narrow else kind  # or its sums could overflow
            continue
        values, found = shared.levels[position], known.get(own)
        if found and found.categorical and array_dtype is not None:
            found = None  # in an array, a booster takes the levels' codes
        if found:
            values, unseen, mended = respelled(values, found)
            effects = (
                (unseen, " It sees a gap there." * found.categorical),
                (mended, " It is given its own spelling instead."),
            )
            for strange, effect in effects:
                if count := int(table.iloc[:, position].isin(strange).sum()):
                    warnings.append(
                        f"was not fitted on {listing(strange, most=4)} in column "
                        f"'{shared.columns[position]}' ({count:,} of {len(table):,} rows).{effect}"
                    )
        as_written = found is not None and found.levels is None
        if array_dtype is not None and not as_written and _are_numbers(values):
            numbers[own] = values.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            levels[own] = values
    if array_dtype is not None and levels:
        array_dtype = np.dtype(object)
    return Adapted(
        claim.name,
        intake,
        np.array(claim.positions),
        [str(shared.columns[position]) for position in claim.positions],
        Codec(tuple(intake.names or claim.labels), levels, array_dtype, types=types),
        numbers,
        differentiable=not shared.levels,
        notes=tuple(f"The {claim.name} {note}" for note in intake.notes),
        warnings=tuple(f"The {claim.name} {each}" for each in (*warnings, *intake.warnings)),
    )


def _are_numbers(values: Any) -> bool:
    return all(isinstance(value, int | float) for value in values.tolist())


def _array_dtype(intake: Intake, shared: Codec) -> np.dtype | None:
    """None if the model takes named columns."""
    nameless = intake.module is not None or (not intake.names and intake.count is not None)
    if not nameless and (shared.array_dtype is None or intake.names):
        return None
    given = shared.array_dtype
    return given if given is not None and given.kind == "f" else np.dtype(np.float64)


def _in_a_form_that_it_takes(adapted: Adapted, form: str, some: np.ndarray) -> Adapted:
    """The first of a few ways to hand it rows in which it can score `some`.

    A function is offered the caller's container first, and any model a sparse matrix. Other models
    are offered pandas first, in which their levels can be restored. Plain floats come last.
    """
    codec, intake = adapted.codec, adapted.intake
    codecs = [codec]
    fits = (form == "sparse") == (codec.array_dtype is not None) and intake.module is None
    if form in ("polars", "arrow", "sparse") and fits:
        first = form == "sparse" or intake.kind == "function"
        codecs.insert(0 if first else 1, replace(codec, form=form))
    if codec.types and intake.opaque:
        codecs.append(replace(codec, types={}))
    choices = [replace(adapted, codec=each) for each in codecs]
    for choice in choices if len(choices) > 1 else ():
        with suppress(XstabError):
            choice.outputs(some)
            return choice
    return choices[0]
