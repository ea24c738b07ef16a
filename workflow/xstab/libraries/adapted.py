"""A caller's model, scoring a matrix of rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from xstab.data.codec import Codec
from xstab.data.rows import Rows, in_form
from xstab.errors import XstabError, about, gist, listing, suggest
from xstab.libraries.intake import Intake
from xstab.model import checks
from xstab.model.scorer import FLOAT32, FLOAT64, Scorer, Untrusted, as_array, logit, one_score_each

TARGETS = ("probability", "log_odds", "logit_sum")


@dataclass(frozen=True)
class Adapted:
    """Matrices have a column for each feature of the table, and the model takes some of them."""

    name: str  # "model", or such as "old model" where there are several
    intake: Intake
    positions: np.ndarray  # of its own columns, in its order
    columns: list[str]  # the table's names for them
    codec: Codec  # of its own columns
    numbers: dict[int, np.ndarray]  # the value of each level, where it takes a category as a number
    differentiable: bool = True  # False where the table has categories
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def own(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, all features) -> (rows, its features), as its codec takes them."""
        own = matrix[:, self.positions]
        for position, values in self.numbers.items():
            own[:, position] = values[own[:, position].astype(int)]
        return own

    def rows(self, matrix: np.ndarray) -> Rows:
        """The rows as the model takes them."""
        return in_form(self.codec.decode(self.own(matrix)), self.codec.form)

    def ask(self, function: Callable[[Rows], Any], matrix: np.ndarray) -> np.ndarray:
        """(rows,) from one of the intake's functions, checked for its shape and for NaN."""
        with self._blamed(matrix):
            return one_score_each(function(self.rows(matrix)), len(matrix))

    def outputs(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, outputs) all that the model predicts. A module may be given fewer rows."""
        with self._blamed(matrix):
            if self.intake.kind == "module":
                from xstab.libraries.torch import outputs_of

                self._check_numbers()
                found = as_array(outputs_of(self.intake.module, self.own(matrix)))
            else:
                found = as_array(self.intake.predict(self.rows(matrix)))
                one_score_each(found[:, -1] if found.ndim == 2 else found, len(matrix))
            return found.reshape(len(found), -1)

    def scorer(self, probe: np.ndarray, target: str = "probability") -> Scorer:
        """The probability of the second class, or the number that the model returns.

        It comes from the margin, which never saturates, where that agrees with the model's own
        prediction on the rows of `probe`.
        """
        if target not in TARGETS:
            raise XstabError(f"Unknown target '{target}'. {suggest(target, TARGETS)}")
        intake = self.intake
        if intake.module is not None and (scorer := self._by_module(probe, target)):
            return scorer
        if target == "logit_sum":
            raise XstabError("The target 'logit_sum' needs a torch module with two logits.")
        with self._blamed(probe):
            rows = self.rows(probe)
            given = as_array(intake.predict(rows))
            scores = one_score_each(given, len(probe))
            single = np.float32 in (given.dtype, self.codec.array_dtype)
            margin = intake.margin
            if margin and not checks.is_log_odds(as_array(margin(rows)), scores, given.dtype):
                margin = None
        precision = FLOAT32 if single else FLOAT64

        def raw(matrix: np.ndarray) -> np.ndarray:
            scores = self.ask(margin or intake.predict, matrix)
            with self._blamed(matrix):
                return logit(scores, precision) if target == "log_odds" and not margin else scores

        return Scorer(raw, margin is not None and target == "probability", precision)

    def uncalibrated(self, probe: np.ndarray) -> "Adapted":
        """The trees behind a monotone calibration, with a note that says so; or else itself."""
        with self._blamed(probe):
            inner = self.intake.uncalibrated(self.rows(probe))
        if inner is None:
            return self
        note = (
            f"The {self.name} is calibrated. Its score is the calibrated one, but what is "
            f"explained is its trees' own {'margin' if inner.margin else 'probability'}, averaged "
            "over any folds."
        )
        return replace(self, intake=inner, notes=(note,))

    def tree_scorer(self, table: np.ndarray, probe: np.ndarray, target: str) -> Scorer:
        """The scorer with its trees, which must score `probe` as the model does.

        `table` has all the rows that will be explained or compared with.
        """
        assert self.intake.trees
        scorer = self.scorer(probe, target)
        try:
            read = self.intake.trees()
        except (LookupError, AttributeError) as error:
            raise Untrusted("this version of its library stores trees in another way") from error

        def inputs(matrix: np.ndarray) -> np.ndarray:
            with self._blamed(matrix):
                return read.inputs(self.rows(matrix))

        if read.owners is None:
            owners = checks.trace_owners(inputs, np.vstack([table, probe]), self.positions)
        else:
            owners = self.positions[read.owners]
        trees = replace(read, inputs=inputs, owners=owners)
        checks.check_trees(trees, scorer, probe)
        return replace(scorer, trees=lambda: trees)

    def cautions(self, table: np.ndarray) -> list[str]:
        """Signs that the scores of these rows may not be the ones that the user means."""
        found: list[str] = []
        if self.intake.forgets_missing:
            predict = partial(self._with_gaps, table)
            found += checks.codes_for_gaps(predict, self.own(table), self._numeric())
        if self.intake.kind == "module" and len(self.intake.classes):
            from xstab.libraries.torch import doubts

            found += doubts(self.intake, self.own(table))
        return [f"The {self.name} {sign}" for sign in found]

    def _numeric(self) -> dict[int, str]:
        coded = {*self.codec.levels, *self.numbers}
        return {own: name for own, name in enumerate(self.columns) if own not in coded}

    def _with_gaps(self, table: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        matrix = table.copy()
        matrix[:, self.positions] = np.where(gaps, np.nan, table[:, self.positions])
        return self.ask(self.intake.predict, matrix)

    def _check_numbers(self) -> None:
        if text := [self.columns[position] for position in self.codec.levels]:
            raise XstabError(
                f"A torch module takes numbers, but {listing(text)} hold categories. "
                "Encode them first, or pass a function that does."
            )

    def _by_module(self, probe: np.ndarray, target: str) -> Scorer | None:
        """None if the module is an estimator's, and does not give that estimator's scores."""
        from xstab.libraries.torch import module_scorer

        with self._blamed(probe):
            self._check_numbers()
            build = partial(module_scorer, self.intake, self.own(probe))
            inner = build(target)
            if self.intake.kind != "module":
                given = self.ask(self.intake.predict, probe)
                if not np.allclose(build("probability")(self.own(probe)), given, atol=1e-5):
                    return None

        def raw(matrix: np.ndarray) -> np.ndarray:
            with self._blamed(matrix):
                return inner.raw(self.own(matrix))

        score = inner.module if self.differentiable else None
        return replace(inner, raw=raw, module=score and (lambda x: score(x[:, self.positions])))

    @contextmanager
    def _blamed(self, matrix: np.ndarray) -> Iterator[None]:
        """Whatever goes wrong is said to be this model's, with the likely cause."""
        with about(self.name):
            try:
                yield
            except Exception as error:
                raise XstabError(self._cause(error, matrix)) from error

    def _cause(self, error: Exception, matrix: np.ndarray) -> str:
        text = str(error)
        if not isinstance(error, XstabError):
            first = gist(error, most=300)
            text = (
                f"It failed on the rows with {type(error).__name__}: {first}. Check that the "
                "columns have the types and the gaps that it was fitted on."
            )
        own = self.own(matrix)
        gaps = np.isnan(own).any(axis=0)
        for position, levels in self.codec.levels.items():
            gaps[position] = levels.isna().to_numpy()[own[:, position].astype(int)].any()
        names = [name for name, gap in zip(self.columns, gaps, strict=True) if gap]
        return f"{text} These columns have gaps: {listing(sorted(names))}." if names else text
