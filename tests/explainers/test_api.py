"""`xstab.explain` and `xstab.agreement` on the forms in which callers hold their rows."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from workspace import loans

import xstab

ROWS = pd.get_dummies(loans(80)[["income", "debt", "home"]])
LATE = loans(80)["status"] == "late"


def test_a_module_takes_dummies_as_numbers():
    module = torch.nn.Linear(4, 1)
    found = xstab.explain(module, ROWS, method="saliency", background=ROWS, target="log_odds")
    expected = module.weight.detach().numpy()[0] * ROWS.astype(float).std(ddof=0)
    np.testing.assert_allclose(found.iloc[0], expected, rtol=1e-5)


def test_tree_shap_takes_dummies_as_numbers():
    forest = RandomForestClassifier(3, random_state=0).fit(ROWS, LATE)
    by_tree, by_kernel = (
        xstab.explain(forest, ROWS[:5], method=method, background=ROWS[5:15])
        for method in ("tree_shap", "kernel_shap")
    )
    np.testing.assert_allclose(by_tree, by_kernel, atol=1e-6)


def test_a_function_of_tensors_gets_tensors():
    rows, weights = torch.tensor([[1.0, 2.0]]), torch.tensor([3.0, -1.0])
    found = xstab.explain(
        lambda x: torch.mv(x, weights), rows, method="kernel_shap", background=torch.zeros(1, 2)
    )
    np.testing.assert_allclose(found, [[3, -2]], rtol=1e-6)


def test_slopes_against_one_background_row_come_with_a_warning():
    with pytest.warns(UserWarning, match="per unit"):
        xstab.explain(lambda x: x[:, 0], np.ones((1, 2)), method="lime", background=np.zeros(2))


def test_what_cannot_be_explained_says_why():
    model = AdaBoostClassifier(n_estimators=2).fit(ROWS, LATE)
    with pytest.raises(xstab.XstabError, match=r"(?s)AdaBoostClassifier.*Use kernel_shap"):
        xstab.explain(model, ROWS, method="tree_shap", background=ROWS)
    with pytest.raises(xstab.XstabError, match="sparse matrix spans 10,000,000,000 cells"):
        xstab.explain(model, sparse.eye(100_000).tocsr(), method="lime", background=ROWS)


def test_tables_of_different_rows_are_not_compared():
    with pytest.raises(xstab.XstabError, match="share only 2 of 4"):
        xstab.agreement(ROWS[:4], ROWS[2:6], k=2)
