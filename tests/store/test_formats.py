"""What each format version stored still opens. Never regenerate `tests/formats`; add to it."""

import pkgutil

import numpy as np
import pytest
from workspace import ROOT, Workspace

import xstab
from xstab.config.models import MODELS
from xstab.report.stability.tables import summary
from xstab.store import header
from xstab.store.manifest import read_manifest
from xstab.store.versions import Version
from xstab.store.weights import StoredModels, write_models


@pytest.fixture(params=range(1, header.FORMAT_VERSION + 1))
def stored(request):
    return Workspace(ROOT / "tests/formats" / str(request.param))


def test_the_config_still_plans(stored):
    assert sum(job.stage == "train" for job in stored.plan().jobs.values()) == 6


def test_the_scores_still_give_the_stored_summary(stored):
    np.testing.assert_allclose(summary(stored.study())["mean"], stored.summary()["mean"])


@pytest.mark.parametrize("model", ["net", "tree", "xgboost"])
def test_the_weights_still_give_the_scores_that_the_attributions_sum_to(stored, model):
    manifest = read_manifest(stored.results, "s")
    cell = next(cell for cell in manifest["cells"] if cell["model"] == model)
    models = StoredModels(stored.results / cell["weights"]["base"])
    data = Version(stored.results / manifest["data"][0])
    load = pkgutil.resolve_name(MODELS[models.header["kind"]].load)
    score = load(models[0, 0], data.features, model=models.header["model"]).scorer("probability")
    values = xstab.load_attributions(stored.results, "s", model=model).query("_trial == 0")
    rows = data.held_out()[np.isin(data.held_out().ids, values["_row"])].values
    expected = score(rows) - score(data.features.reference[None])
    np.testing.assert_allclose(values.iloc[:, 3:].sum(axis=1), expected, atol=1e-6)


def test_weights_that_were_overwritten_are_refused_by_name(tmp_path):
    path, weights = tmp_path / "m.safetensors", np.arange(6.0).reshape(2, 3).T
    write_models({(0, 0): {"w": weights, "b": np.array(1)}}, path, trials=1, draws=1, diverged=[])
    np.testing.assert_array_equal(StoredModels(path)[0, 0]["w"], weights)
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with pytest.raises(xstab.XstabError, match=r"m\.safetensors is damaged.*Delete it"):
        StoredModels(path)[0, 0]


def test_a_later_version_is_refused():
    with pytest.raises(xstab.XstabError, match="Upgrade xstab"):
        header.decode(f'{{"format_version": {header.FORMAT_VERSION + 1}}}', "file")
