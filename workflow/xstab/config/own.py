"""The settings of a user's own shift, update or explainer, and how their keywords are checked."""

import inspect
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar

from xstab.config.code import latest_scope, resolve
from xstab.config.explainers import Explainer, Sampler
from xstab.config.kinds import Count, Kind, validate
from xstab.config.models import Model
from xstab.config.shifts import Shift
from xstab.config.updates import Update
from xstab.errors import XstabError, gist, suggest


class Own(Kind):
    """`kind` names the code. The keys that are not xstab's are its keyword `arguments`."""

    first: ClassVar[tuple[str, ...]] = ()  # what xstab passes by position
    offered: ClassVar[tuple[str, ...]] = ()  # and by name, if the code has such a parameter
    reserved: ClassVar[tuple[str, ...]] = ()  # keys that are xstab's

    arguments: dict[str, Any] = {}

    @classmethod
    def parse(cls, kind: str, raw: dict[str, Any], folder: Path) -> Kind:
        """Run the user's file, and check that its function takes these keywords."""
        function = resolve(kind, folder)
        ours = {key: raw[key] for key in raw if key in cls.reserved}
        arguments = {key: value for key, value in raw.items() if key not in ours}
        cls.check(function, kind, arguments)
        with latest_scope():
            return cls.of(function, ours | {"kind": kind, "arguments": arguments})

    @classmethod
    def of(cls, function: Callable[..., Any], settings: dict[str, Any]) -> Kind:
        return validate(cls, settings)

    @classmethod
    def check(cls, function: Callable[..., Any], kind: str, arguments: dict[str, Any]) -> None:
        try:
            json.dumps(arguments)
        except TypeError as error:
            raise XstabError(f"{gist(error)}. Put a date in quotes.") from None
        try:
            signature = inspect.signature(function)
        except ValueError:  # compiled code may have none
            return
        named = [
            name
            for name, each in list(signature.parameters.items())[len(cls.first) :]
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        ]
        if not any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values()):
            refuse_unknown(arguments, named, kind)
        try:
            signature.bind(*cls.first, **taken(function, **dict.fromkeys(cls.offered)) | arguments)
        except TypeError as error:
            call = ", ".join([*cls.first, "**settings"])
            raise XstabError(f"{kind} cannot be called with ({call}): {error}.") from None


def refuse_unknown(arguments: Iterable[str], known: list[str], kind: str) -> None:
    for key in arguments:
        if key not in known:
            hint = suggest(key, known) if known else "It takes none."
            raise XstabError(f"{kind} has no keyword '{key}'. {hint}")


def taken(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Those of `offered` for which the function has a parameter of that name."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return {}
    return {name: value for name, value in offered.items() if name in parameters}


class OwnShift(Own, Shift):
    function = "xstab.shifts.own:shift"
    first = ("rows", "rng")
    offered = ("labels",)


class OwnUpdate(Own, Update):
    function = "xstab.updates.own:update"
    first = ("model", "rows", "labels")
    offered = ("seed",)

    def functions(self, model: Model) -> dict[str, str]:
        assert model.handler
        given = {"update": self.function, "own_update": self.kind}
        return given | {"fit": f"{model.handler}:update", "load": model.load}

    def options(self, model: Model) -> dict[str, Any]:
        return {"arguments": self.arguments}

    def obstacle(self, model: Model) -> str | None:
        if model.handler:
            return None
        return "an update of your own needs a model of your own, such as lightgbm:LGBMClassifier"


class OwnExplainer(Own, Explainer):
    engines = {None: "xstab.explainers.own:explain"}
    first = ("score", "rows", "background")
    offered = ("rng",)
    reserved = ("rows", "target", "output", "background", "sampling")

    background: Count = 100

    @classmethod
    def of(cls, function: Callable[..., Any], settings: dict[str, Any]) -> Kind:
        return validate(OwnSampler if taken(function, rng=None) else cls, settings)

    def functions(self, model: Model) -> dict[str, str]:
        return {"explain": self.function, "own_explain": self.kind}


class OwnSampler(OwnExplainer, Sampler):
    """It has a parameter `rng`, so the control `explainer` gives it fresh samples."""
