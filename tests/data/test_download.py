import hashlib

import pytest
from loopback import Quiet, serving

from xstab.data import download as downloading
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


@pytest.fixture
def asked(monkeypatch):
    """The paths that the site is asked for. Its first answer is a 503, and its second cut short."""
    paths, answer = [], Quiet.do_GET

    def unreliable(handler):
        paths.append(handler.path)
        if handler.path != "/good.csv" or paths.count(handler.path) > 2:
            answer(handler)
        elif paths.count(handler.path) == 1:
            handler.send_error(503)
        else:
            with handler.send_head():
                handler.wfile.write(CONTENT[:3])

    monkeypatch.setattr(Quiet, "do_GET", unreliable)
    monkeypatch.setattr(downloading, "PAUSES", (0, 0, 0))
    return paths


def test_only_a_failure_that_may_pass_is_tried_again(site, asked, tmp_path, capsys):
    urls = [f"{site}/{name}.csv" for name in ("absent", "edited", "good")]
    assert download(tmp_path, "t.csv", urls) == CONTENT
    assert asked == ["/absent.csv", "/edited.csv", *["/good.csv"] * 3]
    assert "100%" in capsys.readouterr().err


def test_retries_come_to_an_end(site, asked, tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "PAUSES", (0, 0))
    with pytest.raises(XstabError, match=r"Could not download t\.csv"):
        download(tmp_path, "t.csv", [f"{site}/good.csv"])
    assert len(asked) == 2
