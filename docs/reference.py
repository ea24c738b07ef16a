"""Write reference.md from the code: `make reference`. A test checks that the page is current."""

import argparse
import dataclasses
import importlib
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import xstab
from xstab.advice.result import Advice
from xstab.audit.result import Comparison
from xstab.cli.main import COMMANDS
from xstab.history.result import History
from xstab.running.results import Recommendation, Results
from xstab.saved import StudyModel
from xstab.stabilising.result import Stabilised

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Commands and functions

`make reference` writes this page from the code. In Python, `help()` says more.

## Commands

Defaults are in brackets. A flag such as `--max-reasons` is the keyword `max_reasons` of the
command's function, unless another is named. Functions take models and tables in place of files,
lists in place of repeated flags, and limits as in `fail_under={"sa": 0.8}`."""
# The function whose keywords are a command's flags, and the keywords that have another name.
FUNCTIONS = {name: name for name in ("compare", "stabilise", "advise")} | {"export": "load_model"}
KEYWORDS = {
    "twin": "twins",
    "model_missing": "missing",
    "types": "types",
    "no_page_rows": "page_rows=False",
    "quiet": "progress=False",
}
RETURNED = (Comparison, Stabilised, Advice, Results, History, Recommendation, StudyModel)
Flags = list[argparse.Action]


def page() -> str:
    """An option is described under the first command that has it, and named under the others."""
    parsers = {
        name: importlib.import_module(f"xstab.cli.{name}").parser()
        for name in [*FUNCTIONS, *COMMANDS]
    }
    reading = [each for each in flags_of(parsers["init"]) if each.dest in keywords_of("read_table")]
    audit = [each for each in flags_of(parsers["compare"]) if not is_among(each, reading)]
    blocks = [OPENING]
    for name, parser in parsers.items():
        blocks += command(parser, FUNCTIONS.get(name), [] if name == "compare" else audit, reading)
    readers = quoted(name for name in parsers if is_among(reading[0], flags_of(parsers[name])))
    blocks += ["### Reading tables", f"{readers} take these, as does `xstab.read_table`."]
    blocks += [table(reading, "read_table"), "## Functions"]

    flagged = {FUNCTIONS[name]: flags_of(parsers[name]) for name in FUNCTIONS}
    flagged["read_table"] = reading
    for name in xstab.__all__:
        if name != "rope":
            blocks += entry(f"xstab.{name}", getattr(xstab, name), flagged.get(name, []))
    blocks.append("## What they return")
    for kind in RETURNED:
        names = [*(field.name for field in dataclasses.fields(kind)), *members(kind)]
        blocks += [f"### {kind.__name__}", " ".join(paragraphs(kind)), f"It has {quoted(names)}."]
    rope = {name: getattr(xstab.rope, name) for name in xstab.rope.__all__}
    common = [m for m in members(xstab.rope.Muse) if all(m in members(k) for k in rope.values())]
    blocks += ["## ROPE's estimators", f"Each has {quoted(common)}."]
    for name, kind in rope.items():
        blocks += entry(f"xstab.rope.{name}", kind, [])
        if own := [each for each in members(kind) if each not in common]:
            blocks.append(f"It has {quoted(own)}.")
    return "\n\n".join(blocks) + "\n"


def command(
    parser: argparse.ArgumentParser, function: str | None, audit: Flags, reading: Flags
) -> Iterator[str]:
    """argparse's own help depends on the terminal and on the version of Python."""
    flags = [each for each in flags_of(parser) if not is_among(each, reading)]
    again = [each for each in flags if is_among(each, audit)]
    lacking = [each for each in audit if each.dest not in {own.dest for own in flags}]
    positional = [each for each in parser._actions if not each.option_strings]
    # A command with a function has a description that says what these are.
    unexplained = [] if function else positional
    usage = " ".join([parser.prog, *map(written, positional)])
    yield from (f"### {parser.prog}", f"`{usage}`", tidy(parser.description))
    yield table([*unexplained, *(each for each in flags if each not in again)], function)
    if len(again) > len(lacking):
        yield f"It also takes the options of `compare`, except {listed(lacking)}."
    elif again:
        yield f"It also takes {listed(again)}, as `compare` does."
    if parser.epilog:
        yield tidy(parser.epilog)


def flags_of(parser: argparse.ArgumentParser) -> Flags:
    """argparse lists them nowhere but in `_actions`."""
    return [each for each in parser._actions if each.option_strings and each.dest != "help"]


def is_among(flag: argparse.Action, flags: Flags) -> bool:
    return any((flag.dest, flag.help) == (each.dest, each.help) for each in flags)


def keywords_of(function: str) -> Collection[str]:
    return inspect.signature(getattr(xstab, function)).parameters


def table(flags: Flags, function: str | None) -> str:
    lines = ["| Argument | Meaning |", "|---|---|"]
    for flag in flags:
        names = f"`{written(flag)}`"
        if function and flag.dest in KEYWORDS:
            names += f", `{KEYWORDS[flag.dest]}`"
        elif function and flag.dest not in keywords_of(function):
            names += " (no keyword)"
        lines.append(f"| {names} | {tidy(flag.help).replace('%%', '%')} |")
    return "\n".join(lines)


def written(flag: argparse.Action) -> str:
    choices = "{" + ",".join(flag.choices) + "}" if flag.choices else ""
    value = [] if flag.nargs == 0 else [str(flag.metavar or choices or flag.dest.upper())]
    return " ".join([*flag.option_strings[-1:], *value])


def entry(name: str, offered: Any, flags: Flags) -> list[str]:
    """A function with `flags` is described by its command, but for the keywords that it adds."""
    if inspect.isclass(offered) and issubclass(offered, Exception):
        return [f"### {name}", *paragraphs(offered)]
    flagged = {KEYWORDS.get(each.dest, each.dest).partition("=")[0] for each in flags}
    text = paragraphs(offered)
    if flags:
        given = inspect.signature(offered).parameters.values()
        added = [p.name for p in given if p.kind is p.KEYWORD_ONLY and p.name not in flagged]
        meanings = dict(re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", inspect.getdoc(offered), re.M))
        text = [text[0], *(f"`{each}`: {tidy(meanings[each])}" for each in added)]
    return [f"### {name}", f"`{name.rpartition('.')[2]}({arguments(offered, flagged)})`", *text]


def arguments(function: Any, flagged: Collection[str] = ()) -> str:
    """Without their types, whose text depends on the version of Python."""
    parts = []
    for each in inspect.signature(function).parameters.values():
        by_name = each.kind is each.KEYWORD_ONLY
        if each.name == "self" or (by_name and each.name in flagged):
            continue
        if by_name and "*" not in parts:
            parts.append("*")
        parts.append(str(each.replace(annotation=each.empty)))
    if flagged and "**options" not in parts:
        parts.append("**options")
    return ", ".join(parts)


def paragraphs(offered: Any) -> list[str]:
    """A docstring's prose, without its `Args` and its examples."""
    blocks = (inspect.getdoc(offered) or "").split("\n\n")
    return [
        tidy(each) for each in blocks if not each.startswith(("Args:", "Example:", " ", "print("))
    ]


def members(kind: type) -> list[str]:
    """The methods and properties that xstab gives a class."""
    found = []
    for name, member in inspect.getmembers_static(kind):
        function = member.fget if isinstance(member, property) else member
        ours = inspect.isfunction(function) and function.__module__.startswith("xstab")
        if ours and not name.startswith(("_", "intake")):
            found.append(f"{name}({arguments(function)})" if function is member else name)
    return found


def listed(flags: Flags) -> str:
    return quoted(each.option_strings[-1] for each in flags)


def quoted(names: Iterable[str]) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def tidy(text: str | None) -> str:
    return " ".join((text or "").split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
