"""A user's torch module in a study."""

import numpy as np
import pytest
import torch
from own_code import judged, own_study
from scipy.special import logit

import xstab

SOURCE = """
from torch import nn


class Net(nn.Module):
    def __init__(self, inputs, outputs, width=8):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.Dropout(0.1), nn.Tanh(),
            nn.Linear(width, outputs),
        )

    def forward(self, rows):
        return self.layers(rows)


def squashed(inputs):
    return nn.Sequential(nn.Linear(inputs, 1), nn.Sigmoid())


def halve(model, rows, labels):
    assert rows.shape[0] == labels.shape[0]
    for weights in list(model.parameters())[-2:]:
        weights.data /= 2
    return model
"""


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    models = {
        "net": {"kind": "mine.py:Net", "training": {"epochs": 3, "learning_rate": [0.1, 1e30]}},
        "line": {
            "kind": "mine.py:squashed",
            "training": {
                "epochs": 150,
                "batch_size": 1000,
                "learning_rate": 3,
                "weight_decay": 0.001,
            },
        },
        "logistic": {"weight_decay": 0.001},
    }
    updates = {"retrain": {}, "finetune": {"epochs": 1}, "halve": {"kind": "mine.py:halve"}}
    return own_study(
        tmp_path_factory.mktemp("modules"),
        source=SOURCE,
        models=models,
        updates=updates,
        explainers={"saliency": {"rows": 10}},
        controls=["order", "init"],
    ).run_here()


def scores(space, model, update="retrain", **more):
    fitted = xstab.load_model(space.results, "s", model=model, update=update, **more)
    return fitted.predict_proba(judged(space))[:, 1]


def test_a_line_with_a_sigmoid_trains_to_scikit_learns_logistic_regression(space):
    np.testing.assert_allclose(scores(space, "line"), scores(space, "logistic"), atol=0.01)


def test_an_update_gets_the_module(space):
    name = "net[training.learning_rate=0.1]"
    old, new = (logit(scores(space, name, "halve", base=base)) for base in (True, False))
    np.testing.assert_allclose(new, old / 2, atol=1e-5)


def test_trials_differ_and_a_diverged_module_is_named(space):
    name = "net[training.learning_rate=0.1]"
    assert np.abs(scores(space, name) - scores(space, name, trial=1)).max() > 0.01
    diverged = space.summary().query("metric == 'diverged'").groupby("model")["mean"].max()
    assert diverged[diverged > 0].index.tolist() == ["net[training.learning_rate=1e+30]"]


def test_a_module_is_trained_and_explained_by_the_rules_that_get_a_gpu(space):
    jobs = [job for job in space.plan().jobs.values() if "-net" in job.name]
    assert {job.rule for job in jobs} == {"train", "explain", "score"}


def test_the_same_seed_gives_the_same_module_whatever_ran_before(space):
    plan = space.plan()
    job = next(
        j for j in plan.jobs.values() if j.label == "Training net[training.learning_rate=0.1]"
    )
    before = scores(space, "net[training.learning_rate=0.1]", base=True)
    (space.folder / job.output).unlink()
    torch.manual_seed(123)
    space.run_here()
    assert scores(space, "net[training.learning_rate=0.1]", base=True).tolist() == before.tolist()


def test_stabilise_fine_tunes_a_module(tmp_path, monkeypatch):
    space = own_study(
        tmp_path,
        source=SOURCE,
        trials=1,
        models={"line": {"kind": "mine.py:squashed", "training": {"epochs": 1}}},
        updates={"stabilise": {"strength": 0.1}, "retrain": {}},
        explainers={"saliency": {"rows": 5}},
        reasons={"adverse": "late", "decline_rate": 0.4, "rows": 60},
    ).run_here()
    old, new = scores(space, "line", base=True), scores(space, "line")
    assert 0 < np.abs(scores(space, "line", "stabilise") - new).mean() < np.abs(old - new).mean()
