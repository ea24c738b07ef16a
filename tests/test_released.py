"""A program or config that was written against a release still works. Additions are free."""

import subprocess
import sys

import pandas as pd
import pytest
import surface
import yaml
from workspace import ROOT

import xstab

RELEASES = sorted(path.parent for path in ROOT.glob("tests/released/*/interface.yaml"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


def recorded(release, part):
    return yaml.safe_load((release / "interface.yaml").read_bytes()).get(part, {})


def test_every_call_keeps_its_arguments_their_order_and_their_defaults(release):
    today = surface.signatures()
    for name, then in recorded(release, "signatures").items():
        positional = [p for p in then if p[1] not in ("KEYWORD_ONLY", "VAR_KEYWORD")]
        assert today[name][: len(positional)] == positional, name
        now = {parameter[0]: parameter for parameter in today[name]}
        for called, kind, default in then:  # one that had no default may have gained one
            assert now[called][1] == kind and default in (None, now[called][2]), name
        assert all(p[2] is not None for p in today[name] if p not in then), name


@pytest.mark.parametrize(
    ("part", "find"), [("flags", surface.flags), ("config", surface.config_keys)]
)
def test_every_flag_and_config_key_is_still_there(release, part, find):
    today = find()
    for name, then in recorded(release, part).items():
        assert set(then) <= set(today[name]), name


def test_every_config_key_keeps_its_default(release):
    today = surface.config_defaults()
    for name, then in recorded(release, "defaults").items():
        assert {key: today[name].get(key) for key in then} == then, name


def test_an_audit_keeps_its_files_columns_and_numbers(release, tmp_path):
    assert surface.audit().save(tmp_path) == tmp_path / "report.html"
    (summary, tables), (summary_then, tables_then) = map(
        surface.read_audit, (tmp_path, release / "audit")
    )
    # The date, the libraries in use and the checksums belong to the occasion.
    assert summary_then.pop("provenance", {}).keys() <= summary["provenance"].keys()
    for key, then in summary_then.items():
        assert surface.holds(summary[key], then), key
    for name, then in tables_then.items():
        pd.testing.assert_frame_equal(tables[name].iloc[:, : then.shape[1]], then)


def test_the_public_names_are_what_they_seem_whatever_was_imported_before():
    assert all(callable(getattr(xstab, name)) for name in xstab.__all__ if name != "rope")
    assert issubclass(xstab.XstabError, ValueError)
    assert set(xstab.__all__) <= set(dir(xstab))


def test_importing_and_planning_load_nothing_heavy():
    code = "import sys, xstab, xstab.plan.run, xstab.stages.record; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "numpy", "pyarrow"} & set(loaded)
