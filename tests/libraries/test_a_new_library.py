"""A library is added in one place. And the parts of others that xstab leans on are still there."""

import pkgutil
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from lending import NUMBERS, applications, shapley_by_definition
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from small_fits import stabilise

import xstab
from xstab import saved
from xstab.config.models import MODELS
from xstab.config.own_models import FORMS
from xstab.fitting.building import examine
from xstab.libraries.library import Library, numbers_in
from xstab.libraries.recognise import LIBRARIES, read_model
from xstab.libraries.sklearn.trees import PRIVATE_PARTS
from xstab.libraries.torch import modules, programs
from xstab.model.columns import Interface
from xstab.model.model import Model
from xstab.model.trees import LEAF, Trees, joined, tree

ROWS, LABELS = applications(800, 0)
ROWS = ROWS[NUMBERS]


@dataclass
class Rules:
    """Each rule adds its points where two columns are both above their limits."""

    rules: list[tuple[int, float, int, float, float]]

    def points(self, rows):
        x = rows[NUMBERS].to_numpy(float)
        return sum(p * ((x[:, a] > s) & (x[:, b] > t)) for a, s, b, t, p in self.rules) - 0.5


def read(model):
    def trees():
        left, right = [1, LEAF, 3, LEAF, LEAF], [2, LEAF, 4, LEAF, LEAF]
        parts = [
            tree(left, right, [a, 0, b, 0, 0], [s, 0, t, 0, 0], [0, 0, 0, 0, p])
            for a, s, b, t, p in model.rules
        ]
        return Trees.of(joined(parts), "log_odds", partial(numbers_in, dtype=np.float64))

    return Model(
        title="rules",
        predict=lambda rows: expit(model.points(rows)),
        margin=model.points,
        trees=trees,
        interface=Interface(names=NUMBERS),
    )


OLD = Rules([(1, 0.5, 0, 2.0, 1.2), (2, 1.5, 1, 0.2, 0.7), (0, 5.5, 1, 0.1, -0.6)])
NEW = Rules([(1, 0.6, 2, 0.5, 1.0), (2, 1.5, 0, 1.0, 1.6), (0, 5.0, 1, 0.0, -1.6)])


@pytest.fixture
def registered():
    LIBRARIES.insert(0, Library(recognises=lambda model: isinstance(model, Rules), read=read))
    yield
    del LIBRARIES[0]


def test_a_made_up_library_is_explained_exactly(registered):
    rows, background = ROWS[:30], ROWS[30:50]
    values = xstab.explain(NEW, rows, method="tree_shap", background=background, target="log_odds")
    assert values.attrs["exact"]
    wanted = shapley_by_definition(NEW.points, rows, background)
    np.testing.assert_allclose(values[sorted(NUMBERS)], wanted, atol=1e-12)

    result = xstab.compare(OLD, NEW, rows, adverse=1, reference=background, progress=False)
    assert result.settings["new"]["engine"] == "leaves"
    np.testing.assert_allclose(result.new_attributions[sorted(NUMBERS)], wanted, atol=1e-12)
    np.testing.assert_allclose(result.rows["old_score"], expit(OLD.points(rows)))


def test_a_made_up_library_is_refitted(registered):
    result = stabilise(OLD, NEW, ROWS, adverse=1, strength=3, progress=False)
    assert read_model(result.model).title == "Refit of rules"
    scores = result.model.decision_function(ROWS)
    apart = np.std(NEW.points(ROWS) - OLD.points(ROWS))
    assert np.std(scores - NEW.points(ROWS)) > 0
    assert np.std(scores - OLD.points(ROWS)) < apart


def test_every_kind_of_model_can_be_loaded_from_a_pickle():
    assert {kind.load for kind in (MODELS | FORMS).values()} <= set(saved.LOADERS.values())
    for load in set(saved.LOADERS.values()):
        assert saved.LOADERS[load.partition(":")[0].rpartition(".")[2]] == load
        assert callable(pkgutil.resolve_name(load))


@pytest.mark.parametrize("part", ["_predictors", "_preprocessor", "_preprocess_X"])
def test_the_private_parts_of_histogram_boosting(part, monkeypatch):
    model = HistGradientBoostingClassifier(max_iter=2).fit(ROWS, LABELS)
    assert part in PRIVATE_PARTS and hasattr(model, part) and read_model(model).trees
    monkeypatch.setattr(type(model), "__dir__", lambda self: set(object.__dir__(self)) - {part})
    assert read_model(model).trees is None


def test_the_private_class_of_a_tuned_threshold():
    model = TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=2)
    assert model.fit(ROWS, LABELS + 1)._curve_scorer._get_pos_label() == 1
    assert read_model(model).threshold.endswith("of '1'")
    del model._curve_scorer
    assert read_model(model).threshold


def test_the_private_range_of_an_exported_program():
    shapes = [{0: torch.export.Dim("rows", max=40)}]
    program = torch.export.export(
        torch.nn.Linear(3, 1), (torch.zeros(8, 3),), dynamic_shapes=shapes
    )
    example = programs.exported_input(program.module())
    assert hasattr(example.shape[0].node.shape_env, "bound_sympy")
    assert programs.batch_size(example) == 40
    assert programs.batch_size(SimpleNamespace(shape=[object()])) is None


def test_the_names_of_autograds_steps():
    x = torch.ones(2, 2, requires_grad=True)
    steps = {
        modules.SQUASHING: [x.sigmoid(), x.softmax(1)],
        modules.RESHAPING: [
            *(x[None], x[:1].squeeze(0), x.view(4), x.T.reshape(2, 2), x[0], x[:1]),
            *(x.double(), x.clone()),
        ],
        modules.BLENDING: [
            *(torch.cat([x, x]), torch.stack([x, x]), x.mean(1), x.sum(1), x + x, x - x, 1 - x),
            *(-x, 2 * x, x / 2, x.clamp(0, 1)),
        ],
        modules.LINEAR: [torch.nn.Linear(2, 1)(x), x @ x, x @ x[0], x + 1],
    }
    for names, results in steps.items():
        assert all(each.grad_fn.name().startswith(names) for each in results)


def test_the_private_list_of_lightgbms_aliases(monkeypatch):
    import lightgbm

    misspelt = (lightgbm.LGBMClassifier, "m", {"num_leafs": 3})
    with pytest.raises(xstab.XstabError, match="num_leafs"):
        examine(*misspelt)
    monkeypatch.delattr(lightgbm.basic._ConfigAliases, "_get_all_param_aliases")
    assert examine(*misspelt)[0] == "booster"
