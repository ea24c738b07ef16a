"""The part of a starter config that says what to train, and how to update and explain it."""

from dataclasses import dataclass

from xstab.config.models import Model

STEPS = 3000  # of SGD for each network: enough to converge, and a few seconds' work
KERNEL_SHAP = "kernel_shap: { rows: 100 }"
TREE_SHAP = {
    "binary": "tree_shap: { rows: 500, target: log_odds, background: 100 }",
    "multiclass": "tree_shap: { rows: 500, target: margin, background: 100 }",
    "regression": "tree_shap: { rows: 500, background: 100 }",
}
ROUNDS = "finetune: { rounds: 20, learning_rate: 0.02 }"


@dataclass(frozen=True)
class Recipe:
    """Each axis as lines of YAML."""

    models: list[str]
    updates: list[str]
    explainers: list[str]


def built_in(rows: int, task: str, *, rolling: bool) -> Recipe:
    """Boosted trees come first. A chain multiplies the work, so it gets only those."""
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
    """`kind` is as the config is to spell it."""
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
