from itertools import pairwise

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from workspace import ROOT, Workspace, loans, snapshots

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


def years(low=1989, high=2012):
    return np.random.default_rng(1).integers(low, high + 1, 600)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ApprovalFY", years()),
        ("booked", years()),
        ("booked", years(2019, 2021) * 100 + years(1, 12)[::-1]),
        ("booked", years() * 10_000 + 315),
    ],
    ids=range(4),
)
def test_a_time_is_found_by_its_values_and_is_no_feature(init, name, values):
    table = loans().drop(columns="opened").assign(YOB=years(1940, 1990), **{name: values})
    config = init(table)[2]
    shift = config["studies"]["loans"]["shifts"]["temporal"]
    assert (shift["column"], config["datasets"]["loans"]["drop"]) == (name, ["id", name])
    assert 0.6 <= (values < shift["cutoff"]).mean() <= 0.7


@pytest.mark.parametrize("values", [years(1500, 2500), years() + 0.5, years(200_000, 201_000)])
def test_amounts_near_2000_are_no_time(init, values):
    config = init(loans().drop(columns="opened").assign(rent=values))[2]
    assert config["datasets"]["loans"]["drop"] == ["id"]


@pytest.mark.parametrize(
    "periods",
    [
        ["2009-10", "2010-11", "2011-12"],
        ["2009\u201310", "2010\u201311", "2011\u201312"],
        ["2020M9", "2020M10", "2021M1"],
    ],
)
def test_periods_stay_text_and_the_last_are_new(init, periods, tmp_path):
    config = init(loans().drop(columns="opened").assign(term=periods[::-1] * 200))[2]
    shift = config["studies"]["loans"]["shifts"]["periods"]
    assert shift == {"kind": "group", "column": "term", "old": periods[:2]}
    assert "report" in Workspace(tmp_path).plan().jobs


def test_time_takes_any_number_in_place_of_the_date(init):
    config = init(loans().assign(wave=np.arange(600) // 60 / 4), "--time", "wave")[2]
    assert config["studies"]["loans"]["shifts"]["temporal"] == {"column": "wave", "cutoff": 1.5}
    assert config["datasets"]["loans"]["drop"] == ["id", "opened", "wave"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time opend", "Did you mean 'opened'"),
        ("--time home", "'home' is text"),
        ("--time status", "cannot be the --time"),
        ("--time same", "10 rows of each class on both sides"),
        ("--entity regoin", "Did you mean 'region'"),
        ("--entity region", "needs 10 or more"),
    ],
)
def test_a_time_or_entity_that_cannot_serve_is_refused(init, options, message):
    status, said, config = init(loans().assign(same=1), *options.split())
    assert (status, config) == (2, None)
    assert message in said


@pytest.mark.parametrize(
    ("name", "prefix", "options"),
    [
        ("customer", "", []),
        ("Account No.", "", []),
        ("party_id", "", []),
        ("kunde", "K", []),
        ("kunde", "", ["--entity", "kunde"]),
    ],
)
def test_an_identifier_that_repeats_becomes_the_entity(init, name, prefix, options, tmp_path):
    table = snapshots().assign(branch_id=np.arange(3000) % 37, line_id=np.arange(3000))
    table[name] = prefix + table.pop("customer").astype(str)
    dataset = init(table, *options)[2]["datasets"]["loans"]
    assert dataset["entity"] == name
    assert "report" in Workspace(tmp_path).plan().jobs


@pytest.mark.parametrize(
    ("table", "doubted"),
    [
        (snapshots().rename(columns={"customer": "kunde"}), "kunde"),
        (snapshots().assign(ref=lambda t: t.pop("customer").factorize()[0] ** 3), "ref"),
        (loans().assign(branch_id=np.arange(600) % 37), "branch_id"),
        (loans().assign(customer_age=years(20, 70)), None),
        (loans().assign(amount=years(1, 70) * 5000), None),
    ],
    ids=range(5),
)
def test_a_column_that_may_be_the_entity_is_warned_of(init, table, doubted):
    _, said, config = init(table)
    assert "entity" not in config["datasets"]["loans"]
    assert f"Warning: '{doubted}' repeats" in said if doubted else "repeats" not in said


def test_a_huge_value_is_named_with_the_flag_that_mends_it(init, tmp_path):
    table = loans()
    table.loc[16, "debt"] = -1e30
    said = init(table)[1]
    assert "Column 'debt' has -1e+30 in data row 17" in said
    (tmp_path / "config.yaml").unlink()
    (flag,) = [word for word in said.split() if word.startswith("--missing")]
    said = init(table, flag)[1]
    assert "debt number 1 " in said
    assert "far from" not in said


def test_init_never_overwrites(init, tmp_path):
    (tmp_path / "config.yaml").write_text("mine: 1")
    assert init(loans())[::2] == (2, {"mine": 1})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "empty"),
        (loans().drop(columns="status"), "no column 'status'"),
        (loans().assign(status="paid"), "only one class"),
        (loans().assign(status=[f"case {n}" for n in range(600)]), "too many for classes"),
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


def test_the_starter_puts_boosted_trees_first(init):
    models = init(loans())[2]["studies"]["loans"]["models"]
    assert next(iter(models.values()))["kind"] == "xgboost"


@pytest.mark.parametrize(
    ("rows", "days", "every", "start"),
    [(3000, 1400, "quarter", "2021-07-01"), (3000, 300, "month", "2019-05-01")],
)
def test_a_date_with_enough_periods_gets_a_rolling_shift(init, tmp_path, rows, days, every, start):
    dates = np.datetime64("2019-01-01") + np.arange(rows) * days // rows
    shifts = init(loans(rows).assign(opened=dates))[2]["studies"]["loans"]["shifts"]
    assert shifts == {"rolling": {"column": "opened", "every": every, "start": start}}
    assert "report" in Workspace(tmp_path).plan().jobs


@pytest.mark.parametrize(
    ("body", "updates", "explainer"),
    [
        ("return __import__('lightgbm').LGBMClassifier()", 2, "tree_shap"),
        ("return __import__('sklearn.ensemble').ensemble.BaggingClassifier()", 1, "kernel_shap"),
        ("return __import__('torch').nn.Linear(inputs, 2)", 2, "kernel_shap"),
    ],
    ids=range(3),
)
def test_init_writes_a_study_of_the_users_model(init, tmp_path, body, updates, explainer):
    (tmp_path / "my model.py").write_text(f"def make(inputs):\n    {body}\n")
    assert init(loans(), "--model", "my model.py:make", "-o", "sub/config.yaml")[0] == 0
    study = Workspace(tmp_path / "sub").plan().config["studies"]["loans"]
    assert [model["kind"] for model in study["models"]] == ["../my model.py:make"]
    assert (len(study["updates"]), study["explainers"][0]["kind"]) == (updates, explainer)


def test_a_model_that_is_not_there_gets_a_message_and_no_config(init):
    status, said, config = init(loans(), "--model", "mine.py:make")
    assert (status, config, "--model: there is no file" in said) == (2, None, True)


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
