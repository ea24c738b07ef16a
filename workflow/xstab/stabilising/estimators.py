"""`stabilise` of a user's own estimator in a study. Its kind decides the method."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from xstab.config.code import blamed
from xstab.fitting.column_trees import ColumnTrees, on_columns
from xstab.fitting.task import Fitted
from xstab.libraries.combined import Combined
from xstab.model.scorer import Scorer, Untrusted
from xstab.model.trees import Nodes
from xstab.stabilising import linear, trees
from xstab.stabilising.ensemble import can_be_refitted, gather
from xstab.stabilising.methods import is_on_scale
from xstab.stabilising.problem import Course, pose
from xstab.stabilising.remedies import mixed, scale_of
from xstab.stabilising.setting import Setting
from xstab.stabilising.study import pairs_of, setting_of
from xstab.updates.updating import Updating


def refit(updating: Updating, *, strength: float, labels: float, penalty: str) -> Fitted:
    """Boosted trees and logistic regressions are refitted, and anything else is blended."""
    for pair in pairs_of(updating):
        if not (found := strength and setting_of(updating, pair, _without_pipelines)):
            yield pair, updating.models["challenger"].arrays(*pair)
            continue
        setting, adverse = found
        with blamed(f"The model of {updating.model['kind']}"):
            try:
                model = _refitted(setting, adverse, Course([strength], labels), penalty)
            except Untrusted as error:
                share = strength / (1 + strength)
                model = mixed(setting, scale_of(setting), share, 1 - share, 0.0)
                updating.notes.append(
                    f"It is a blend with {share:.0%} of the model before. The challenger cannot be "
                    f"refitted, since {error}."
                )
        held = updating.models["challenger"].scorer(*pair).held
        flat = model.flattened() if isinstance(model, Combined) else model
        yield pair, replace(held, model=flat).arrays()


def _refitted(setting: Setting, adverse: Any, course: Course, penalty: str) -> Any:
    is_linear = setting.new.intake.linear and is_on_scale(setting, setting.new)
    if not (is_linear or can_be_refitted(setting, setting.new)):
        raise Untrusted("it is neither boosted trees nor a linear model of one output")
    problem = pose(setting, adverse, penalty)
    if is_linear:
        return next(linear.refits(problem, [course])).build()
    ensemble = gather(problem)

    def write(nodes: Nodes, bias: float) -> Any:
        if not isinstance(new := setting.models[1], ColumnTrees):
            return ensemble.model(nodes, bias)
        return replace(new, nodes=nodes._replace(column=nodes.column % len(new.columns)), bias=bias)

    return next(trees.refits(ensemble, [course], write)).build()


def _without_pipelines(scorers: list[Scorer], rows: np.ndarray) -> list[Scorer]:
    """Both models as trees of the columns themselves, if one has a Pipeline and both allow it."""
    both = [scorer.held for scorer in scorers]
    if any(each.adapted.intake.transforms or isinstance(each.model, ColumnTrees) for each in both):
        with suppress(Untrusted):
            flat = [replace(each, model=on_columns(each, rows)) for each in both]
            return [replace(scorer, held=held) for scorer, held in zip(scorers, flat, strict=True)]
    return scorers
