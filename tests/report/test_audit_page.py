"""The audit's page, as a validator works in it."""

import numpy as np
import pandas as pd
import pytest
from browser import DESKTOP, PHONE, needs_browser, visit
from lending import hand_worked, linear

import xstab
from xstab.report.audit import chart, lookup

IDS = ["</script><script>x()</script>", "<script>", 'a"b <!-- é', "007", "007"]
NAMES = {"a": "</script>", "b": "<img src=x onerror=x()>", "c": "{{ c }}"}


def odd_audit(**options):
    _, _, rows = hand_worked()
    old, new = (
        linear(-1, **dict(zip(NAMES.values(), w, strict=True))) for w in ([2, 1, -1], [1, 2, -1])
    )
    rows = rows.rename(columns=NAMES)
    return xstab.compare(
        old, new, rows.assign(key=IDS), adverse=1, id="key", reference=rows[:1] * 0, **options
    )


def found(frame, id):
    frame.evaluate("document.getElementById('found').replaceChildren()")
    frame.fill("#row-id", id)
    frame.press("#row-id", "Enter")
    return " ".join(frame.wait_for_selector("#found:not(:empty)").inner_text().split())


@needs_browser
@pytest.mark.parametrize(("width", "framed"), [(DESKTOP, False), (PHONE, False), (DESKTOP, True)])
def test_a_row_is_found_by_its_id_and_drawn(tmp_path, width, framed):
    result = odd_audit()
    page = result.save(tmp_path)
    if framed:
        page.write_text(f"<!doctype html><meta charset=utf-8>{result._repr_html_()}", "utf-8")

    def use(frame):
        assert "2 rows have this id" in found(frame, "007")
        assert "No row has this id. These contain it: 007" in found(frame, "07")
        assert f"Row {IDS[2]}" in found(frame, IDS[2])
        frame.click("table [data-id='<script>']")
        frame.wait_for_selector("h3:text-is('Row <script>')")
        text = found(frame, IDS[0])
        a, b, c = NAMES.values()
        assert f"{a} +6.00 +3.00 {b} +1.00 +2.00 {c} -1.00 -1.00" in text
        assert f"{a} 3 {b} 1 {c} 1" in text
        widths = frame.eval_on_selector_all("#found .bar", "all => all.map(b => b.offsetWidth)")
        assert np.divide(widths, widths[0]) == pytest.approx(
            np.array([6, 3, 1, 2, 1, 1]) / 6, abs=0.03
        )

    seen = visit(page, width, use=use)
    assert seen.problems == []
    assert seen.text.split("?")[1].strip().startswith("The main reason changes for 33.3%")
    assert result.provenance["checksums"]["rows"] in seen.text


def test_a_page_to_pass_around_holds_no_row():
    old, new, rows = hand_worked()
    rows = rows.set_axis([f"customer-{n}" for n in range(5)])
    pages = [
        xstab.compare(old, new, rows, adverse=1, page_rows=kept).to_html() for kept in (True, False)
    ]
    assert [("customer-" in page, "<script" in page) for page in pages] == [
        (True, True),
        (False, False),
    ]
    assert "leaves out every row" in pages[1]


@needs_browser
def test_100_000_rows_fit_in_10_mb_and_the_last_can_be_found(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(100_000, 12)), columns=[*"abcdefghijkl"])
    old, new = (linear(-1, **dict(zip(rows, rng.normal(1, 0.3, 12), strict=True))) for _ in "ab")
    rows.index = [f"{n:016x}" for n in rng.integers(2**62, size=len(rows))]
    result = xstab.compare(old, new, rows, adverse=1)
    (page := tmp_path / "report.html").write_text(result.to_html(), "utf-8")
    assert page.stat().st_size < 10_000_000
    order = lookup.by_interest(result.rows)

    def use(frame):
        assert "no room for this row's values" in found(frame, rows.index[order[-1]])
        row = rows.iloc[order[30_000]]
        assert f"a {row['a']:.7g} b {row['b']:.7g}" in found(frame, row.name)

    assert "reasons of 100,000 of the 100,000 rows, and the values" in visit(page, use=use).text


def test_the_ribbons_count_the_rows_that_go_from_each_reason_to_each_other():
    """Nine reasons go, so the three rarest are drawn as one."""
    swaps = pd.DataFrame({"old_reason": [*"abcdefghi", "a"], "new_reason": [*"xxxxxxxxy", "y"]})
    flow = chart.flow(swaps.assign(rows=[9, 8, 7, 6, 5, 4, 3, 2, 1, 5]))
    went = {"a": 14, "b": 8, "c": 7, "d": 6, "e": 5, "f": 4, "(3 others)": 6}
    assert [(end.name, end.rows) for end in flow.old] == list(went.items())
    assert [(end.name, end.rows) for end in flow.new] == [("x", 44), ("y", 6)]
    assert [50 * each.size for each in flow.ribbons] == pytest.approx([9, 5, 8, 7, 6, 5, 4, 5, 1])
    to_y = [flow.ribbons[at].right - flow.new[1].top for at in (1, -1)]
    assert to_y == pytest.approx([0, 5 / 50]) and flow.ribbons[1].left == pytest.approx(9 / 50)


@needs_browser
def test_the_charts_are_drawn_to_scale_with_the_users_names_as_text(tmp_path):
    """Of the three rows that both decline, one goes from the first reason to the second."""
    result, (a, b, _) = odd_audit(), NAMES.values()
    main = result.reasons.set_index("feature").loc[[a, b], ["old_main", "new_main"]]

    def use(frame):
        bars, flow = frame.locator(".drawing .chart").first, frame.locator("svg").first
        names = bars.locator(".name").all_inner_texts()
        widths = np.array([bar.bounding_box()["width"] for bar in bars.locator(".bar").all()])
        wanted = main.loc[names].to_numpy().ravel()
        assert widths / widths.max() == pytest.approx(wanted / wanted.max(), abs=0.01)
        assert flow.locator("text").all_text_contents()[1::2] == [f"{a}: 1", f"{b}: 1"]
        ribbon, block = (flow.locator(kind).first.bounding_box() for kind in ("path", "rect"))
        assert ribbon["height"] == pytest.approx(block["height"], abs=1)

    assert visit(result.save(tmp_path), PHONE, use=use).problems == []


def test_the_picture_comes_before_the_findings_and_only_sa_is_unfolded():
    page = odd_audit().to_html()
    assert page.index('label="Changes of the main reason"') < page.index("<h2>Findings")
    unfolded, folded = (
        page.split("Agreement of the attributions")[1].split("</details>")[0].split("<details>")
    )
    assert unfolded.count("<tr><td") == 1 and "<td>sa<" in unfolded and folded.count("<tr><td") == 9
