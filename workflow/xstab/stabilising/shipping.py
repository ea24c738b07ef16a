"""The file is the judge: each is written, opened as its user would open it, and scored again."""

import hashlib
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy.special import expit, softmax

from xstab.audit.folder import MODEL
from xstab.audit.gathering.matchup import Matchup
from xstab.data.rows import Rows
from xstab.errors import XstabError, gist
from xstab.libraries.files import JOBLIB, formats_for
from xstab.libraries.library import Call, FileFormat
from xstab.libraries.packing import packages_of
from xstab.libraries.recognise import library_for, read_model
from xstab.libraries.xgboost import NO_OFFSET
from xstab.model.checks import checked, spanning
from xstab.model.decisions import Policy
from xstab.model.scorer import Untrusted, as_array

LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": np.asarray,
    "sigmoid": expit,
    "softmax": lambda outputs: softmax(outputs, axis=1),
}
METHODS = ("predict_proba", "predict", "decision_function")
TOLERANCE = 1e-5  # of the scores' size, which allows for float32


@dataclass(frozen=True, kw_only=True)
class File:
    """A file of the result, and the rule by which it gives the audit's decisions."""

    name: str
    sha256: str
    call: (
        str | None
    )  # Python, in which `rows` holds the model's columns. None if it has no usual one
    columns: list[str]  # those, in their order
    link: str  # one of `LINKS`, to apply to what the call gives
    outputs: list[int] | None  # the columns of that to sum, if it has several. This is the score
    classes: list[Any]  # whose probability the score is; none for any other number
    decline: str | None  # "at least" or "at most" the threshold
    threshold: float | None
    packages: list[str]
    missing: float | None = None  # the code for a gap, where the file cannot hold it
    levels: dict[str, list[Any]] = field(default_factory=dict)  # and their order, likewise
    content: bytes = field(repr=False)

    def described(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "content"}
        return fields | {"bytes": len(self.content)}


@dataclass(frozen=True)
class Shipment:
    model: Any  # as it came back from its pickle, if it has one
    files: list[File]
    withheld: dict[str, str]  # why, by the file's name


def ship(matchup: Matchup, promised: np.ndarray | None = None) -> Shipment:
    """The files of the matchup's new model. Each must decide any `promised` rows as that does."""
    model, files, withheld = matchup.new.original, [], {}
    trials = [
        Trial.spanning(matchup),
        *([Trial(matchup, promised)] if promised is not None and len(promised) else []),
    ]
    for form in formats_for(matchup.new.original):
        try:
            file, loaded = _tried(form, *trials)
        except (Untrusted, XstabError) as error:
            withheld[f"{MODEL}{form.suffix}"] = str(error).rstrip(".")
            continue
        files.append(file)
        model = loaded if form is JOBLIB else model
    return Shipment(model, files, withheld)


class Trial:
    """Some rows, and the model's scores of them."""

    def __init__(self, matchup: Matchup, rows: np.ndarray) -> None:
        self.matchup, model = matchup, matchup.new
        self.whole, self.missing = model.whole or model, model.interface.missing
        self.rows, self.scores = model.columns.rows(rows), self.whole.predict(rows)

    @classmethod
    def spanning(cls, matchup: Matchup) -> "Trial":
        """Rows with every level, and with gaps wherever the model takes them."""
        model, missing = matchup.new, matchup.new.interface.missing
        rows = np.vstack([spanning(matchup.rows, matchup.codec.levels), matchup.probe])
        numbers = np.setdiff1d(model.columns.positions, list(matchup.codec.levels))
        for code in {np.nan, np.nan if missing is None else missing}:
            gaps = np.repeat(rows[None, :8], len(numbers), axis=0)
            gaps[np.arange(len(numbers)), :, numbers] = code
            with suppress(XstabError), warnings.catch_warnings(action="ignore"):  # it takes none
                (model.whole or model).predict(gaps := gaps.reshape(-1, rows.shape[1]))
                rows = np.vstack([rows, gaps])
        return cls(matchup, rows)

    def outputs(self, call: Call, loaded: Any, rows: Rows, missing: float | None) -> np.ndarray:
        """Empty if the call fails, as most do: each suits another kind of model."""
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            given = as_array(call(loaded, rows, missing)).astype(np.float64)
            return given.reshape(len(self.scores), -1)
        return np.zeros((0, 1))

    def agrees(self, outputs: np.ndarray) -> bool:
        """Two columns must be the probabilities of two classes."""
        scores = self.scores.reshape(len(self.scores), -1)
        if (outputs.shape[1], scores.shape[1]) == (2, 1):
            scores = np.hstack([1 - scores, scores])
        slack = TOLERANCE * np.abs(scores).max()
        return outputs.shape == scores.shape and bool(np.abs(outputs - scores).max() <= slack)

    def decides_alike(self, outputs: np.ndarray) -> bool:
        """Of outputs that agree."""
        policy, chosen = self.matchup.policies[1], list(self.matchup.new.chosen) or [-1]
        both = (each.reshape(len(outputs), -1)[:, chosen] for each in (self.scores, outputs))
        own, theirs = (policy.declines(policy.shown(_total(each, policy))) for each in both)
        return bool((own == theirs).all())


def _total(columns: np.ndarray, policy: Policy) -> np.ndarray:
    return columns.sum(axis=1).clip(max=1 if policy.probability else None)


def _tried(form: FileFormat, trial: Trial, plans: Trial | None = None) -> tuple[File, Any]:
    """Raises `Untrusted` unless some call of the file gives the scores."""
    model, name = trial.matchup.new.original, f"{MODEL}{form.suffix}"
    assert form.save and form.opened
    with tempfile.TemporaryDirectory() as folder:
        try:
            form.save(model, path := Path(folder, name), len(trial.matchup.new.columns.names))
            content, loaded = path.read_bytes(), form.opened[1](path)
        except (XstabError, OSError):
            raise
        except Exception as error:
            raise Untrusted(f"It cannot be written and read again: {gist(error)}") from error
    text, call, missing, link = _reading(loaded, trial)
    if plans:
        outputs = LINKS[link](plans.outputs(call, loaded, plans.rows, missing))
        if not (plans.agrees(outputs) and plans.decides_alike(outputs)):
            raise Untrusted("Loaded again, it does not decide the plans as the fitted model does")
    levels = {}
    if form is not JOBLIB:
        for column, other in _reordered(trial.rows):
            if not trial.agrees(LINKS[link](trial.outputs(call, loaded, other, missing))):
                own = trial.rows[column].cat.categories
                levels[column] = (own if is_numeric_dtype(own) else own.astype(str)).tolist()
    inside = packages_of(model) if form is JOBLIB else []
    code = "" if missing is None else f", missing={missing}"
    return File(
        name=name,
        sha256=hashlib.sha256(content).hexdigest(),
        call=f"{form.opened[0]}.{text}".format(file=repr(name), missing=code) if text else None,
        columns=trial.matchup.new.columns.names,
        link=link,
        packages=sorted({form.opened[0].partition(".")[0], *inside}),
        missing=missing,
        levels=levels,
        content=content,
        **_rule(trial.matchup, trial.outputs(call, loaded, trial.rows, missing).shape[1]),
    ), loaded


def _reading(loaded: Any, trial: Trial) -> tuple[str, Call, float | None, str]:
    """The plainest call that gives the scores, after its text. Then its gaps' code and link."""
    calls: dict[str, Call] = {f"{name}(rows)": partial(_method, name) for name in METHODS}
    if trial.matchup.new.lacks_intercept:
        calls |= {f"{n}(rows, {NO_OFFSET})": partial(_method, n, with_offset=True) for n in METHODS}
    calls |= library_for(loaded).calls
    unusual = "identity", ("", partial(_as_xstab_reads, trial.whole.outcome.is_number))
    for link, (text, call) in [*product(LINKS, calls.items()), unusual]:
        missing = trial.missing if "{missing}" in text else None
        if trial.agrees(LINKS[link](trial.outputs(call, loaded, trial.rows, missing))):
            return text, call, missing, link
    raise Untrusted("Loaded again, it does not give the scores of the model that was fitted")


def _as_xstab_reads(number: bool, loaded: Any, rows: Rows, missing: float | None) -> np.ndarray:
    return checked(read_model(loaded), rows, number=number).predict(rows)


def _method(
    name: str, loaded: Any, rows: Rows, missing: float | None, with_offset: bool = False
) -> Any:
    return getattr(loaded, name)(
        rows, **{"base_margin": np.zeros(np.shape(rows)[0])} if with_offset else {}
    )


def _reordered(rows: Rows) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each pandas categorical, the same rows with its levels in another order."""
    for name, column in rows.items() if isinstance(rows, pd.DataFrame) else ():
        if isinstance(column.dtype, pd.CategoricalDtype):
            other = rows.copy()
            other[name] = column.cat.reorder_categories(np.roll(column.cat.categories, 1))
            yield name, other


def _rule(matchup: Matchup, outputs: int) -> dict[str, Any]:
    model, policy = matchup.new, matchup.policies[1]
    classes, threshold = (model.whole or model).classes, policy.threshold
    columns, is_low = list(model.chosen) or [1], policy.sign < 0
    if is_low and policy.probability and outputs > 1:
        columns, is_low = [0], False
    elif is_low and policy.probability and threshold is not None:
        threshold = float(1 - Decimal(str(threshold)))  # the one output is of the other class
    return {
        "outputs": columns if outputs > 1 else None,
        "classes": [classes[at] for at in columns] if policy.probability or model.logistic else [],
        "decline": None if threshold is None else "at most" if is_low else "at least",
        "threshold": threshold,
    }
