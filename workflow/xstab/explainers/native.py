"""`native`: the path-dependent values that a library gives for its own trees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from xstab.errors import XstabError
from xstab.explainers.contract import adding_up
from xstab.explainers.ladder import SCALES, Engine, Method
from xstab.model.checks import NO_OWNER, checked_trees, every_owner, thinned
from xstab.model.model import Model
from xstab.model.native import Native
from xstab.model.scorer import FLOAT32, Scorer, Untrusted

NATIVE = "native"
USED_ROWS = 20  # on which an input that has any value shows one
CELLS_AT_ONCE = 500_000  # of the rows. Behind an encoder the library has many more columns
UNTRACED = (
    "has inputs that xstab could not trace to a column, since no row moves them. Their "
    "contributions, about {:.2g} for a row, are left out."
)
NOT_ADDING_UP = (
    "gets native values that do not add up to its score. That happens if it changes its rows "
    "before its library sees them, and for CatBoost's trees that are not symmetric. They are used "
    "as they are."
)


def has_trees(model: Model, probe: np.ndarray) -> bool:
    return bool(model.trees or model.hides_trees or _behind(model, probe).trees)


def by_libraries(
    models: Sequence[Model],
    table: np.ndarray,
    probe: np.ndarray,
    target: str = "auto",
    *,
    quickly: bool = False,
) -> Method:
    """Each model's values are on the scale of its own leaves. `table` has all the rows.

    With `quickly`, xstab works the values out itself, wherever that gives the library's on some.
    """
    summed = [_summed(model, probe) for model in models]
    scales = list(dict.fromkeys(scale for _, scale in summed))
    if target not in ("auto", scales[0], "margin" if scales[0] == "log_odds" else "auto"):
        scale = SCALES.get(scales[0], "score")
        raise XstabError(f"The library's own values are of the {scale}. Leave out `target`.")
    notes = []
    for model, (inner, _) in zip(models[:2], summed, strict=False):  # such as a calibration's
        notes += model.said(note for note in inner.notes if note not in model.notes)
    if len(scales) > 1:
        notes.append("The models' own values are on different scales, which spoils only l2.")
    engines = []
    for model, _ in summed:
        try:
            own = model.native() if model.native else _worked_out(model, table, probe)
            owners = own.owners
            if owners is None:
                used = partial(_used, model, own, probe[:USED_ROWS])
                owners = every_owner(own.cells, np.vstack([table, probe]), model.columns, used)
        except Untrusted as error:
            raise _refusal(model, error) from None
        engine = _engine(model, replace(own, owners=owners), probe, notes)
        engines.append(
            _sped_up(engine, model, table, probe) if quickly and model.native else engine
        )
    return Method(NATIVE, scales[0], engines, notes, needs_background=False)


def _behind(model: Model, probe: np.ndarray) -> Model:
    return model.uncalibrated(probe) or model


def _summed(model: Model, probe: np.ndarray) -> tuple[Model, str]:
    """The model whose margin, or else whose prediction, is the sum of the leaves; and its scale."""
    if not has_trees(model, probe):
        raise _refusal(model, f"it is a {model.title}, in which xstab finds no trees")
    if model.whole and model.hides_trees:
        if len(model.chosen) > 1:
            raise _refusal(model, "its library explains one class at a time, and several are named")
        return model.chosen_margin(), "margin"
    model = _behind(model, probe)
    return model, "log_odds" if model.logistic else "margin" if model.margin else "probability"


def _engine(model: Model, own: Native, probe: np.ndarray, notes: list[str]) -> Engine:
    """It adds to `notes` whatever it meets."""
    assert own.owners is not None
    owners, raw = own.owners, model.margin or model.predict
    if (lost := owners == NO_OWNER).any():
        size = np.abs(_given(model, own, probe[:1])[lost]).sum()
        notes += model.said([UNTRACED.format(size)] if size else [])

    def run(rows: np.ndarray, *_: object) -> np.ndarray:
        rows = np.vstack([probe[:1], rows])  # which shows the constant that the values leave out
        values, scores = np.zeros((rows.shape[1] + 1, len(rows))), raw(rows) / own.slope
        np.add.at(values, owners, _given(model, own, rows))  # what has no owner goes last
        try:
            constant = scores[:1] - values[:, 0].sum()
            adding_up(values.T, scores, constant, max(model.precision, FLOAT32))
        except Untrusted:  # production gives them all the same
            notes.extend(note for note in model.said([NOT_ADDING_UP]) if note not in notes)
        return values[:-1, 1:].T

    return Engine("native", run, max(100, CELLS_AT_ONCE // probe.shape[1]), exact=True)


def _sped_up(theirs: Engine, model: Model, table: np.ndarray, probe: np.ndarray) -> Engine:
    with suppress(Untrusted):
        if model.trees and (own := _worked_out(model, table, probe)).owners is not None:
            ours, some = _engine(model, own, probe, []), thinned(table, USED_ROWS)
            wanted = theirs(some, some[:0])
            if np.abs(ours(some, some[:0]) - wanted).max() <= 1e-5 * np.abs(wanted).max():
                return ours
    return theirs


def _used(model: Model, own: Native, rows: np.ndarray) -> np.ndarray:
    return np.count_nonzero(_given(model, own, rows), axis=1) > 0


def _given(model: Model, own: Native, rows: np.ndarray) -> np.ndarray:
    try:
        return own.values(rows)
    except XstabError as error:
        raise _refusal(model, f"its library would not give them. {error}".rstrip(".")) from None


def _worked_out(model: Model, table: np.ndarray, probe: np.ndarray) -> Native:
    """For scikit-learn and a study's kinds, the values that `shap.TreeExplainer` would give."""
    from xstab.explainers.shapley.trees import by_input

    assert model.trees
    given = model.trees()
    scorer = Scorer(model.margin or model.predict, precision=model.precision, trees=lambda: given)
    trees = checked_trees(model, scorer, table, probe)
    trees = replace(trees, nodes=trees.nodes._replace(value=trees.nodes.value / trees.slope))
    return Native(partial(by_input, trees), trees.inputs, given.owners, trees.slope)


def _refusal(model: Model, why: object) -> Untrusted:
    return Untrusted(f"There are no native values for the {model.name}, since {why}.")
