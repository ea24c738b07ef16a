"""Joining users' models to their tables, so that all of them score one matrix."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from xstab.data.codec import Codec
from xstab.data.rows import Rows, select
from xstab.errors import XstabError, about, gist, listing
from xstab.libraries.matching import columns_for, respelled
from xstab.model.checks import as_scores, checked, mixtures
from xstab.model.columns import Columns, Interface, KnownLevels
from xstab.model.model import Model, OfRows
from xstab.model.scorer import as_array


@dataclass(frozen=True)
class Placed:
    """A model as its library was read, and the columns of the table that it takes."""

    model: Model
    positions: list[int]
    labels: Sequence[Hashable]  # the caller's for them, which a model without names gets
    number: bool = False  # it is a regressor, unless it declares classes

    def known_levels(self, table: pd.DataFrame) -> dict[int, KnownLevels]:
        """By position among the model's own columns."""
        takes = self.model.interface
        own = table.iloc[:, self.positions].set_axis(takes.names or self.labels, axis=1)
        with about(self.model.name):
            return takes.levels([column for _, column in own.items()])


def bind_one(
    model: Model, codec: Codec, *tables: Rows, number: bool = False, **how: bool
) -> tuple[Codec, list[np.ndarray], Model]:
    """As `bind`, for one model on all the columns of `codec`. An array's go to it by position."""
    if codec.array_dtype is not None:
        takes, notes = model.interface, model.notes
        if takes.names:
            notes += (f"was given an array, whose columns count as {listing(takes.names)}.",)
        takes = replace(takes, names=None, hint=None, count=None)
        model = replace(model, interface=takes, notes=notes)
    position = {str(name): at for at, name in enumerate(codec.columns)}
    with about(model.name):
        positions = [position[name] for name in columns_for(model.interface, list(position))]
    placed = Placed(model, positions, [codec.columns[at] for at in positions], number)
    frames = [select(each, codec.columns) for each in tables]
    codec, matrices, (bound,) = bind([placed], codec, frames, **how)
    return codec, matrices, bound


def bind(
    models: Sequence[Placed],
    codec: Codec,
    frames: list[pd.DataFrame],
    *,
    quick: bool = False,
    recode: bool = True,
) -> tuple[Codec, list[np.ndarray], list[Model]]:
    """The codec, each frame's matrix, and the models of such matrices.

    With `recode`, numbers that a model takes as levels become categories of the codec. Each model
    is checked on all the rows and on mixtures of them, or if `quick` on a few rows.
    """
    table = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
    known = [each.known_levels(table) for each in models]
    coded = [each.positions[own] for each, at in zip(models, known, strict=True) for own in at]
    codec = codec.with_levels(coded if recode else (), frames)
    matrices = [codec.encode(frame) for frame in frames]
    every = np.vstack(matrices)
    some = every[np.union1d(np.arange(min(8, len(table))), table.isna().to_numpy().argmax(axis=0))]
    rows = some if quick else np.vstack([every, mixtures(matrices[0], matrices[-1])])

    bound = []
    for placed, levels in zip(models, known, strict=True):
        model, columns = placed.model, _columns(placed, levels, codec, table)
        columns = _in_a_form_that_it_takes(model, columns, codec.form, some)
        try:
            model = _checked(model, columns, rows, placed.number)
        except XstabError:  # it need not score the other rows, unless an explainer asks for them
            model = _checked(model, columns, matrices[0], placed.number)
        if model.module and codec.levels:  # gradients are taken through the table's indicators
            model = replace(model, module=replace(model.module, score=None))
        bound.append(model)
    return codec, matrices, bound


def _checked(model: Model, columns: Columns, matrix: np.ndarray, number: bool) -> Model:
    def on_matrices(function: OfRows) -> OfRows:
        def ask(matrix: np.ndarray) -> Any:
            with _blamed(model.name, columns, matrix):
                return function(columns.rows(matrix))

        return ask

    def check(rows: Rows) -> Model:
        if model.interface.kind == "module" and columns.codec.levels:
            text = [columns.names[position] for position in columns.codec.levels]
            raise XstabError(
                f"A torch module takes numbers, but {listing(text)} hold categories. "
                "Encode them first, or pass a function that does."
            )
        return checked(model, rows, number=number)

    found = on_matrices(check)(matrix)
    return found.wrapped(on_matrices, columns.positions, name=model.name, columns=columns)


@contextmanager
def _blamed(name: str, columns: Columns, matrix: np.ndarray) -> Iterator[None]:
    """Whatever goes wrong is said to be this model's, with the likely cause."""
    with about(name):
        try:
            yield
        except Exception as error:
            text = str(error)
            if not isinstance(error, XstabError):
                text = (
                    f"It failed on the rows with {type(error).__name__}: {gist(error, most=300)}. "
                    "Check that the columns have the types and the gaps that it was fitted on."
                )
            if gaps := columns.with_gaps(matrix):
                text += f" These columns have gaps: {listing(gaps)}."
            raise XstabError(text) from error


def _columns(
    placed: Placed, known: dict[int, KnownLevels], shared: Codec, table: pd.DataFrame
) -> Columns:
    takes, dtypes = placed.model.interface, table.dtypes.tolist()
    array_dtype = _array_dtype(takes, shared)
    levels, numbers, types, absent, warnings = {}, {}, {}, {}, []
    for own, position in enumerate(placed.positions):
        if position not in shared.levels:
            if (kind := dtypes[position]) != np.float64 and kind.kind in "iuf":
                types[own] = kind
            continue
        values, found = shared.levels[position], known.get(own)
        if found and found.categorical and array_dtype is not None:
            found = None  # in an array, a booster takes the levels' codes
        if found:
            values, unseen, mended = respelled(values, found)
            present, has_gap = set(values.dropna()), values.hasnans
            if lacking := [
                v for v in found.levels or () if not (has_gap if pd.isna(v) else v in present)
            ]:
                absent[own] = lacking
            effects = (
                (unseen, " It sees a gap there." if found.categorical else ""),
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
    return Columns(
        [str(shared.columns[position]) for position in placed.positions],
        np.array(placed.positions),
        Codec(tuple(takes.names or placed.labels), levels, array_dtype, types=types),
        numbers,
        known,
        tuple(warnings),
        absent,
    )


def _are_numbers(values: Any) -> bool:
    return all(isinstance(value, int | float) for value in values.tolist())


def _array_dtype(takes: Interface, shared: Codec) -> np.dtype | None:
    """None if the model takes named columns."""
    if takes.kind == "module":  # which has a type of its own
        return np.dtype(np.float64)
    given = shared.array_dtype
    if takes.names or (takes.count is None and given is None):
        return None
    return given if given is not None and given.kind == "f" else np.dtype(np.float64)


def _in_a_form_that_it_takes(
    model: Model, columns: Columns, form: str, some: np.ndarray
) -> Columns:
    """The first of a few ways to hand it rows in which it can score `some`.

    A function is offered the caller's container first, and any model a sparse matrix. Other models
    are offered pandas first, in which their levels can be restored. Plain floats come last.
    """
    codec, takes = columns.codec, model.interface
    codecs = [codec]
    fits = (form == "sparse") == (codec.array_dtype is not None) and takes.kind != "module"
    if form in ("polars", "arrow", "sparse") and fits:
        first = form == "sparse" or takes.kind == "function"
        codecs.insert(0 if first else 1, replace(codec, form=form))
    if codec.types and takes.opaque:
        codecs.append(replace(codec, types={}))
    choices = [replace(columns, codec=each) for each in codecs]
    for choice in choices if len(choices) > 1 else ():
        with suppress(Exception):  # the first choice's error is the one to report
            as_scores(last_output(model, choice.rows(some)), len(some))
            return choice
    return choices[0]


def last_output(model: Model, rows: Rows) -> np.ndarray:
    """One score of any model, to tell whether two rows or two models are treated alike."""
    return as_array(model.predict(rows)).reshape(np.shape(rows)[0], -1)[:, -1]
