from itertools import pairwise

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from workspace import ROOT, Workspace, loans

from xstab.cli.main import main
from xstab.cli.run import snakemake_command
from xstab.cli.starter import flow


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Runs `xstab init` on a table. Returns its status, what it printed, and the config."""
    monkeypatch.chdir(tmp_path)

    def run(table, *options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "loans.csv").write_text(text)
        status = main(["init", "loans.csv", "--label", "status", *options])
        config = tmp_path / "config.yaml"
        written = yaml.safe_load(config.read_text()) if config.exists() else None
        return status, " ".join("".join(capsys.readouterr()).split()), written

    return run


def test_init_shows_what_it_understood_and_writes_a_config_that_plans(init, tmp_path):
    table = loans().assign(currency="EUR")
    table.loc[:6, "debt"] = np.nan
    status, said, config = init(table)
    assert status == 0
    assert "240 positive (40.0%), 360 negative" in said
    assert "debt number 7 " in said
    assert "gives the label away" not in said
    assert config["datasets"]["loans"] == {
        "path": "loans.csv",
        "label": {"column": "status", "positive": "late"},
        "drop": ["id", "opened", "currency"],
    }
    shifts = config["studies"]["loans"]["shifts"]
    assert shifts["group"] == {"column": "region", "old": ["north"]}
    assert 0.6 <= (table["opened"] < shifts["temporal"]["cutoff"]).mean() <= 0.7
    assert "report" in Workspace(tmp_path).plan().jobs


@pytest.mark.parametrize(
    "leak",
    [
        lambda late, rng: np.where(late, "sent", "none"),
        lambda late, rng: late * rng.uniform(1, 90, len(late)),
        lambda late, rng: np.where(late, rng.normal(size=len(late)), np.nan),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(init, leak):
    table = loans()
    table["reminder"] = leak(table["status"] == "late", np.random.default_rng(0))
    assert "Warning: 'reminder' gives the label away" in init(table)[1]


def test_scattered_codes_are_left_out_and_only_the_first_year_is_taken_from_the_features(init):
    rng = np.random.default_rng(0)
    years = {name: rng.integers(1997, 2003, 1200) for name in ("yearacc", "yearVeh")}
    table = loans(1200).drop(columns=["id", "opened"]).assign(**years)
    table["case"] = [f"c:{row // 3}" for row in range(1200)]
    config = init(table)[2]
    assert config["datasets"]["loans"]["drop"] == ["case", "yearacc"]
    assert config["studies"]["loans"]["shifts"]["temporal"]["column"] == "yearacc"


def test_init_never_overwrites(init, tmp_path):
    (tmp_path / "config.yaml").write_text("mine: 1")
    assert init(loans())[::2] == (2, {"mine": 1})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "empty"),
        (loans().drop(columns="status"), "no column 'status'"),
        (loans().assign(status="paid"), "only one class"),
        (loans().assign(status=["a", "b", "c"] * 200), "more than two classes"),
        (loans(positives=0.01), "needs 10 of each"),
        (loans().assign(debt=[1.5, np.inf] * 300), "'debt' has an infinite value in data row 2"),
        (loans().assign(opened="03/04/2021"), "On the command line: --date-order."),
    ],
    ids=range(7),
)
def test_a_table_that_cannot_be_used_gets_a_message_and_no_config(init, table, message):
    status, said, config = init(table)
    assert (status, config) == (2, None)
    assert message in said


def test_reading_flags_are_kept_in_the_config(init):
    table = loans().assign(age=[-9, 30, 40] * 200)
    _, said, config = init(table, "--missing", "-9", "--type", "age=category")
    assert "age category 200 2" in said
    dataset = config["datasets"]["loans"]
    assert (dataset["missing"], dataset["types"]) == (["-9"], {"age": "category"})


@pytest.mark.parametrize(
    ("new", "options", "matched"),
    [
        (loans()[100:], [], {"id": "id"}),
        (loans(seed=1), [], {}),  # there the same ids only count the rows
        (loans(seed=1), ["--id", "id"], {"id": "id"}),
    ],
)
def test_a_second_extract_becomes_a_file_shift(init, new, options, matched):
    new.to_csv("new.csv", index=False)
    config = init(loans(), "--new", "new.csv", *options)[2]
    assert config["studies"]["loans"]["shifts"] == {"file": {"path": "new.csv"} | matched}


def test_a_table_of_categories_gets_a_group_shift_and_no_noise(init):
    table = loans()[["home", "region", "status"]].rename(columns={"region": "colour"})
    assert list(init(table)[2]["studies"]["loans"]["shifts"]) == ["group"]


@given(st.text() | st.integers() | st.sampled_from(["No", "null", "1e3", "2021-01-01", "a: b #c"]))
def test_any_name_survives_the_config(name):
    assert yaml.safe_load(flow({"drop": [name]})) == {"drop": [name]}


def test_run_finds_ready_made_studies_and_profiles_and_passes_the_rest_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = snakemake_command(["paper-tables", "--profile", "gpu", "--config", "trials=3"])
    after = dict(pairwise(command))
    assert after["--configfile"] == str(ROOT / "studies/paper-tables.yaml")
    assert after["--profile"] == str(ROOT / "profiles/gpu")
    assert command[-2:] == ["--config", "trials=3"]


@pytest.mark.parametrize(
    "arguments",
    ["-n --cores 1 sub/config.yaml", "--directory sub", "--directory=sub", "-d sub -n"],
)
def test_run_finds_the_users_config_wherever_it_is_named(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Workspace("sub").write({"trials": 1})
    after = dict(pairwise(snakemake_command(arguments.split())))
    assert after["--configfile"] == str(tmp_path / "sub/config.yaml")
