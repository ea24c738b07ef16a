"""`Model`: a study's model or a user's, as functions of rows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from xstab.data.levels import key, positions_among
from xstab.data.outcome import Outcome
from xstab.errors import XstabError, about, suggest
from xstab.model.columns import UNBOUND, Columns, Interface
from xstab.model.decisions import DIRECTIONS
from xstab.model.native import Native
from xstab.model.scorer import FLOAT64, Scorer, class_log_odds, logit
from xstab.model.trees import Nodes, Trees, together

if TYPE_CHECKING:
    from torch import Tensor

TARGETS = ("probability", "log_odds", "margin", "logit_sum")
OTHERS = "any other"  # the first class of a view
OfRows = Callable[[Any], Any]


@dataclass(frozen=True)
class Terms:
    """The margin, or else the number, is `coefficients` x `inputs(rows)` + `intercept`."""

    inputs: OfRows  # -> (inputs, rows)
    coefficients: np.ndarray
    intercept: float
    estimator: Any  # the part of the user's model that holds them
    # (a weight, a change, a bias) -> a copy of that, whose margin is the weight times its own, plus
    # the change x the inputs, plus the bias.
    write: Callable[[float, np.ndarray, float], Any]
    swaps: Callable[[Any], dict[int, Any]] = lambda estimator: {}  # as in a `Shell`
    signs: Any = 0  # 1 where a coefficient may not be negative, and -1 for not positive
    is_partial: bool = False  # the margin holds more than these, so they only say what can be added

    def scores(self, rows: Any) -> np.ndarray:
        return self.coefficients @ self.inputs(rows) + self.intercept


@dataclass(frozen=True)
class Tunable:
    """A copy of a network, whose weights are changed in place."""

    weights: Sequence["Tensor"]
    logits: Callable[[Any], "Tensor"]  # rows -> (rows, outputs)
    snapshot: Callable[[], Any]  # the network as it is now, in the form of `Model.original`


@dataclass(frozen=True)
class Module:
    """What torch adds to a model."""

    # (one-hot rows, target, chosen classes) -> a differentiable score; None behind an encoding
    score: Callable[["Tensor", str, Sequence[int]], "Tensor"] | None
    device: str
    logit_sum: OfRows | None
    tunable: Callable[[], Tunable]


@dataclass(frozen=True, kw_only=True)
class Shell:
    """A library's model of trees, within any wrappers, as a holder of other trees."""

    core: Any  # the library's own object
    count: int  # of the inputs that its trees may test
    read: Callable[..., np.ndarray]  # (rows, the `wanted` inputs) -> (inputs, rows)
    nodes: Callable[[], Nodes]  # its own trees, or with more than two classes those of one
    raw: OfRows  # what those sum to, but for a constant
    # (trees, classes) -> a copy of the core. Without classes, these take the place of its own.
    # Otherwise their sum is added to the margins of those classes against the others'.
    write: Callable[[Nodes, tuple[int, ...]], Any]
    size: int  # its trees, as its library counts them
    per_round: int = 1  # trees, where each class has its own
    listing: Collection[int] = ()  # the inputs that are tested by their levels
    players: np.ndarray | None = None  # as those of `Trees`
    monotone: Sequence[int] = ()  # 1, -1 or 0 for each input, as its settings declare
    groups: Sequence[
        Collection[int]
    ] = ()  # of the inputs that may share a path, if that is limited
    # A new core -> what else a copy of the whole model must replace, by the `id` of each part.
    swaps: Callable[[Any], dict[int, Any]] = lambda core: {}


def outcome_for(classes: Iterable[Any]) -> Outcome:
    """A regressor has no classes."""
    names = tuple(classes)
    if not names:
        return Outcome("regression")
    return Outcome("binary" if len(names) == 2 else "multiclass", names)


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """A library's reader gives a model of that library's own rows. `bind` checks it against its
    own predictions and puts it behind its `columns`, and it then takes the encoded matrix. A
    study's models take that from the start.
    """

    title: str
    name: str = "model"  # or such as "old model", where there are several
    outcome: Outcome = field(default_factory=lambda: outcome_for((0, 1)))
    predict: OfRows  # the probability of the second of two classes, or of each of more; or a number
    margin: OfRows | None = None  # what goes into its link
    link: Literal["logit", "log"] | None = None  # if the margin is known to be either
    # Of Tweedie's deviance, if it was fitted to one: 1 for Poisson's, and NaN if it does not say.
    power: float | None = None
    offsets: tuple[str, ...] = ()  # those of its `warnings` that say that it was fitted with one
    intercept: float = 0.0  # the part of its margin that an offset replaces, as XGBoost's does
    lacks_intercept: bool = False  # that has been taken out
    precision: float = FLOAT64  # the relative rounding error of a score
    floor: float | None = None  # how far a probability of 0 or 1 moves in, if not by `precision`

    # Their leaves sum to the margin if there is one, and else to the prediction. With more than
    # two classes, they take a weight for each.
    trees: Callable[..., Trees] | None = None
    native: Callable[..., Native] | None = None  # the library's own values of those trees
    terms: Terms | None = None
    module: Module | None = None
    shell: Callable[[], Shell] | None = None
    # The trees or the terms behind a calibration, if that keeps their order on these rows.
    uncalibrated: Callable[[Any], "Model | None"] = lambda rows: None

    in_points: Callable[[], "Model"] | None = None  # a scorecard, as read by its table of points
    can_be_refitted: bool = True

    whole: "Model | None" = None  # the model that this is a `view` of,
    chosen: tuple[int, ...] = ()  # and the positions of the classes that it chooses
    own_view: Callable[[tuple[int, ...]], "Model | None"] = lambda chosen: None  # a better one

    original: Any = None  # the user's own object
    interface: Interface = field(default_factory=Interface)
    columns: Columns = UNBOUND
    transforms: bool = False  # a Pipeline changes the rows before its last step
    threshold: str | None = None  # its own in words, where that is not a probability of 0.5
    notes: tuple[str, ...] = ()  # these and `warnings` go on from the words "The model"
    warnings: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.outcome.classes

    @property
    def logistic(self) -> bool:
        """Whether its margin is the log-odds, or with more classes the logits."""
        return self.link == "logit"

    @property
    def fitted_scale(self) -> str:
        """The target that a refit works on: the log-odds, or a regressor's prediction."""
        return "probability" if self.outcome.is_number else "log_odds"

    @property
    def hides_trees(self) -> bool:
        """True for boosted trees whose margins are sums of leaves, where the score is not."""
        whole = self.whole or self
        return bool(whole.trees and whole.margin) and self.scorer().trees is None

    def said(self, remarks: Iterable[str]) -> list[str]:
        return [f"The {self.name} {remark}" for remark in remarks]

    def scorer(self, target: str = "probability") -> Scorer:
        """One score on one scale. For a regressor, "probability" stands for its prediction.

        A probability comes from the margin where that is its log-odds, which never saturate.
        """
        if target not in TARGETS:
            raise XstabError(f"Unknown target '{target}'. {suggest(target, TARGETS)}")
        raw, trees = self._on_scale(target)
        logistic = self.logistic and (target == "probability" or self.outcome.is_multiclass)
        scorer = Scorer(raw, logistic, self.precision, trees=trees)
        if self.module and (score := self.module.score):
            chosen, device = self.chosen, self.module.device
            return replace(scorer, module=lambda rows: score(rows, target, chosen), device=device)
        return scorer

    def _on_scale(self, target: str) -> tuple[OfRows, Callable[..., Trees] | None]:
        """The raw score, and the trees that should sum to it."""
        if target == "logit_sum":
            if not (self.module and self.module.logit_sum):
                raise XstabError("The target 'logit_sum' needs a torch module with two logits.")
            return self.module.logit_sum, None
        if target == "margin" and self.whole:
            one = self.chosen_margin()
            return one.predict, one.trees
        if target == "margin" and (self.outcome.is_number or self.link == "log"):
            return self.margin or self.predict, self.trees
        if self.outcome.is_number:  # log-odds of a number are those of a share, but for a network's
            if target == "log_odds" and not self.module:
                return self._log_odds, None
            return self.predict, None if self.margin else self.trees
        if self.margin and (self.logistic or (self.module and target != "probability")):
            return self.margin, self.trees
        if target == "probability" or self.outcome.is_multiclass:
            return self.predict, self.trees
        return self._log_odds, self.trees if self.margin else None

    def chosen_margin(self) -> "Model":
        """The margin of the class that this is a view of, as a regressor."""
        assert self.whole
        with about(self.name):
            if len(self.chosen) > 1:
                raise XstabError("Several classes have no one margin. Leave out the `target`.")
            return self.whole.weighted(np.eye(len(self.whole.classes))[self.chosen[0]])

    def _log_odds(self, rows: Any) -> np.ndarray:
        probabilities = self.predict(rows)
        with about(self.name):
            return logit(probabilities, self.floor or self.precision)

    def view(self, wanted: Any) -> "Model":
        """A model whose second class is the `wanted` classes, and whose first is the rest."""
        with about(self.name):
            chosen = positions_among(self.classes, wanted)
        if not self.outcome.is_multiclass:
            return self if chosen == (1,) else self._turned()
        names = " or ".join(str(self.classes[at]) for at in chosen)
        view = replace(self, outcome=outcome_for((OTHERS, names)), whole=self, chosen=chosen)
        view = replace(view, native=None)
        if own := self.own_view(chosen):
            functions = {n: getattr(own, n) for n in ("predict", "margin", "link", "trees")}
            return own if own.whole else replace(view, **functions)
        margin, trees = self.margin, None if self.margin else self.trees
        inside = np.isin(np.arange(len(self.classes)), chosen).astype(np.float64)
        return replace(
            view,
            predict=lambda rows: self.predict(rows)[:, chosen].sum(axis=1).clip(max=1),
            margin=margin and (lambda rows: class_log_odds(margin(rows), chosen)),
            trees=trees and (lambda: trees(inside)),
            terms=None,
        )

    def _turned(self) -> "Model":
        margin, trees = self.margin, self.trees
        return Model(
            title=self.title,
            outcome=outcome_for(self.classes[::-1]),
            predict=lambda rows: 1 - self.predict(rows),
            margin=margin and (lambda rows: -margin(rows)),
            link="logit" if self.logistic else None,
            trees=trees and (lambda: together([trees()], -1.0)),
        )

    def as_asked(self, adverse: Any, threshold: float | None) -> "Model":
        """Before it is bound. A scorecard is read in points if the threshold is no probability."""
        if not self.in_points or key(adverse) not in DIRECTIONS or threshold is None:
            return self
        if 0 < threshold < 1:
            doubt = (
                f"is a scorecard, but the threshold of {threshold:g} is taken for the probability "
                f"of '{self.classes[1]}', and not for points. If that is meant, give the class as "
                "`adverse`."
            )
            return replace(self, warnings=(*self.warnings, doubt))
        return replace(self.in_points(), name=self.name, original=self.original)

    def without_intercept(self) -> "Model":
        """With the scores that it gives for an offset of 0."""
        shell, intercept = self.shell, self.intercept

        def less(function: OfRows) -> OfRows:
            return lambda rows: function(rows) - intercept

        def predict(rows: Any) -> np.ndarray:
            if self.logistic and self.margin:
                return self.outcome.predictions(self.margin(rows) - intercept)
            own = self.predict(rows)
            return own * np.exp(-intercept) if self.link == "log" else own - intercept

        def held() -> Shell:
            assert shell
            return replace(own := shell(), raw=less(own.raw))

        changes: dict[str, Any] = {
            "margin": self.margin and less(self.margin),
            "shell": shell and held,
        }
        return replace(self, predict=predict, intercept=0.0, lacks_intercept=True, **changes)

    def weighted(self, weights: np.ndarray) -> "Model":
        """A weighted sum of the classes' margins, as a regressor."""
        margin, trees, native = self.margin, self.trees, self.native
        if margin is None:
            raise XstabError("It has no margin. Leave out the `target` to explain its score.")
        return replace(
            self,
            outcome=outcome_for(()),
            predict=lambda rows: margin(rows) @ weights,
            trees=trees and (lambda: trees(weights)),
            native=native and (lambda: native(weights)),
            margin=None,
            link=None,
            terms=None,
            module=None,
        )

    def behind(self, transform: OfRows, **fields: Any) -> "Model":
        """The same model, for rows that go through `transform` first."""

        def wrap(function: OfRows) -> OfRows:
            return lambda rows: function(transform(rows))

        return self.wrapped(wrap, None, **{"transforms": True} | fields)

    def wrapped(
        self, wrap: Callable[[OfRows], OfRows], positions: np.ndarray | None, **fields: Any
    ) -> "Model":
        """With `wrap` around each function of rows, and these `fields`, also in the models within.

        `positions` says where its columns lie in the new rows, if each is one of theirs.
        """

        def within(model: Model | None) -> Model | None:
            return model and model.wrapped(wrap, positions, **fields)

        def placed(owners: np.ndarray | None) -> np.ndarray | None:
            return None if positions is None or owners is None else positions[owners]

        def trees(*by_class: Any) -> Trees:
            assert self.trees
            own = self.trees(*by_class)
            return replace(own, inputs=wrap(own.inputs), owners=placed(own.owners))

        def native(*by_class: Any) -> Native:
            assert self.native
            own = self.native(*by_class)
            return Native(wrap(own.values), wrap(own.cells), placed(own.owners), own.slope)

        def shell() -> Shell:
            assert self.shell
            own = self.shell()

            def read(rows: Any, wanted: np.ndarray) -> np.ndarray:
                return wrap(lambda inner: own.read(inner, wanted))(rows)

            return replace(own, read=read, raw=wrap(own.raw))

        module, uncalibrated = self.module, wrap(self.uncalibrated)
        found = replace(
            self,
            predict=wrap(self.predict),
            margin=self.margin and wrap(self.margin),
            trees=self.trees and trees,
            native=self.native and native,
            in_points=None,
            terms=self.terms and replace(self.terms, inputs=wrap(self.terms.inputs)),
            module=_wrapped(module, wrap, positions) if module and positions is not None else None,
            uncalibrated=lambda rows: within(uncalibrated(rows)),
            whole=within(self.whole),
            own_view=lambda chosen: within(self.own_view(chosen)),
            shell=self.shell and shell,
        )
        return replace(found, **fields)


def _wrapped(module: Module, wrap: Callable[[OfRows], OfRows], positions: np.ndarray) -> Module:
    def tunable() -> Tunable:
        copy = module.tunable()
        return replace(copy, logits=wrap(copy.logits))

    score = module.score
    return Module(
        score and (lambda rows, *which: score(rows[:, positions], *which)),
        module.device,
        module.logit_sum and wrap(module.logit_sum),
        tunable,
    )
