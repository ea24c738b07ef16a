"""The findings in words, for the terminal and the page."""

import math
import textwrap
from collections.abc import Iterable, Iterator

from xstab.audit.figures.noise import DECIDING
from xstab.audit.figures.table import MOVES, figures_in
from xstab.audit.findings import Findings
from xstab.audit.gate import Check
from xstab.config.about import facts
from xstab.errors import counted
from xstab.explainers.native import NATIVE
from xstab.metrics.intervals import UNDEFINED, Measure
from xstab.metrics.words import capital, metric_name, number, percent, with_interval

NOT_MEASURED = (
    "Advice was not measured. That takes the actions which an applicant can take, or the plans "
    "that were issued."
)
LEADING_GAINS = ("auc_gain", "deviance_gain", "r2_gain")


def verdict(result: Findings) -> str:
    """The audit in a few sentences: how much changes, whether that is chance, and what it buys."""
    main = result.summary["main_reason_changed"]
    parts = ["No reasons can be compared."]
    if main.rows:
        share = number(main.value, result.form("main_reason_changed"))
        noise = {
            True: "Reasons change more than retraining alone changes them.",
            False: "Reasons change no more than retraining alone could change them.",
            None: "The share that is due to chance is unknown.",
        }[_shown_beyond(result)]
        rows = "the rows that both models decline" if result.decides else "the rows"
        parts = [f"The main reason changes for {share} of {rows}.", noise]
    if (plans := result.summary.get("plans_honoured", UNDEFINED)).rows:
        shown = number(plans.value, result.form("plans_honoured"))
        parts.append(f"The new model honours {shown} of the plans.")
    if gain := next(filter(None, map(result.summary.get, LEADING_GAINS)), None):
        verb = "rank" if "auc_gain" in result.summary else "predict"
        quality = "better" if gain.ci_low > 0 else "worse" if gain.ci_high < 0 else None
        parts.append(
            f"The new model {verb}s outcomes {quality}."
            if quality
            else f"The new model is not shown to {verb} outcomes better."
        )
    if result.gates:
        missed, count = sum(not gate.passed for gate in result.gates), len(result.gates)
        gates = f"{missed} of {count} gates {'is' if missed == 1 else 'are'} missed."
        gates = gates if missed else f"All {count} gates are passed."
        parts.insert(0, gates if count > 1 else f"The gate is {'missed' if missed else 'passed'}.")
    if count := len(result.warnings):
        parts.append(f"Read the {f'{count} warnings' if count > 1 else 'warning'} below.")
    return " ".join(parts)


def _shown_beyond(result: Findings) -> bool | None:
    """Little evidence can show that an update is beyond noise, but not that it is within it."""
    return (
        (result.beyond_noise or None) if result.settings.get("noise_lacks") else result.beyond_noise
    )


def findings(result: Findings) -> list[str]:
    summary, lines = result.summary, []
    if (main := summary["main_reason_changed"]).rows:
        who = counted(main.rows, "row")
        if result.decides:
            who += " that both models decline"
        first = with_interval(main, result.form("main_reason_changed"))
        lines.append(
            f"Of the {who}, {first} get a different main reason, and "
            f"{_shown(result, 'reasons_changed')} a different set of reasons."
        )
    for swap in result.replacements.head(1).itertuples():
        kind = "main reason" if swap.kind == "main" else "reason"
        lines.append(
            f"The commonest change of {kind} is from '{swap.old_reason}' to '{swap.new_reason}', "
            f"in {swap.rows:,} of them."
        )
    lines += _by_the_library(result)
    for figure in figures_in("summary"):
        if figure.sentence and (found := summary.get(figure.name, UNDEFINED)).rows:
            words = {"name": figure.name, "title": figure.title(result.settings["k"])}
            words["shown"] = _shown(result, figure.name)
            words["alone"] = number(found.value, result.form(figure.name))
            lines.append(figure.sentence.format_map(result.counts | vars(found) | words))
    return [
        *lines,
        *_moves(result),
        *_advice(result),
        chance(result),
        *_outcomes(result),
        *_groups(result),
        *_approvals(result),
    ]


def _shown(result: Findings, name: str) -> str:
    return with_interval(result.summary[name], result.form(name), "ends")


def _by_the_library(result: Findings) -> Iterator[str]:
    same = result.summary.get("native_agreement", UNDEFINED)
    shown = number(same.value, result.form("native_agreement"))
    if same.rows and result.settings["explainer"] == NATIVE:
        yield "These are the library's own reasons."
    elif same.rows:
        yield (
            f"By the library's own contributions (native), the old model has the same set as here "
            f"for {shown} of {counted(same.rows, 'row')}, and "
            f"{_shown(result, 'native_reasons_changed')} of the sets change."
        )


def _moves(result: Findings) -> Iterator[str]:
    if set(MOVES) <= set(result.summary):
        shown = {name: number(result.summary[name].value, result.form(name)) for name in MOVES}
        shares = (f"{by:.0%} for {shown[name]}" for name, by in MOVES.items())
        yield "The prediction moves by more than {} of the rows, {} and {}.".format(*shares)


def _advice(result: Findings) -> Iterator[str]:
    if not (found := result.summary.get("plans_honoured")):
        yield from [NOT_MEASURED] if result.decides else []
    elif found.rows:
        shown = _shown(result, "plans_honoured")
        text = f"The new model approves {shown} of the {found.rows:,} plans (plans_honoured)."
        if (broken := result.broken_plans) is not None and len(broken):
            scores, threshold = broken["new_score"], result.settings["new"]["threshold"]
            text += (
                f" For the {len(broken):,} that it breaks, its median score is "
                f"{scores.median():.3g} and its worst {scores.iloc[0]:.3g}, against a threshold "
                f"of {threshold:.3g}."
            )
        if (floor := result.noise.get("plans_honoured")) and not math.isnan(floor.mean):
            text += f" Twins of the old model approve {percent(floor.mean)}."
        yield text


def chance(result: Findings) -> str:
    """The update beside the old model's twins."""
    if not result.noise:
        return "Without twins of the old model, the share of the change due to chance is unknown."
    main, whole = (result.noise[figure] for figure in DECIDING)
    if math.isnan(main.mean):
        return (
            "No twin gives reasons to a row that the old model does, so chance cannot be measured."
        )
    count = len(result.twins) - 1
    text = (
        f"Chance alone changes {percent(main.mean)} of main reasons and {percent(whole.mean)} of "
        f"sets, in {'one twin' if count == 1 else f'the mean of {count} twins'} of the old model."
    )
    if result.beyond_noise is None:
        return f"{text} There are too few twins or rows to tell whether the update is beyond that."
    text += f" A twin could reach {percent(main.limit)} and {percent(whole.limit)}"
    if _shown_beyond(result) is None:
        lacks = result.settings["noise_lacks"]
        return f"{text}. The update is not beyond that, nor shown to be within noise. {lacks}"
    return f"{text}, so the update is {'beyond' if result.beyond_noise else 'within'} noise."


def _outcomes(result: Findings) -> Iterator[str]:
    for name, old, new, *change in result.outcomes.itertuples(index=False):
        form = ".5f" if name == "deviance" and old < 10 else ".3f"  # rare claims move it little
        gain = f"{name.removesuffix('_error')}_gain"
        yield (
            f"{capital(metric_name(name))} goes from {old:{form}} to {new:{form}}, by "
            f"{with_interval(Measure(*change), result.form(gain, f'+z{form}'), 'ends')}."
        )
    for name in ("newly_declined", "newly_approved"):
        if (rate := result.outcome_rates.get(name)) and rate.rows:
            yield (
                f"The outcome is adverse for {with_interval(rate, '%', 'ends')} of the "
                f"{rate.rows:,} {name.replace('_', ' ')} rows with a label."
            )


def _groups(result: Findings) -> Iterator[str]:
    for column, tests in result.group_tests.groupby("column", sort=False):
        found = [
            f"{test.figure} (worst in '{test.worst_group}', p = {test.p_value:.2g})"
            for test in tests[tests["differs"]].itertuples()
        ]
        yield (
            f"The groups of '{column}' differ in {', '.join(found)}."
            if found
            else f"The groups of '{column}' are not shown to differ."
        )


def _approvals(result: Findings) -> Iterator[str]:
    known = result.approvals.dropna(subset="new_ratio") if len(result.approvals) else None
    for column, lines in known.groupby("column", sort=False) if known is not None else ():
        least = lines.loc[lines["new_ratio"].idxmin()]
        ratio = Measure(*least[["new_ratio", "new_ratio_ci_low", "new_ratio_ci_high", "rows"]])
        before = f", and was {least['old_ratio']:.3f}" if least["old_ratio"] >= 0 else ""
        yield (
            f"Of the groups of '{column}', the new model approves '{least['group']}' least, at "
            f"{percent(least['new_rate'])}. Its ratio to the highest rate is "
            f"{with_interval(ratio, result.form('approval_ratio'), 'ends')}{before}."
        )


def trust(result: Findings) -> str:
    """The explainer's agreement with itself."""
    if not result.self_agreement:
        return "The explainer's agreement with itself is unknown."
    if not result.settings["sampled"]:
        return "The explainer samples nothing, so it agrees with itself exactly."

    def both(name: str, form: str) -> str:
        values = {side: model[name].value for side, model in result.self_agreement.items()}
        shown = {
            side: "undefined" if math.isnan(v) else f"{v:{form}}" for side, v in values.items()
        }
        return f"{shown['old']} (old) and {shown['new']} (new)"

    return (
        f"Under fresh samples the explainer agrees with itself at sa {both('sa', '.3f')}, and "
        f"keeps the main reason for {both('same_main_reason', '.1%')}."
    )


def next_step(gates: Iterable[Check]) -> str | None:
    """The cure for each missed gate."""
    cures = dict.fromkeys(gate.cure for gate in gates if not gate.passed)
    return "Next step: " + " Also, ".join(cures) if cures else None


def notes(result: Findings) -> list[str]:
    """The audit's own, and what it lacks if an earlier release saved it."""
    lacking = []
    if not len(result.old_attributions):
        lacking += ["the attributions", "each row's advice and values"]
    if not result.provenance:
        lacking += ["advice_holds", "psi", "the groups' tests", "the date, versions and checksums"]
    if not lacking:
        return result.notes
    note = (
        f"An earlier release saved this audit, and did not store {', '.join(lacking[:-1])}, or "
        f"{lacking[-1]}. They are empty here."
    )
    return [*result.notes, note]


def as_text(result: Findings) -> str:
    blocks = [
        [verdict(result)],
        [*findings(result), trust(result)],
        [
            f"{topic}: {text}"
            for topic, text in (facts(result.settings) | result.statements).items()
        ],
        [f"Note: {note}" for note in notes(result)],
        [f"Warning: {warning}" for warning in result.warnings],
        [*map(str, result.gates), *filter(None, [next_step(result.gates)])],
    ]
    return paragraphs(blocks)


def paragraphs(blocks: list[list[str]]) -> str:
    """Lines of 100 letters, with a blank one between the blocks."""
    wrap = textwrap.TextWrapper(100, subsequent_indent="  ", break_on_hyphens=False).fill
    return "\n\n".join("\n".join(map(wrap, block)) for block in blocks if block)
