"""What to do next where a figure misses its gate. Each follows "Next step:"."""

REASONS = (
    "give the two models and the rows to `xstab stabilise`, which looks for an update with the new "
    "one's accuracy and the old one's reasons."
)
NATIVE_REASONS = "run `xstab stabilise --explainer native`, which keeps the library's own reasons."
EXPLAINER = "if your letters come from the library's own contributions, set `explainer` to native."
PLANS = (
    "give the same plans or actions to `xstab stabilise`, which looks for an update that honours "
    "them."
)
FLIPS = (
    "give `xstab stabilise` a limit on newly_declined or negative_flip_rate, and it looks for an "
    "update that flips fewer decisions."
)
GAIN = "keep the old model, or train a better challenger."
SCORES = (
    "the new scores lie elsewhere than the old ones. Recalibrate them, or blend the two models."
)
NOISE = "the explainer itself is noisy, so raise `background` or `samples`."
APPROVALS = (
    "find out why that group is approved less often, and whether the old model did the same."
)
