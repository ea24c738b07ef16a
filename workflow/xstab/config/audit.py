"""The settings of an audit: those of `xstab.compare`, and a study's `reasons`."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from xstab.config.about import read_about
from xstab.config.actions import MOST_CHANGES, Asked, read_actions
from xstab.config.code import Function
from xstab.config.explainers import Rows, Samples
from xstab.config.kinds import Count, Finite, Positive, Seed, Settings, Size, as_list
from xstab.errors import XstabError, suggest

SIDES = ("old", "new")
Reference = Literal["approved", "old", "cutoff", "all"]
REFERENCES = get_args(Reference)
BaseMargin = Literal["no", "old", "new", "yes"]  # which models had one
BASE_MARGINS = get_args(BaseMargin)
LEAST = {"seed": 0, "k": 1, "max_reasons": 1, "background": 1, "samples": 2, "refits": 2}
FITTED = ("native", "points_below_max")  # `stabilise` fits these, and else Shapley values
NAMED = (
    *("auto", "tree_shap", "kernel_shap", *FITTED),
    *("integrated_gradients", "lime", "saliency", "smoothgrad"),
)
NO_KEYWORDS = {"spare_codes"}
RULES = {"adverse", "threshold", "decline_rate", "codes", "max_reasons", "reference"}


def _as_names(given: Any) -> list[str] | None:
    """One column name, or several, as a list."""
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(name) for name in (given if several else [given])]


def _mapping_or_file(codes: Any) -> Any:
    if not isinstance(codes, dict | str | None):
        raise ValueError("expected a file's path, or reasons such as {Debt: [debt, card_use]}.")
    return codes


def _actions_or_file(actions: Any) -> Any:
    if not isinstance(actions, str | None):
        read_actions(actions)
    return actions


def _yes_or_no(given: Any) -> Any:
    return ("yes" if given else "no") if isinstance(given, bool) else given


Name = Annotated[str | None, BeforeValidator(lambda name: None if name is None else str(name))]
Names = Annotated[list[str] | None, BeforeValidator(_as_names)]
Switch = Annotated[bool, BeforeValidator(bool)]
Class = bool | int | float | str
Members = Annotated[list[str], BeforeValidator(as_list)]


class Reasoning(Settings):
    """Who is declined, and how their reasons are found."""

    adverse: Any
    threshold: Finite | None = None
    max_reasons: Count = 4
    target: Literal["auto", "log_odds", "probability", "margin"] = "auto"
    samples: Samples | None = None
    background: Count | None = None


class Side(NamedTuple):
    """What may differ between the old model and the new one."""

    adverse: Any
    threshold: float | None
    columns: list[str] | None
    missing: float | None


class AuditOptions(Reasoning):
    """The keywords of `xstab.compare`, which describes them."""

    reference: Any = "approved"  # or a table
    explainer: Any = "auto"  # one of `NAMED`, or a `Function`
    id: Name = None
    group: Annotated[list[str], BeforeValidator(lambda given: _as_names(given) or [])] = []
    reasons: Any = None
    label: Name = None
    bad_label: Any = None
    twins: list[Any] = []
    train: Any = None
    refits: Annotated[Count, Field(ge=2)] = 5
    gate_on: Literal["value", "interval"] = "value"
    page_rows: Switch = True
    new_adverse: Any = None
    new_threshold: Finite | None = None
    old_columns: Names = None
    new_columns: Names = None
    old_missing: float | None = None
    new_missing: float | None = None
    scores: Names = None
    k: Count = 4
    seed: Seed = 0
    progress: Switch = True
    task: Literal["regression"] | None = None
    advice: Any = None
    actions: Any = None  # as `read_actions` gives them
    max_changes: Annotated[Count, Field(le=MOST_CHANGES)] | None = None  # these two as in `Asked`
    margin: Size | None = None
    weight: Name = None
    exposure: Name = None
    offset: Name = None
    ignore_offset: Switch = False
    base_margin: Annotated[BaseMargin | None, BeforeValidator(_yes_or_no)] = None
    about: Any = None  # as `read_about` gives it
    # No keyword: the reason codes serve a whole history, and may name other versions' features.
    spare_codes: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """The checked options. A message names the keyword."""
        if unknown := sorted(set(keywords) - (set(cls.model_fields) - NO_KEYWORDS)):
            hint = suggest(unknown[0], [*cls.model_fields, "fail_under", "fail_over"])
            raise XstabError(f"There is no option '{unknown[0]}'. {hint}")
        check_adverse(keywords.get("adverse"))
        check_task(keywords.get("task"))
        try:
            options = cls.model_validate(keywords)
        except ValidationError as error:
            raise XstabError(_in_words(error.errors()[0])) from None
        if isinstance(options.reference, str) and options.reference not in REFERENCES:
            raise XstabError(
                f"The reference cannot be '{options.reference}'. "
                f"Choose from: {', '.join(REFERENCES)}."
            )
        if options.train is not None and options.twins:
            raise XstabError("Give `twins`, or `train` to make them from, but not both.")
        for name in ("train", "bad_label"):
            if getattr(options, name) is not None and options.label is None:
                raise XstabError(f"`{name}` needs the outcomes. Name their column as `label`.")
        if options.exposure is not None and options.offset is not None:
            raise XstabError("Give `exposure`, or its logarithm as `offset`, but not both.")
        if options.ignore_offset and (options.exposure, options.offset) != (None, None):
            raise XstabError("Give `exposure` or `offset`, or set `ignore_offset`, but not both.")
        if options.weight is not None and options.label is None:
            raise XstabError("`weight` weighs the outcomes. Name their column as `label`.")
        if options.margin and options.actions is None:
            raise XstabError("`margin` is that of the plans which are made from `actions`.")
        actions = None if options.actions is None else read_actions(options.actions)
        read = {"explainer": _explainer(options.explainer), "actions": actions}
        read["about"] = None if options.about is None else read_about(options.about)
        return options.model_copy(update=read)

    def offered(self, columns: Iterable[str], named: Iterable[str] | None) -> list[str]:
        """The columns that may be features of a model which has `named` these, if it names any."""
        others = {self.label, self.weight, self.exposure, self.offset} - set(named or ())
        return [name for name in columns if name != self.label and name not in others]

    @property
    def asked(self) -> Asked:
        """What plans are made from the `actions`."""
        return Asked(**self.model_dump(include={"max_changes", "margin"}, exclude_none=True))

    def took_base_margin(self, side: int) -> bool | None:
        """Whether the old or the new model was fitted with one, if that is settled."""
        return self.base_margin and self.base_margin in ("yes", SIDES[side])

    def side(self, position: int) -> Side:
        """Of the model at this position among the old one, the new one, and the old one's twins."""
        if position != 1:
            return Side(self.adverse, self.threshold, self.old_columns, self.old_missing)
        adverse = self.adverse if self.new_adverse is None else self.new_adverse
        threshold = self.threshold if self.new_threshold is None else self.new_threshold
        return Side(adverse, threshold, self.new_columns, self.new_missing)


class Reasons(Reasoning):
    """The settings that `xstab.compare` also has mean the same here."""

    adverse: Class | list[Class]  # or "positive" or "negative"; for a number, "high" or "low"
    decline_rate: Annotated[Positive, Field(lt=1)] | None = None
    codes: Annotated[dict[str, Members] | str | None, BeforeValidator(_mapping_or_file)] = None
    actions: Annotated[dict[str, Any] | str | None, BeforeValidator(_actions_or_file)] = None
    reference: Reference = "old"
    rows: Rows = 1000
    explainer: Literal["auto", "native", "points_below_max", "kernel_shap", "lime"] = "auto"

    @model_validator(mode="after")
    def _one_way_to_decline(self) -> Self:
        if self.threshold is not None and self.decline_rate is not None:
            raise ValueError("give either `threshold` or `decline_rate`, and not both.")
        return self

    @property
    def decides(self) -> bool:
        """False where no row is declined, and every row has reasons."""
        return (self.threshold, self.decline_rate) != (None, None)

    @property
    def rules(self) -> dict[str, Any]:
        """What defines a row's reasons. An update that keeps them depends on these alone."""
        kept = {"explainer": self.explainer} if self.explainer in FITTED else {}
        return self.model_dump(include=RULES) | kept

    @property
    def explaining(self) -> dict[str, Any]:
        """The keyword arguments of `xstab.compare` that say how reasons are measured."""
        return self.model_dump(exclude={*RULES, "rows", "actions"})


def check_adverse(adverse: Any) -> None:
    """It has no default: a wrong guess would turn every reason round."""
    if adverse is None:
        raise XstabError(
            "Say which class is adverse: give `adverse` the label that leads to a decline, "
            "or 1 or 0 if the model has no labels. For a regressor, give high or low."
        )


def check_task(task: Any) -> None:
    if task not in (None, "regression"):
        raise XstabError(f"`task` can only be 'regression', not {task!r}. Classes are recognised.")


def _explainer(given: Any) -> str | Function:
    if isinstance(given, Function) or (isinstance(given, str) and given in NAMED):
        return given
    if callable(given) or (isinstance(given, str) and ":" in given):
        return Function.of(given)
    raise XstabError(
        f"The explainer cannot be '{given}'. Choose from: {', '.join(NAMED)}. Or name a function "
        "of your own, as FILE.py:NAME."
    )


def _in_words(problem: Any) -> str:
    name, value = problem["loc"][0], problem["input"]
    shown = repr(value) if isinstance(value, str | Real) else f"a {type(value).__name__}"
    if name == "base_margin":
        return f"`base_margin` cannot be {shown}. Choose from: {', '.join(BASE_MARGINS)}."
    if problem["type"] == "literal_error":
        choices = ", ".join(get_args(AuditOptions.model_fields[name].annotation))
        subject = "gate's basis" if name == "gate_on" else name
        return f"The {subject} cannot be '{value}'. Choose from: {choices}."
    if name == "max_changes":
        return f"`max_changes` must be a whole number from 1 to {MOST_CHANGES}, but it is {shown}."
    if name == "margin":
        return f"`margin` must be a number from 0 up, but it is {shown}."
    if name in LEAST:
        return f"`{name}` must be a whole number from {LEAST[name]} up, but it is {shown}."
    subject = "The threshold" if name.endswith("threshold") else f"`{name}`"
    return f"{subject} must be a number, but it is {shown}."
