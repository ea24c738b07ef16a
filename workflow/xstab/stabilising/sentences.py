"""What `stabilise` found, in words, for the terminal and the page."""

import math
from collections.abc import Iterator

from xstab.errors import counted
from xstab.metrics.intervals import UNDEFINED, Measure
from xstab.metrics.words import metric_name, percent, with_interval
from xstab.saved import Combined
from xstab.stabilising import candidates
from xstab.stabilising.review import HONOURED
from xstab.stabilising.search import Search

NAMES = {
    candidates.REFIT: "a refit at strength {:g}",
    candidates.TUNE: "a fine-tuning at strength {:g}",
    candidates.REFIT + candidates.WITH_LABELS: "a refit with labels at strength {:g}",
    candidates.REFIT + candidates.OF_A_BLEND: "a refit of a blend at strength {:g}",
    candidates.TUNE + candidates.OF_A_BLEND: "a fine-tuning of a blend at strength {:g}",
    candidates.TUNE + candidates.WITH_LABELS: "a fine-tuning with labels at strength {:g}",
    candidates.BLEND: "a blend with {:.0%} of the challenger",
    candidates.ROUNDS: "the old model with {:.0f} more rounds",
    candidates.EPOCHS: "the old model with {:.0f} more epochs",
    candidates.RECALIBRATE: "the old model, recalibrated",
    candidates.KEEP: "the old model",
    candidates.RETRAIN: "the challenger",
}
LISTED = 5  # changes of reason
WIDEST = 0.8  # interval of a share of the gain that still says something


def name_of(method: str, setting: float) -> str:
    purpose = candidates.purpose_of(method)
    name = NAMES[method.removesuffix(purpose)]
    return name.replace(" at strength", f"{purpose} at strength").format(setting)


def gain_title(search: Search) -> str:
    is_gain = search.gain_by == search.quality
    return "Share of the challenger's gain" if is_gain else "Closeness to the challenger"


def shows_gain(search: Search) -> bool:
    """Whether the result's share of the gain was measured well enough, or else its closeness."""
    gain = search.review.get("result", {}).get("gain", UNDEFINED)
    if search.gain_by != search.quality:
        return not math.isnan(gain.value)
    return gain.value >= 0 and gain.ci_high - gain.ci_low <= WIDEST


def verdict(search: Search) -> str:
    gates = "" if search.audit.passed else " It misses a gate."
    if search.method is None:
        return _nothing_found(search)
    if not search.is_new:
        why = _no_gain(search) or "The challenger scores the rows just as it does."
        return " ".join([f"Keep the old model.{gates}", *_honoured(search), why])
    before = search.review["challenger"]["same_reasons"]
    if "result" not in search.review:
        parts = [
            "Use the challenger as it is.",
            _qualities(search),
            f"It keeps {_share(before)} of the sets of reasons.",
        ]
    else:
        after, gain = search.review["result"], ""
        if shows_gain(search) and search.gain_by == search.quality:
            gain = f"It has {after['gain'].value:z.0%} of the challenger's gain."
        parts = [
            f"The result is {name_of(search.method, search.setting)}.",
            _qualities(search),
            gain,
            f"It keeps {_share(after['same_reasons'])} of the sets of reasons where the challenger "
            f"keeps {_share(before)}.",
        ]
    parts += _honoured(search)
    if search.quality_gain.ci_low <= 0 and search.gain_by != search.quality:
        parts.append(_no_gain(search))
    if search.has_own_threshold:
        parts.append(f"To decline as many rows, it has its own threshold of {search.threshold}.")
    if isinstance(search.model, Combined):
        parts.append("The challenger's own class cannot hold it, so it needs xstab to be loaded.")
        if search.model.nodes is None:
            parts.append("It holds both models whole, and so grows with each update.")
    return " ".join(filter(None, parts)) + gates


def _honoured(search: Search) -> Iterator[str]:
    """Nothing without plans."""
    before, after = search.review["challenger"], search.review.get("result", {})
    counts = search.plans or {}
    if held := counts.get("honoured", 0) + counts.get("broken", 0):
        yield _of_the_issued(search, counts, held)
    elif HONOURED in after:
        yield (
            f"Of the plans of applicants whom no fit saw, it honours {_share(after[HONOURED])} "
            f"where the challenger honours {_share(before[HONOURED])}."
        )
    if counts.get("set_aside") and held:
        yield f"That leaves out {counted(counts['set_aside'], 'plan')} in set_aside.csv."
    elif counts.get("set_aside"):
        yield (
            "It is held to none of the issued plans, since all are set aside. Check that the "
            "advice is the old model's, at this threshold."
        )


def _of_the_issued(search: Search, counts: dict[str, int], held: int) -> str:
    if counts["broken"]:
        why = "" if search.aim.strength is not None else ", which is the most within the aim"
        return (
            f"It honours only {counts['honoured']:,} of {counted(held, 'issued plan')}{why}. "
            f"exceptions.csv lists the other {counts['broken']:,}, to be honoured by exception."
        )
    text = f"It honours all {held:,} issued plans" if held > 1 else "It honours the issued plan"
    if counts["at_targets"] == held:
        return f"{text} at the targets. Nothing beyond those was promised or checked."
    beyond = "at every point that was tried beyond them" if counts["sampled"] else "beyond them"
    but = (
        f", but for {counts['at_targets']:,} with no promise beyond" if counts["at_targets"] else ""
    )
    return f"{text} at the targets and {beyond}{but}."


def _price(search: Search) -> Iterator[str]:
    if not (price := search.price):
        return
    is_issued = search.plans and search.plans["issued"] > search.plans["set_aside"]
    judged = counted(price.plans, "issued plan" if is_issued else "plan")
    text = (
        f"The price of the plans: of {judged}, the result approves {price.rescued:,} against the "
        "challenger's judgement."
    )
    if price.rescued:
        text += (
            f" The challenger's mean score for those is {price.mean_score:.3g}, at a threshold of "
            f"{price.threshold:.3g}."
        )
    if price.rescued and not math.isnan(price.extra):
        text += (
            f" If each of their applicants follows one, it expects {price.expected:,.1f} adverse "
            f"outcomes among them. That is {price.extra:,.1f} more than among as many at the "
            "threshold, whose place they take."
        )
    yield text


def _set_aside(search: Search) -> Iterator[str]:
    if search.set_aside is not None and len(search.set_aside):
        counts = search.set_aside["why"].value_counts().items()
        yield f"Plans that are set aside: {'; '.join(f'{why}, {n:,}' for why, n in counts)}."


def _qualities(search: Search) -> str:
    """Nothing without labels."""
    if not (search.qualities and search.quality_gain.rows):
        return ""
    own = {side: f"{figure.value:.3f}" for side, figure in search.qualities.items()}
    text = f"The old model's {metric_name(search.quality)} is {own['old']}"
    if "result" not in own:
        return f"{text}, and the challenger's {own['challenger']}."
    change = with_interval(search.qualities["difference"], "+z.3f", "ends")
    return (
        f"{text}, the challenger's {own['challenger']} and the result's {own['result']}, which "
        f"differs from the challenger's by {change}."
    )


def _no_gain(search: Search) -> str:
    if not (gain := search.quality_gain).rows:
        return ""
    how = "worse than the old model" if gain.ci_high < 0 else "not shown to be better"
    change = with_interval(gain, "+z.3f", "ends")
    quality = metric_name(search.quality)
    text = f"The challenger is {how}: on all the rows it changes the {quality} by {change}."
    return text if search.is_new else f"{text} {_qualities(search)}".strip()


def _nothing_found(search: Search) -> str:
    aim, points, quality = search.aim, search.frontier, search.quality
    points = points[~points["method"].isin([candidates.RECALIBRATE, candidates.KEEP])]
    if aim.max_loss is not None:
        best = points[points["method"] != candidates.RETRAIN][quality].max()
        return (
            f"Nothing of that size is within {aim.max_loss:g} of the challenger's "
            f"{metric_name(quality)}. The nearest loses {points[quality].iloc[0] - best:.3f}. No "
            "model was made."
        )
    if aim.keep is None:
        text = f"Nothing keeps more reasons than the challenger with {_gain(search, aim.gain)}."
        points = points[points["kept"] > search.frontier["kept"].iloc[1]].nlargest(1, "gain")
    else:
        text = (
            f"Nothing that moves on from the old model keeps {aim.keep:.0%} of the sets of reasons."
        )
        points = points[points["gain"] > 0].nlargest(1, "kept")
    for point in points[points["gain"] > 0].itertuples():
        text += (
            f" The nearest is {name_of(point.method, point.setting)}, which keeps "
            f"{percent(point.kept)} with {_gain(search, point.gain)}."
        )
    return " ".join(filter(None, [text, _qualities(search), "No model was made."]))


def _gain(search: Search, share: float) -> str:
    is_gain = search.gain_by == search.quality
    return f"{share:.0%} of the gain" if is_gain else f"a closeness of {share:.0%}"


def _share(figure: Measure) -> str:
    return percent(figure.value) if figure.rows else "an unknown share"


def statements(search: Search) -> Iterator[str]:
    yield from _price(search)
    yield from _set_aside(search)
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
    if len(search.frontier) > 2:
        yield f"Candidates were fitted on {fit:,} rows, and compared on another {choose:,}."
    audited = "the result" if search.is_new else "the challenger"
    yield f"The verdict and the audit of {audited} are of {report:,} rows that were set aside."
    quality = metric_name(search.quality)
    if search.gain_by == search.quality:
        yield f"Gain is the share of the challenger's gain in {quality} over the old model."
    elif len(search.frontier) > 2:
        why = (
            f" The rows that choose show no gain in {quality}." if search.quality_gain.rows else ""
        )
        yield f"Closeness is 0 for the old model's scores, and 100% for the challenger's.{why}"
    if search.method == candidates.KEEP and search.quality_gain.rows:
        yield "To refresh the model anyway, give --max-loss."
    if search.method == candidates.KEEP and search.audit.gates:
        yield "The gates judge the old model, since that is the one that stays."
    yield from search.notes
