"""The text of the config that `xstab init` writes."""

import json
import re
from dataclasses import dataclass
from typing import Any

from xstab.config.models import Model
from xstab.data.outcome import Outcome
from xstab.metrics.words import metric_name
from xstab.shifts.suggest import Suggestion, chosen

STEPS = 3000  # of SGD for each network: enough to converge, and a few seconds' work
KERNEL_SHAP = "kernel_shap: { rows: 100 }"
TREE_SHAP = {
    "binary": "tree_shap: { rows: 500, target: log_odds, background: 100 }",
    "multiclass": "tree_shap: { rows: 500, target: margin, background: 100 }",
    "regression": "tree_shap: { rows: 500, background: 100 }",
}
ROUNDS = "finetune: { rounds: 20, learning_rate: 0.02 }"
MOST_ALTERNATIVES = 3
NOISE = "gaussian: { sigma: 0.1 } # noise, in standard deviations"
YAML_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
CONTROLS = {
    "rolling": "[init] # the noise of another seed. Add resample for a verdict on the shift",
    "natural": "[resample, order] # the same update with no shift: how much is noise?",
    "synthetic": "[rounding, order] # the same update with no shift: how much is noise?",
}

TEMPLATE = """\
# Written by `xstab init`. Check it, then start it with `xstab run`.
seed: 0
trials: 5 # base models; a verdict needs at least 5
draws: 5 # random versions of a synthetic shift; fewer give very wide intervals

datasets:
  {name}:
{dataset}

studies:
  {name}:
    dataset: {name}
    shifts:
{shifts}
    models: # gains are measured from the first, so make it the one that you train today
{models}
    updates:
{updates}
      # stabilise: {{ strength: 3 }} # refits to keep each row's `reasons`
    explainers:
{explainers}
    # reasons: {reasons} # measure reason codes, and rank by them
    top_k: [{k}]
    controls: {controls}
    recommend: {{ tolerance: 0.01 }} # the {quality} that you would give up for stability
"""


@dataclass(frozen=True)
class Recipe:
    """What to train, and how to update and explain it, as lines of YAML."""

    models: list[str]
    updates: list[str]
    explainers: list[str]


def built_in(rows: int, task: str, *, rolling: bool) -> Recipe:
    """Boosted trees come first. A rolling shift multiplies the work, so it gets only those."""
    trees = [
        "boosted: &boosted { kind: xgboost, max_depth: 4, subsample: 0.8 }",
        "shallow: { <<: *boosted, max_depth: 2 }",
    ]
    if rolling:
        return Recipe(trees, ["retrain: {}", ROUNDS], [TREE_SHAP[task]])
    batch, epochs = _schedule(rows)
    network = (
        f"network: {{ kind: mlp, depth: 3, epochs: {epochs}, batch_size: {batch}, "
        "learning_rate: 0.1, weight_decay: 0.001 }"
    )
    linear = "linear: {}" if task == "regression" else "logistic: {}"
    models = [*trees, "ensemble: { <<: *boosted, members: 3 }", network, linear]
    tuning = f"finetune: {{ rounds: 20, epochs: {max(1, epochs // 4)}, learning_rate: 0.02 }}"
    return Recipe(models, ["retrain: {}", tuning], [KERNEL_SHAP])


def own(kind: str, model: Model, rows: int, task: str) -> Recipe:
    """For a user's model, which the config calls `kind`."""
    batch, epochs = _schedule(rows)
    training, updates = "", ["retrain: {}"]
    if model.is_network:
        training = f", training: {{ epochs: {epochs}, batch_size: {batch}, learning_rate: 0.1 }}"
        updates.append(f"finetune: {{ epochs: {max(1, epochs // 4)}, learning_rate: 0.01 }}")
    elif "rounds" in model.offers:
        updates.append(ROUNDS)
    elif "epochs" in model.offers:
        updates.append("finetune: { epochs: 5 }")
    explainer = TREE_SHAP[task] if "rounds" in model.offers else KERNEL_SHAP
    return Recipe([f"production: {{ kind: {kind}{training} }}"], updates, [explainer])


def _schedule(rows: int) -> tuple[int, int]:
    batch = 32 if rows < 2000 else 128 if rows < 200_000 else 512
    return batch, min(max(round(STEPS * batch / (0.8 * rows)), 3), 40)


def starter(
    name: str,
    dataset: dict[str, Any],
    remarks: dict[str, str],
    shifts: list[Suggestion],
    recipe: Recipe,
    *,
    features: int,
    outcome: Outcome,
) -> str:
    """`remarks` are comments on keys of `dataset`. Shifts that are not chosen are comments."""
    active = chosen(shifts)
    lines = [_shift(s, _name(s)) for s in active]
    lines.append(f"# {NOISE}" if active else NOISE)
    others = [s for s in shifts if s not in active][:MOST_ALTERNATIVES]
    lines += ["# " + _shift(s, f"by_{_slug(s.settings['column'])}") for s in others]

    axes = {"shifts": lines, **vars(recipe)}
    rolling = any(shift.settings["kind"] == "rolling" for shift in active)
    keys = [
        f"{key}: {flow(value)}" + (f" # {remarks[key]}" if key in remarks else "")
        for key, value in dataset.items()
    ]
    decline = {"adverse": list(outcome.classes[-1:]) or "positive", "decline_rate": 0.3}
    return TEMPLATE.format(
        reasons=flow({"adverse": "high"} if outcome.is_number else decline),
        quality=metric_name(outcome.quality),
        name=flow(_slug(name)),
        dataset="\n".join(f"    {line}" for line in keys),
        **{axis: "\n".join(f"      {line}" for line in each) for axis, each in axes.items()},
        k=max(1, min(3, features - 1)),
        controls=CONTROLS["rolling" if rolling else "natural" if active else "synthetic"],
    )


def flow(value: Any) -> str:
    """YAML on one line. Text is quoted, unless YAML cannot take it for anything else."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w.-]*", value)
    if is_word and value.lower() not in YAML_KEYWORDS:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)


def _name(shift: Suggestion) -> str:
    """Periods such as 2021Q3 are text, so a `group` shift divides them."""
    kind: str = shift.settings["kind"]
    return "periods" if shift.in_time and kind == "group" else kind


def _shift(shift: Suggestion, name: str) -> str:
    settings = dict(item for item in shift.settings.items() if item != ("kind", name))
    sizes = f" # {shift.old:,} old rows, {shift.new:,} new" if shift.old else ""
    return f"{name}: {flow(settings)}{sizes}"


def _slug(text: str) -> str:
    slug = re.sub(r"[\W_]+", "_", text.casefold()).strip("_")[:40].strip("_") or "table"
    return "logs_table" if slug == "logs" else slug  # results/logs is taken
