"""An audit, and each model's part of one, is read back as it was written."""

import json
import shutil
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from lending import NUMBERS, applications, before_and_after, graded, hand_worked, linear
from sklearn.linear_model import LinearRegression, LogisticRegression
from workspace import ROOT

import xstab
from xstab.audit.api import settled
from xstab.audit.conclusions import conclude
from xstab.audit.evidence import Evidence, Explained
from xstab.store.tables import read_frame, write_frame

OLD, NEW, ROWS = hand_worked()
TEXTS = ["007", "NA", "=1+1", "nan", "1e3"]
FIRST_RELEASE = ROOT / "tests/released/0.1.0/audit"


def with_everything(**options):
    old, new, *twins = (
        LogisticRegression().fit(rows[NUMBERS], bad)
        for rows, bad in (applications(200, seed) for seed in range(4))
    )
    rows, bad = applications(100, 9)
    rows = rows.assign(bad=bad, key=[*TEXTS, *map(str, range(95))], region=np.resize(TEXTS, 100))
    options |= {"fail_under": {"within_noise": 1, "auc_gain": 0, "worst_group_sa": 0.1}}
    options |= {"fail_over": {"l2": np.inf}, "twins": twins, "label": "bad"}
    return xstab.compare(old, new, rows, adverse=1, id="key", group="region", **options)


def of_regressors():
    old, new = (
        LinearRegression().fit(rows[NUMBERS], loss)
        for rows, _, loss in (graded(100, seed) for seed in (0, 1))
    )
    return xstab.compare(old, new, graded(40, 2)[0], adverse="low")


def of_tables():
    table = ROWS.set_axis(["id", "score", "declined"], axis="columns")
    return xstab.compare(table, table[::-1].set_axis(table.index), adverse=1)


def with_nobody_declined():
    return xstab.compare(OLD, NEW, ROWS, adverse=1, threshold=1, fail_under={"same_reasons": 0.5})


@pytest.mark.parametrize(
    "make",
    [
        with_everything,
        lambda: with_everything(gate_on="interval", page_rows=False),
        of_regressors,
        of_tables,
        with_nobody_declined,
    ],
)
def test_an_audit_loads_whole(tmp_path, make):
    result = make()
    page = result.save(tmp_path).read_text("utf-8")
    loaded = xstab.load_audit(str(tmp_path))
    for field in fields(result):
        ours, theirs = getattr(loaded, field.name), getattr(result, field.name)
        if isinstance(theirs, pd.DataFrame | pd.Series):
            both = [pd.DataFrame(each) for each in (ours, theirs)]
            typed = bool(both[1].shape[1])  # pyarrow 18 gives no type to a list of no columns
            pd.testing.assert_frame_equal(*both, check_exact=True, check_column_type=typed)
        else:
            assert repr(ours) == repr(theirs), field.name  # since NaN is not equal to itself
    assert (loaded.to_dict(), str(loaded), loaded.to_html()) == (
        result.to_dict(),
        str(result),
        page,
    )


def test_ids_and_groups_keep_their_text(tmp_path):
    rows = ROWS.assign(key=TEXTS, region=TEXTS)
    xstab.compare(OLD, NEW, rows, adverse=1, id="key", group="region").save(tmp_path)
    loaded = xstab.load_audit(tmp_path)
    assert loaded.rows["id"].tolist() == loaded.old_attributions.index.tolist() == TEXTS
    assert loaded.groups["group"].tolist() == sorted(TEXTS)


@pytest.mark.parametrize("page_rows", [True, False])
def test_the_rows_own_values_are_stored_only_for_the_page(tmp_path, page_rows):
    rows = ROWS + 0.123
    xstab.compare(OLD, NEW, rows, adverse=1, page_rows=page_rows).save(tmp_path)
    stored = [pd.read_parquet(path).select_dtypes(float) for path in tmp_path.glob("*.parquet")]
    assert any(np.isin(table, rows).any() for table in stored) == page_rows


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, "two", None, 4, "five"], dtype=object),
        pd.cut([1, 2, 3, 4, 5], [0, 2, 5]),
        pd.Categorical([1, 2, 1, None, 2]),
        pd.arrays.SparseArray([0, 0, 1.5, 0, 0]),
    ],
)
def test_values_that_parquet_has_no_type_for_still_show_on_the_page(tmp_path, column):
    result = xstab.compare(OLD, NEW, ROWS, adverse=1)
    page = replace(result, values=result.values.assign(advice_holds=column)).save(tmp_path)
    assert xstab.load_audit(tmp_path).to_html() == page.read_text("utf-8")


def test_a_stabilised_folder_loads_as_its_audit(tmp_path):
    old, new, rows = before_and_after(LogisticRegression, count=400)
    result = xstab.stabilise(old, new, rows, adverse=1, label="bad", strength=1, progress=False)
    result.save(tmp_path)
    loaded = xstab.load_audit(tmp_path)
    assert loaded.to_dict() == result.audit.to_dict()
    pd.testing.assert_frame_equal(loaded.new_attributions, result.audit.new_attributions)


def test_the_first_releases_audit_loads_with_what_it_has_and_is_saved_again(tmp_path):
    shutil.copytree(FIRST_RELEASE, tmp_path, dirs_exist_ok=True)
    saved = json.loads((FIRST_RELEASE / "summary.json").read_bytes())
    for _ in range(2):
        loaded = xstab.load_audit(tmp_path)
        found = loaded.to_dict()
        assert all(found[key] == saved[key] for key in saved.keys() - {"gates", "xstab"})
        assert str(loaded.gates[0]) == "Gate passed: sa is 1.000, which is at least 0.5."
        assert loaded.old_attributions.empty
        assert loaded.advice.empty
        assert (loaded.provenance, loaded.explained) == ({}, {})
        for shown in (" ".join(str(loaded).split()), loaded.save(tmp_path).read_text("utf-8")):
            assert "did not store the attributions" in shown
    for path in FIRST_RELEASE.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / path.name), pd.read_csv(path))


def test_rows_that_only_an_earlier_page_holds_are_not_lost(tmp_path):
    def row_data(page):
        return next(
            line for line in page.read_text("utf-8").splitlines() if 'id="row-data"' in line
        )

    before = row_data(with_everything().save(tmp_path))
    rows, header = read_frame(tmp_path / "rows.parquet")
    for name in ("old_explained.parquet", "new_explained.parquet", "row_details.parquet"):
        del header["checksums"][name]  # which leaves the folder as the second release wrote it
        (tmp_path / name).unlink()
    write_frame(rows, tmp_path / "rows.parquet", **header)
    for _ in range(2):
        loaded = xstab.load_audit(tmp_path)
        assert loaded.values.empty
        assert row_data(loaded.save(tmp_path)) == before


def edited(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        (".", shutil.rmtree, "holds no audit"),
        ("summary.json", lambda path: path.write_text("[1]"), "is of something else"),
        ("summary.json", lambda path: path.write_text('{"gates": ['), "damaged or cut short"),
        ("summary.json", lambda path: edited(path, b'version": 1', b'version": 9'), "Upgrade"),
        ("summary.json", lambda path: edited(path, b'"value": 0.', b'"value": 1.'), "was changed"),
        ("summary.json", lambda path: edited(path, b'"counts"', b'"sums"'), "damaged"),
        ("summary.json", lambda path: shutil.copy(FIRST_RELEASE / path.name, path), "not of the"),
        ("rows.parquet", lambda path: path.unlink(), "rows.parquet is missing"),
        ("rows.parquet", lambda path: path.write_bytes(path.read_bytes()[:99]), "damaged"),
        ("old_explained.parquet", lambda path: path.unlink(), "lost 'old_explained.parquet'"),
    ],
)
def test_a_folder_that_is_no_whole_audit_is_refused(tmp_path, name, spoil, words):
    with_nobody_declined().save(tmp_path / "audit")
    spoil(tmp_path / "audit" / name)
    with pytest.raises(xstab.XstabError, match=words):
        xstab.load_audit(tmp_path / "audit")


def test_an_audit_is_a_function_of_two_stored_explanations(tmp_path):
    twin = linear(-1, a=2, b=2, c=-1)
    keywords = {"adverse": 0, "threshold": 0.3, "reference": ROWS[:1] * 0}
    for name, model in {"old": OLD, "new": NEW, "twin": twin}.items():
        xstab.compare(model, model, ROWS, **keywords).explained["old"].save(tmp_path / name)
    old, new, other = (Explained.load(tmp_path / name) for name in ("old", "new", "twin"))
    np.testing.assert_allclose(old.values, ROWS * [-2, -1, 1], atol=1e-9)
    assert str(old.policy) == "the probability of class '0' is 0.3 or more"

    found = conclude(Evidence(ids=old.ids, old=old, new=new, twins=[other]), *settled(keywords))
    wanted = xstab.compare(OLD, NEW, ROWS, twins=[twin], **keywords)
    pd.testing.assert_frame_equal(found.rows, wanted.rows)
    pd.testing.assert_frame_equal(found.twins, wanted.twins)
    assert found.save(tmp_path / "audit").is_file()
    with pytest.raises(xstab.XstabError, match="not explained on the same rows"):
        Evidence(ids=old.ids, old=old, new=replace(new, ids=new.ids[::-1]))
    with pytest.raises(xstab.XstabError, match="does not hold a model's explained rows"):
        Explained.load(tmp_path / "audit/rows.parquet")
