"""Write reference.md from the code: `make reference`. A test checks that the page is current."""

import argparse
import dataclasses
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xstab
from xstab.advice.result import Advice
from xstab.audit.result import Comparison
from xstab.cli.main import COMMANDS
from xstab.running.results import Recommendation, Results
from xstab.saved import StudyModel
from xstab.stabilising.result import Stabilised

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Reference

Every command, and all that `import xstab` offers. `make reference` writes this page from the code.
The keys of a config are in [config.md](config.md)."""
RETURNED = (Comparison, Stabilised, Advice, Results, Recommendation, StudyModel)


def page() -> str:
    named = {f"xstab.{name}": getattr(xstab, name) for name in xstab.__all__ if name != "rope"}
    named |= {f"xstab.rope.{name}": getattr(xstab.rope, name) for name in xstab.rope.__all__}
    blocks = [OPENING, "## Commands"]
    for name in COMMANDS:
        blocks += command(importlib.import_module(f"xstab.cli.{name}").parser())
    blocks.append("## Python")
    for name, offered in named.items():
        blocks += [f"### {name}", *called(name, offered), *described(offered), *members(offered)]
    blocks.append("## What they return")
    for kind in RETURNED:
        blocks += [f"### {kind.__name__}", *described(kind), *attributes(kind), *members(kind)]
    return "\n\n".join(blocks) + "\n"


def command(parser: argparse.ArgumentParser) -> Iterator[str]:
    """argparse's own help depends on the terminal and on the version of Python."""
    lines = []
    for action in parser._actions:  # it lists them nowhere else
        value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
        flag = f"{action.option_strings[-1]} " if action.option_strings else ""
        if action.dest != "help":
            shown = (flag + str(value) * (action.nargs != 0)).strip()
            lines.append((f"`{shown}`", (action.help or "").replace("%%", "%")))
    yield from (f"### {parser.prog}", " ".join((parser.description or "").split()))
    yield table(("Argument", "Meaning"), lines)
    yield from [" ".join(parser.epilog.split())] if parser.epilog else []


def called(name: str, offered: Any) -> list[str]:
    if inspect.isclass(offered) and issubclass(offered, Exception):
        return []
    lines = [f"{name}("]
    for part in arguments(offered):
        if len(lines) == 1 or len(lines[-1] + part) > 94:
            lines.append("   ")
        lines[-1] += f" {part},"
    return ["\n".join(["```python", *lines, ")", "```"]).replace("(\n)", "()")]


def arguments(function: Any) -> list[str]:
    """Without their types, whose text depends on the version of Python."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    parts = [str(each.replace(annotation=each.empty)) for each in given]
    kinds = [each.kind for each in given]
    if (only := inspect.Parameter.KEYWORD_ONLY) in kinds:
        parts.insert(kinds.index(only), "*")
    return parts


def described(offered: Any) -> Iterator[str]:
    """A docstring as Markdown: its `Args` become a table, and what is indented becomes code."""
    for block in (inspect.getdoc(offered) or "").split("\n\n"):
        head, _, rest = block.partition("\n")
        if head == "Args:":
            entries = (" ".join(each.split()) for each in re.split(r"\n(?=    \S)", rest))
            pairs = (entry.split(": ", 1) for entry in entries)
            yield table(("Argument", "Meaning"), [(f"`{name}`", text) for name, text in pairs])
        elif head == "Example:" or head.startswith("    "):
            code = rest if head == "Example:" else block
            yield "\n".join(["```python", inspect.cleandoc("\n" + code), "```"])
        elif block:
            yield " ".join(block.split())


def attributes(kind: type) -> list[str]:
    return ["Attributes: " + ", ".join(f"`{f.name}`" for f in dataclasses.fields(kind)) + "."]


def members(kind: Any) -> list[str]:
    """The methods and properties that xstab gives a class."""
    lines = []
    for name, member in inspect.getmembers_static(kind) if inspect.isclass(kind) else ():
        function = member.fget if isinstance(member, property) else member
        ours = inspect.isfunction(function) and function.__module__.startswith("xstab")
        if ours and not name.startswith(("_", "intake")):
            call = f"({', '.join(arguments(function))})" * (function is member)
            lines.append((f"`{name}{call}`", next(described(function), "")))
    return [table(("Member", "Meaning"), lines)] if lines else []


def table(heads: tuple[str, str], lines: list[tuple[str, str]]) -> str:
    rows = ([cell.replace("|", "\\|") for cell in line] for line in [heads, ("---", "---"), *lines])
    return "\n".join(f"| {left} | {right} |" for left, right in rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
