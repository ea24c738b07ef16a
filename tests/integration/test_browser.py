"""The browser check finds what it says it finds."""

from browser import PHONE, needs_browser, visit

pytestmark = needs_browser


def test_a_sound_page_has_no_problems_and_its_folded_text_is_read(tmp_path):
    page = tmp_path / "a page é.html"
    page.write_text("<!doctype html><a id=top href=#top>&lt;up&gt;</a><details>folded</details>")
    seen = visit(page, PHONE)
    assert seen.problems == []
    assert "<up>" in seen.text
    assert "folded" in seen.text


def test_each_kind_of_fault_is_found(tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        "<!doctype html><script>throw Error('ran')</script><img src=absent.png alt=lost>"
        "<a href=#nowhere onclick=''>link</a><div style='width: 900px'>wide</div>"
    )
    found = visit(page, PHONE).problems
    assert f"request: {(tmp_path / 'absent.png').as_uri()}" in found
    assert {"console: ran", "broken image: lost", "dead link: #nowhere"} <= set(found)
    assert sum(problem.startswith("script") for problem in found) == 2
    assert any(problem.startswith("sideways") for problem in found)
