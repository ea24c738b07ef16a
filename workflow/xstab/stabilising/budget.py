"""Which fits a search tries, and how much work it gives them."""

from collections.abc import Sequence
from dataclasses import dataclass

from xstab.stabilising.candidates import (
    AGAINST_FLIPS,
    FOR_DECISIONS,
    FOR_ISSUED,
    FOR_PLANS,
    OF_A_BLEND,
    WITH_LABELS,
    WITH_ROOM,
)


@dataclass(frozen=True)
class Sweep:
    """Fits to the challenger's scores at several strengths, each going on from the one before."""

    strengths: Sequence[float]
    labels: float = 0.0  # the share of the way that each score is moved to the row's label
    old: float = 0.0  # or to the old model's, in log-odds
    second: float = 0.0  # or to a `second_opinion`
    # The weights for each unit of strength. All but the first need something to be `Owed`.
    reasons: float = 1.0
    plans: float = 3.0
    others: float = 1.0  # those that were not issued, as a share of their usual part
    flips: float = 0.0
    room: float = 1.0  # times the usual, that plans are asked to have

    @property
    def is_plain(self) -> bool:
        """It fits the challenger's scores as they are."""
        return not (self.labels or self.old or self.second)

    @property
    def variant(self) -> str:
        """What follows the name of the method."""
        blended = OF_A_BLEND if self.old or self.second else ""
        blended += WITH_LABELS if self.labels else ""
        if self.flips:
            return blended + (AGAINST_FLIPS if self.reasons else FOR_DECISIONS)
        if not self.reasons:
            return blended + (FOR_PLANS if self.others else FOR_ISSUED)
        return blended + WITH_ROOM if self.room > 1 else blended


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much work a search does. The figures in the docs are of the defaults."""

    fewest_rows: int = 10_000  # to fit on. Below that, more are made up
    anchors: int = 4000  # rows whose reasons a fit keeps,
    sampled_anchors: int = 1200  # and as many if a model has no exact values
    background: int = 2000
    # The most weight, beside 1 for the rows, of the old scores on rows that lie off the data.
    off_data: float = 0.15
    plans: int = 5000  # of each kind that a fit is drawn towards,
    sampled_plans: int = 1500  # and as many that are made if the search is not exact
    judged_rows: int = 3000  # the most declined rows that a candidate is judged on,
    sampled_judged_rows: int = 400  # and as many if its values are slow
    first_steps: int = 800  # of a network at a first strength,
    steps: int = 250  # and at each next one
    # Labels, or a blend that averages out the models' noise, can take a fit past the challenger.
    # They can also hold it back, so the rows that choose decide. The first needs no labels.
    refits: Sequence[Sweep] = (
        Sweep((0.1, 0.25, 0.5, 0.8, 1.3, 2.5, 6, 15, 40)),
        Sweep((3, 9, 25, 75, 200), labels=0.3, plans=0.1),
        Sweep((0.15, 0.4, 0.8, 1.5, 3, 8), old=0.15, second=0.45, plans=0.7),
    )
    blends: Sequence[float] = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9)  # the challenger's shares
    tunings: Sequence[Sweep] = (Sweep((0.1, 0.3, 1, 3, 10)), Sweep((0.5, 1, 2, 4), labels=1.0))
    # Once the plans that a fit sees are all honoured, only more room makes others survive.
    roomy: Sequence[Sweep] = (Sweep((0.1, 0.25, 0.5, 0.8), room=2.2),)
    forests: Sequence[Sweep] = (Sweep((0.1, 0.25, 0.5, 1, 2, 4), plans=1),)
    # Where none of those meets the aim with every plan, or keeps a limit on flips, reasons yield.
    for_plans: Sequence[Sweep] = (
        Sweep((0.05, 0.15, 0.5), reasons=0),
        Sweep((0.02, 0.06, 0.2), reasons=0, others=0),
    )
    against_flips: Sequence[Sweep] = (
        Sweep((0.1, 0.25, 0.5, 1, 2.5), old=0.2, flips=1),
        Sweep((0.1, 0.25, 0.5, 1, 2.5), reasons=0, flips=1),
    )
