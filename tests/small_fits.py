from dataclasses import replace

import xstab
from xstab.stabilising.budget import Budget, Sweep

# The same methods, on fewer rows and in fewer steps.
SMALL = Budget(
    fewest_rows=1500,
    anchors=400,
    sampled_anchors=150,
    background=200,
    sampled_judged_rows=40,
    first_steps=150,
    steps=40,
    refits=(Sweep((0.3, 1, 3, 30)), Sweep((3,), labels=0.3), Sweep((3,), old=0.35)),
    roomy=(Sweep((0.3,), room=2),),
    plans=1000,
    sampled_plans=300,
)


def stabilise(*given, **options):
    """Beside a fit at one strength, the blends would only be shown."""
    budget = replace(SMALL, blends=()) if options.get("strength") else SMALL
    return xstab.stabilise(*given, **{"budget": budget} | options)
