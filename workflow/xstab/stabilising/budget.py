"""Which fits a search tries, and how much work it gives them."""

from collections.abc import Sequence
from dataclasses import dataclass

from xstab.stabilising.candidates import OF_A_BLEND, WITH_LABELS


@dataclass(frozen=True)
class Sweep:
    """Fits to the challenger's scores at several strengths, each going on from the one before."""

    strengths: Sequence[float]
    labels: float = 0.0  # the share of the way that each score is moved to the row's label
    old: float = 0.0  # or to the old model's, in log-odds
    second: float = 0.0  # or to a `second_opinion`

    @property
    def variant(self) -> str:
        """What follows the name of the method."""
        blended = OF_A_BLEND if self.old or self.second else ""
        return blended + WITH_LABELS if self.labels else blended


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How much work a search does. The figures in the docs are of the defaults."""

    fewest_rows: int = 10_000  # to fit on. Below that, more are made up
    anchors: int = 4000  # rows whose reasons a fit keeps,
    sampled_anchors: int = 1200  # and as many if a model has no exact values
    background: int = 2000
    # The most weight, beside 1 for the rows, of the old scores on rows that lie off the data.
    off_data: float = 0.15
    judged_rows: int = 3000  # the most declined rows that a candidate is judged on,
    sampled_judged_rows: int = 400  # and as many if its values are slow
    first_steps: int = 800  # of a network at a first strength,
    steps: int = 250  # and at each next one
    # Labels, or a blend that averages out the models' noise, can take a fit past the challenger.
    # They can also hold it back, so the rows that choose decide. The first needs no labels.
    refits: Sequence[Sweep] = (
        Sweep((0.1, 0.25, 0.5, 0.8, 1.3, 2.5, 6, 15, 40)),
        Sweep((3, 9, 25, 75, 200), labels=0.3),
        Sweep((0.15, 0.4, 0.8, 1.5, 3, 8), old=0.15, second=0.45),
    )
    tunings: Sequence[Sweep] = (Sweep((0.1, 0.3, 1, 3, 10)), Sweep((0.5, 1, 2, 4), labels=1.0))
