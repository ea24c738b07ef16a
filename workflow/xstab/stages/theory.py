"""Measure both sides of Theorem 1, Lemma 1 and Theorem 2 for each pair of networks."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from xstab.data.features import Features
from xstab.fitting.network import label_tensor
from xstab.metrics.tally import Tally
from xstab.plan.job import Job
from xstab.seeds import stream
from xstab.store.scores import Quantity, write_scores
from xstab.store.versions import Sample, Version
from xstab.store.weights import StoredModels
from xstab.theory import (
    Net,
    equal_subsamples,
    gradient_lipschitz,
    hungarian_distance,
    input_lipschitz,
    one_output,
    path_norm,
    regularised_loss,
    theorem1_bound,
    theorem2_bound,
)


def run(job: Job) -> None:
    settings = job.settings
    base, updated = (StoredModels(job.inputs[side]) for side in ("base", "updated"))
    base_data, updated_data = (Version(job.inputs[f"{side}_data"]) for side in ("base", "updated"))
    features, model = base_data.features, base.header["model"]
    gamma = model["weight_decay"] / 2  # PyTorch's weight decay is the gradient of gamma |theta|^2

    def tensors(sample: Sample) -> tuple[Tensor, Tensor]:
        values = torch.tensor(features.one_hot(sample.values))
        return values, label_tensor(sample.labels, features.outcome)

    rng = stream(settings["seed"], "theory")
    held_out = Version(job.inputs["held_out"]).held_out(settings["side"])
    rows = tensors(held_out[rng.permutation(len(held_out))[: settings["rows"]]])[0].double()
    normal_rows = torch.tensor(rng.standard_normal(tuple(rows.shape)))

    old_rows = base_data.training()
    olds = [Net.of(base[trial, 0], model["beta"]) for trial in range(base.trials)]
    lipschitz = [input_lipschitz(net, *tensors(old_rows), features.outcome) for net in olds]
    old_loss = [regularised_loss(net, *tensors(old_rows), gamma, features.outcome) for net in olds]

    tally = Tally(updated.trials, updated.draws)
    for draw in range(updated.draws):
        new_rows = updated_data.training(draw)
        distances = _distances(old_rows, new_rows, features, settings)
        for trial, old in enumerate(olds):
            pair, scores = (trial, draw), dict(distances)
            if pair not in updated.diverged and (trial, 0) not in base.diverged:
                new = Net.of(updated[pair], model["beta"])
                new_loss = regularised_loss(new, *tensors(new_rows), gamma, features.outcome)
                scores["input_lipschitz"] = lipschitz[trial]
                scores["theorem1_bound"] = theorem1_bound(
                    lipschitz[trial], scores["hungarian_distance"], old_loss[trial], new_loss, gamma
                )
                scores |= _along_the_line(old, new, rows, normal_rows, settings["points"])
            for name, value in scores.items():
                tally.add(pair, Quantity(name), value)
    write_scores(tally.margins(), job.output)


def _distances(old: Sample, new: Sample, features: Features, settings: dict) -> dict[str, float]:
    rng = stream(settings["seed"], "matching")

    def between(a: Sample, b: Sample, aligned: bool) -> float:
        outcome = features.outcome
        ours, theirs = outcome.strata(a.labels), outcome.strata(b.labels)
        i, j = equal_subsamples(ours, theirs, settings["matched_rows"], rng, aligned=aligned)
        left, right = (features.one_hot(side.values) for side in (a[i], b[j]))
        if outcome.is_number:  # which is matched as one more coordinate
            left = np.hstack([left, outcome.wanted(a.labels[i])])
            right = np.hstack([right, outcome.wanted(b.labels[j])])
        return hungarian_distance(left, ours[i], right, theirs[j])

    if np.array_equal(old.ids, new.ids) and np.array_equal(old.labels, new.labels):
        return {"hungarian_distance": between(old, new, True)}
    # Two samples of the same data are far apart too, so that distance is the one to compare with.
    return {
        "hungarian_distance": between(old, new, False),
        "hungarian_distance_null": between(old, old, False),
    }


def _along_the_line(
    old: Net, new: Net, rows: Tensor, normal: Tensor, points: int
) -> dict[str, float]:
    line, distance = old.towards(new, points), float((old.theta - new.theta).norm())
    outputs, moved, constant = old.outputs(rows), 0.0, 0.0
    several = outputs.shape[1] > 2  # then each row is explained for the class that `old` predicts
    classes = outputs.argmax(dim=1) if several else outputs.new_zeros(len(rows), dtype=torch.long)
    for position in classes.unique().tolist():
        own, share = rows[classes == position], float((classes == position).double().mean())
        chosen = (position,) if several else ()
        first, last, *nets = (replace(n, chosen=chosen) for n in (old, new, *line))
        moved += share * float((first.gradient(own) - last.gradient(own)).norm(dim=1).mean())
        constant += share * gradient_lipschitz(nets, own)
    scores = {
        "theta_distance": distance,
        "gradient_distance": moved,
        "gradient_lipschitz": constant,
        "lemma1_bound": constant * distance,
    }
    if several:  # Theorem 2 is about a network of one output
        return scores
    scores["path_norm"] = path_norm(one_output(old))
    if old.beta is not None and len(old.layers()[0]) == 2:  # smooth, with one hidden layer
        line = [one_output(net) for net in line]
        scores["theorem2_constant"] = gradient_lipschitz(line, normal)
        scores["theorem2_bound"] = theorem2_bound(line, old.beta)
    return scores
