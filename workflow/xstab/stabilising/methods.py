"""Every update that is worth trying for two models. The challenger's kind decides the method."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from xstab.errors import listing
from xstab.libraries.adapted import Adapted
from xstab.model.scorer import Untrusted
from xstab.stabilising import linear, monotone, trees
from xstab.stabilising.ensemble import Ensemble, can_be_refitted, gather
from xstab.stabilising.problem import Course, pose
from xstab.stabilising.remedies import (
    Candidate,
    blends,
    mixed,
    pinned,
    recalibrated,
    scale_of,
)
from xstab.stabilising.setting import Setting

# Labels, or a blend that averages out both models' noise, can take a fit past the challenger. They
# can also hold it back, so the rows that choose decide. Without labels only the first is tried.
REFITS = (
    Course((0.1, 0.25, 0.5, 0.8, 1.3, 2.5, 6, 15, 40)),
    Course((3, 9, 25, 75, 200), labels=0.3),
    Course((0.3, 0.8, 2, 6, 15), old=0.35),
)
TUNINGS = (Course((0.1, 0.3, 1, 3, 10)), Course((0.5, 1, 2, 4), labels=1.0))


def candidates(
    setting: Setting,
    adverse: np.ndarray | None,
    strength: float | None,
    notes: list[str],
) -> Iterator[Candidate]:
    """Those that keep reasons by design, and then the simple remedies. `notes` is added to."""
    new, ensemble = setting.new, None
    if setting.dropped:
        notes.append(
            f"The result does not read {listing(setting.dropped)}, which the challenger dropped. "
            "Where it uses the old model, each is held at a typical value."
        )
    refits, tunings = (_tried(each, setting, adverse, strength) for each in (REFITS, TUNINGS))
    try:
        if new.intake.module is not None and new.scorer(setting.probe).module is not None:
            from xstab.stabilising import networks

            problem = pose(setting, adverse)
            for course in tunings:
                network, start = (networks.network_of(problem) for _ in range(2))
                yield from networks.tuned(problem, network, start, course)
            yield from networks.more_epochs(problem)
        elif new.intake.linear and is_on_scale(setting, new):
            yield from linear.refits(pose(setting, adverse), refits)
        elif can_be_refitted(setting, new):
            ensemble = gather(pose(setting, adverse))
            notes += _about_constraints(ensemble)
            yield from trees.refits(ensemble, refits, ensemble.model)
        else:
            raise Untrusted(
                "it is not boosted trees, a linear model of one output or a torch module"
            )
    except Untrusted as error:
        notes.append(f"The challenger cannot be refitted, since {error}. It can only be blended.")

    if ensemble is not None and ensemble.old is not None and not setting.old.intake.chosen:
        yield from trees.remedies(ensemble, ensemble.model)
    elif broken := _broken_constraints(setting, ensemble):
        notes.append(
            f"No blend was tried: the challenger is monotone in {listing(broken)}, and the old "
            "model is not."
        )
    else:
        scale = scale_of(setting)
        mix = partial(mixed, setting, scale)
        if adverse is not None and (scale == "log_odds" or setting.outcome.is_number):
            scorer = setting.old.scorer(setting.probe, setting.target)
            old = setting.turn * scorer.raw(pinned(setting, setting.pair.rows))
            yield from recalibrated(setting, mix, old, setting.labels(adverse))
        yield from blends(setting, mix, scale, plain=not setting.dropped)


def _tried(
    courses: Sequence[Course], setting: Setting, adverse: np.ndarray | None, strength: float | None
) -> Sequence[Course]:
    if strength:
        return [Course([strength])]
    blends = is_on_scale(setting, setting.old)
    return courses[:1] if adverse is None else [c for c in courses if blends or not c.old]


def is_on_scale(setting: Setting, model: Adapted) -> bool:
    return setting.outcome.is_number or model.scorer(setting.probe).logistic


def _about_constraints(ensemble: Ensemble) -> list[str]:
    columns = ensemble.problem.setting.pair.codec.columns
    names = [columns[at] for at in np.flatnonzero(ensemble.constraints)]
    note = f"Every tree of the challenger is monotone in {listing(names)}, and so is the result."
    return [note] if names else []


def _broken_constraints(setting: Setting, ensemble: Ensemble | None) -> list[str]:
    """The columns in which the challenger is held to one direction, and the old model goes back."""
    rows, codec = pinned(setting, setting.pair.rows), setting.pair.codec
    old, new = (model.scorer(setting.probe) for model in setting.pair.models)
    rules = dict(enumerate(ensemble.constraints)) if ensemble else {}
    if ensemble is None and monotone.declares_constraints(setting.models[1]):
        numeric = set(setting.new.positions.tolist()) - set(codec.levels)
        rules = {at: monotone.swept(new, rows, at) % monotone.BOTH for at in sorted(numeric)}
    turn = monotone.RISES if setting.turn > 0 else monotone.FALLS
    return [
        str(codec.columns[at])
        for at, rule in rules.items()
        if rule and monotone.through(turn, monotone.swept(old, rows, at)) & ~rule
    ]
