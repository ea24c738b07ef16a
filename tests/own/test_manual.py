"""The examples of the manual on extending run as they are written."""

import re

import yaml
from workspace import ROOT, Workspace


def test_the_examples_of_each_kind(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    (config,) = [yaml.safe_load(text) for kind, text in blocks if kind == "yaml"]
    space = Workspace(tmp_path).write(config | {"trials": 1, "draws": 1})
    (tmp_path / "mine.py").write_text("\n".join(text for kind, text in blocks if kind == "python"))
    space.run_here()
    for study, cells in (("mine", 7), ("recent", 1)):
        summary = space.summary(study).query("not shift.str.startswith('control')")
        agreement = summary.query("metric == 'sa' and k == 3")["mean"]
        assert len(agreement) == cells and agreement.between(0.3, 1, "neither").all()
        assert (summary.query("metric == 'auc'")["mean"] > 0.75).all()
