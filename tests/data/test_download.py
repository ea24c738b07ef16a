import hashlib

import pytest
from loopback import serving

from xstab.data.download import fetch
from xstab.errors import XstabError
from xstab.store.atomic import atomic

CONTENT = b"a,b\n1,2\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.delenv("XSTAB_DATA_MIRROR", raising=False)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/good.csv").write_bytes(CONTENT)
    (tmp_path / "site/edited.csv").write_bytes(CONTENT + b"3,4\n")
    with serving(tmp_path / "site") as address:
        yield address


def download(folder, name, urls):
    target = folder / "downloads" / name
    with atomic(target) as temporary:
        fetch(name, hashlib.sha256(CONTENT).hexdigest(), urls, temporary, shown_as=target)
    return target.read_bytes()


def test_a_later_address_makes_up_for_a_missing_or_edited_file(site, tmp_path):
    urls = [f"{site}/{name}.csv" for name in ("absent", "edited", "good")]
    assert download(tmp_path, "t.csv", urls) == CONTENT


def test_a_failure_says_which_file_to_put_where_and_leaves_nothing(site, tmp_path):
    with pytest.raises(XstabError) as caught:
        download(tmp_path, "t.csv", [f"{site}/absent.csv", f"{site}/edited.csv"])
    for part in ("absent.csv: HTTP 404", "edited.csv: the wrong checksum", "XSTAB_DATA_MIRROR"):
        assert part in str(caught.value)
    assert f"save it as {tmp_path}/downloads/t.csv" in str(caught.value)
    assert not list((tmp_path / "downloads").iterdir())


def test_the_mirror_is_tried_first_and_checked(site, tmp_path, monkeypatch):
    monkeypatch.setenv("XSTAB_DATA_MIRROR", str(tmp_path / "site"))
    assert download(tmp_path, "good.csv", [f"{site}/absent.csv"]) == CONTENT
    assert download(tmp_path, "unmirrored.csv", [f"{site}/good.csv"]) == CONTENT
    with pytest.raises(XstabError, match=r"edited\.csv has the wrong checksum"):
        download(tmp_path, "edited.csv", [f"{site}/good.csv"])
