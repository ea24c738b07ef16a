"""What `stabilise` found, in words, for the terminal and the page."""

import math
from collections.abc import Iterator

import pandas as pd

from xstab.audit import text as audit
from xstab.metrics.intervals import Measure
from xstab.metrics.words import capital, metric_name, percent, with_interval
from xstab.stabilising import candidates
from xstab.stabilising.search import Search

NAMES = {
    candidates.REFIT: "a refit at strength {:g}",
    candidates.TUNE: "a fine-tuning at strength {:g}",
    candidates.REFIT + candidates.WITH_LABELS: "a refit with labels at strength {:g}",
    candidates.REFIT + candidates.OF_A_BLEND: "a refit of a blend at strength {:g}",
    candidates.TUNE + candidates.WITH_LABELS: "a fine-tuning with labels at strength {:g}",
    candidates.BLEND: "a blend with {:.0%} of the challenger",
    candidates.ROUNDS: "the old model with {:.0f} more rounds",
    candidates.EPOCHS: "the old model with {:.0f} more epochs",
    candidates.RECALIBRATE: "the old model, recalibrated",
    candidates.KEEP: "the old model",
    candidates.RETRAIN: "the challenger",
}
FLATTERY = (
    "Rows that either model was trained on flatter it, and with it the gain. Give recent rows that "
    "neither has seen."
)
LISTED = 5  # changes of reason


def name_of(method: str, setting: float) -> str:
    return NAMES[method].format(setting)


def verdict(search: Search) -> str:
    if search.method is None:
        return _nothing_found(search)
    if not search.is_new:
        gain = search.quality_gain
        why = "scores the rows just as it does"
        if gain.rows:
            change = with_interval(gain, "+z.3f", "ends")
            quality = metric_name(search.quality)
            why = f"is not shown to be better: it changes the {quality} by {change}"
        return f"Keep the old model. The challenger {why}."
    before = search.review["challenger"]
    if "result" not in search.review:
        kept = percent(before["same_reasons"].value)
        return f"Use the challenger as it is. It keeps {kept} of the sets of reasons."
    after = search.review["result"]
    part = after["gain"].value
    share = "" if math.isnan(part) else f", and has {part:z.0%} of the challenger's gain"
    gates = "" if search.audit.passed else " It misses a gate."
    return (
        f"The result is {name_of(search.method, search.setting)}. On rows that took no part in "
        f"making it, it keeps {_share(after['same_reasons'])} of the sets of reasons where the "
        f"challenger keeps {_share(before['same_reasons'])}{share}.{gates}"
    )


def _nothing_found(search: Search) -> str:
    aim, points = search.aim, search.frontier
    points = points[(points["gain"] > 0) & (points["method"] != candidates.RECALIBRATE)]
    if aim.keep is None:
        text = f"Nothing keeps more reasons than the challenger with {aim.gain:.0%} of its gain."
        points = points[points["kept"] > search.frontier["kept"].iloc[1]].nlargest(1, "gain")
    else:
        text = f"Nothing that gains on the old model keeps {aim.keep:.0%} of the sets of reasons."
        points = points.nlargest(1, "kept")
    for point in points.itertuples():
        text += (
            f" The nearest is {name_of(point.method, point.setting)}, which keeps "
            f"{percent(point.kept)} with {point.gain:.0%} of the gain."
        )
    return f"{text} No model was made."


def _share(figure: Measure) -> str:
    return percent(figure.value) if figure.rows else "an unknown share"


def review_table(search: Search) -> pd.DataFrame:
    explainer = search.audit.settings["explainer"]
    titles = {
        "gain": "Share of the gain",
        search.quality: metric_name(search.quality),
        "same_reasons": f"Same set of reasons ({explainer})",
        "same_main_reason": f"Same main reason ({explainer})",
        "same_reasons_by_lime": "Same set by lime, which no fit sees",
        "advice_holds": "The old model's advice holds",
    }
    if not search.quality_gain.rows:
        del titles[search.quality]
    if not search.audit.decides:
        del titles["advice_holds"]
    columns = {
        capital(side): [_cell(figures[n], ".3f" if n == search.quality else "z.1%") for n in titles]
        for side, figures in search.review.items()
    }
    return pd.DataFrame({"Figure": list(titles.values())} | columns)


def _cell(figure: Measure, form: str) -> str:
    if math.isnan(figure.value):
        return "unknown"
    is_exact = math.isclose(figure.ci_low, figure.ci_high)
    return format(figure.value, form) if is_exact else with_interval(figure, form, "ends")


def frontier_table(search: Search) -> pd.DataFrame:
    points = search.frontier
    names = [capital(name_of(*point)) for point in points[["method", "setting"]].to_numpy()]
    columns = {
        "Candidate": [
            f"{name} (chosen)" if chosen else name
            for name, chosen in zip(names, points["chosen"], strict=True)
        ]
    }
    for title, name in {
        "Gain": "gain",
        "Same set": "kept",
        "Same main": "kept_main",
        "Declined": "declined",
    }.items():
        if name in points:
            columns[title] = ["" if math.isnan(part) else f"{part:z.0%}" for part in points[name]]
    if points[search.quality].notna().any():
        columns[metric_name(search.quality)] = points[search.quality].map("{:.3f}".format).tolist()
    return pd.DataFrame(columns)


def statements(search: Search) -> Iterator[str]:
    swaps = search.audit.replacements.query("kind == 'set'").head(LISTED)
    if search.is_new and len(swaps):
        changes = "; ".join(
            f"'{swap.old_reason}' to '{swap.new_reason}' in {swap.rows:,}"
            for swap in swaps.itertuples()
        )
        yield (
            "The reasons that still change show where the data may really have moved. By rows, the "
            f"commonest changes are: {changes}."
        )
    fit, choose, report = search.parts.values()
    yield (
        f"Candidates were fitted on {fit:,} rows, and the frontier is measured on another "
        f"{choose:,}. The audit is of {'the result' if search.is_new else 'the challenger'}, on a "
        f"further {report:,}."
    )
    quality = metric_name(search.quality)
    if search.gain_by == search.quality:
        yield f"Gain is the share of the challenger's gain in {quality} over the old model."
    elif len(search.frontier) > 2:
        why = ""
        if search.quality_gain.rows:
            why = f" The rows that choose do not show a gain in {quality}."
        yield (
            f"Gain is closeness to the challenger: the share of its gain in {quality} if its "
            f"scores were the truth.{why}"
        )
    if search.method == candidates.KEEP and search.quality_gain.rows:
        yield "More rows may show a gain. To stabilise the challenger anyway, leave out the label."
    if search.is_new and search.threshold is not None:
        yield f"With the result, decline from a score of {search.threshold:g}."
    yield from search.notes


def as_text(search: Search) -> str:
    tables = [review_table(search)]
    if len(search.frontier) > 2:
        tables.append(frontier_table(search))
    warnings = [f"Warning: {warning}" for warning in (FLATTERY, *search.audit.warnings)]
    gates = [str(check) for check in search.audit.gates]
    last = audit.paragraphs([list(statements(search)), warnings, gates])
    return "\n\n".join([audit.paragraphs([[verdict(search)]]), *map(_aligned, tables), last])


def _aligned(table: pd.DataFrame) -> str:
    """With the first column flush left."""
    first = table.columns[0]
    width = table[first].str.len().max()
    table = table.assign(**{first: table[first].str.ljust(width)})
    return table.rename(columns={first: first.ljust(width)}).to_string(index=False)
