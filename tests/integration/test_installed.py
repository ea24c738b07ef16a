"""xstab installed outside its checkout, with the test environment lending its dependencies."""

import subprocess
import sys
import sysconfig
import venv

import pandas as pd
import pytest
import yaml
from browser import DESKTOP, PHONE, needs_browser, visit
from workspace import Workspace, checkout, loans, study

ODD_NAMES = {
    "income": "=SUM(A1) prix $x^{2}$",
    "debt": "<script>alert(1)</script>",
    "age": "âge {0} 'a' \"b\" $HOME",
    "status": "état: {final}",
}


def call(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def install(folder, source):
    """The `xstab` command of a new environment."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    alone = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    call(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *alone, source)
    found = call(folder / "bin/python", "-c", "import xstab; print(xstab.__file__)", cwd=folder)
    assert found.startswith(str(packages))
    return folder / "bin/xstab"


def test_from_a_git_url_with_the_bundled_data_studies_and_profiles(tmp_path):
    source = checkout(tmp_path / "source")
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (["init"], ["add", "."], [*identity, "commit", "--message", "All"]):
        call("git", *command, cwd=source)
    xstab = install(tmp_path / "env", f"git+{source.as_uri()}")

    space = Workspace(tmp_path / "work")
    assert "softplus" in call(xstab, "run", "--dry-run", cwd=space.folder)
    plan = call(xstab, "run", "paper-tables", "-n", "-p", "--profile", "gpu", cwd=space.folder)
    assert "Summarising who-retrain" in plan and "--gpus 1" in plan

    space.write(study(dataset="adult", models=["logistic"]))
    call(xstab, "run", "--until", "summarise", "--config", "trials=1", cwd=space.folder)
    auc = space.summary().query("metric == 'auc'").squeeze()
    assert (auc["mean"], auc["pairs"]) == (pytest.approx(0.83, abs=0.02), 2)


@pytest.fixture(scope="module")
def own_table(tmp_path_factory):
    """`xstab init`, then `xstab run`, from a wheel, on odd names and 3% positives."""
    top = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", top, checkout(top / "source"))
    xstab = install(top / "my {env}", next(top.glob("*.whl")))

    space = Workspace(top / "prêts {2024} $HOME 'a' \"b\" <script>")
    table = loans(3000, positives=0.03).drop(columns="region").rename(columns=ODD_NAMES)
    table.to_csv(space.folder / "=my {loans}.csv", index=False, sep=";", decimal=",")
    call(xstab, "init", "=my {loans}.csv", "--label", ODD_NAMES["status"], cwd=space.folder)

    config = yaml.safe_load(space.config.read_bytes())
    entry = config["studies"]["my_loans"]
    flat = {"kind": "logistic", "weight_decay": 1000}
    entry["models"] = {"=a $b$ {c} <script>": {"kind": "logistic"}, "flat": flat}
    entry |= {"updates": ["retrain"], "explainers": ["kernel_shap"], "controls": []}
    entry["shifts"] = {"temporal": {"column": "opened", "cutoff": "2021-09-01"}}
    space.write(config)
    return space, " ".join(call(xstab, "run", cwd=space.folder).split())


def test_the_terminal_recommends_the_model_that_predicts_both_classes(own_table):
    _, said = own_table
    # The dates are random, so an update has nothing to gain.
    assert "Recommendation: Keep the base model, =a $b$ {c} <script>, as it is." in said
    assert "flat with retrain is ruled out, as it predicts one class." in said


def test_names_stay_text_in_every_table(own_table):
    space, _ = own_table
    features = pd.read_csv(space.results / "my_loans/features.csv")
    expected = {"'" + ODD_NAMES["income"], ODD_NAMES["debt"], ODD_NAMES["age"], "home"}
    assert set(features["feature"]) == expected
    assert set(features["model"]) == {"'=a $b$ {c} <script>", "flat"}
    auc = space.summary("my_loans").query("metric == 'auc'").set_index("model")["mean"]
    assert auc["=a $b$ {c} <script>"] > 0.85


@needs_browser
@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_report_offline_in_a_browser(own_table, width):
    space, _ = own_table
    page = visit(space.results / "report.html", width)
    assert page.problems == []
    assert page.images == len(list(space.results.glob("*/figures/*.png"))) > 0
    assert "When =a $b$ {c} <script> is retrained" in page.text[:200]
