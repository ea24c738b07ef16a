"""How often a history puts a change in the mix of reasons down to each cause, in simulation."""

from collections import Counter

from noise import RECIPES, fitted, table

from xstab.config.audit import AuditOptions
from xstab.history.alone import at_home, explained_alone
from xstab.history.mix import main_reasons, split
from xstab.seeds import stream

ROWS, SHIFT = 2000, 0.5  # of one feature, in standard deviations
PERIODS = {"Nothing": 400, "The model": 50, "The applicants": 50, "Both": 50}
CAUSES = ("neither", "model", "rows", "both")
OPTIONS = AuditOptions.of({"adverse": 1, "progress": False})


def cause(changed: str, trial: int) -> str:
    """Every period has fresh rows. The new model has the weights of two features swapped."""
    home, rows = (table(10 + 2 * trial + at, ROWS)[0] for at in (0, 1))
    if changed in ("The applicants", "Both"):
        rows["x1"] += SHIFT
    old = fitted(RECIPES[0], trial % 10)
    new = fitted(RECIPES[0], trial % 10, planted=True) if changed in ("The model", "Both") else old
    last, before, now = (
        main_reasons(explained_alone(model, own, at_home(model, home, OPTIONS)))
        for model, own in ((old, home), (old, rows), (new, rows))
    )
    return split(last, before, now, stream(trial, "mix")).cause


if __name__ == "__main__":
    print("| What changes | Periods | Noise | The model | The applicants | Both |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, count in PERIODS.items():
        found = Counter(cause(name, trial) for trial in range(count))
        print("|", " | ".join(map(str, [name, count, *(found[each] for each in CAUSES)])), "|")
