"""How to use each file of a result, in words."""

from collections.abc import Iterator

from xstab.errors import listing
from xstab.stabilising.search import Search
from xstab.stabilising.shipping import File

LISTED = 30  # columns


def about_files(search: Search) -> Iterator[list[str]]:
    """For each file, a paragraph and then lines that must not be broken."""
    for file in search.files:
        call = [file.call] if file.call else []
        yield [f"{file.name}: {_rule(file)} {_needs(file)}", *call, f"SHA-256 {file.sha256}"]
    for file in search.files[:1]:
        rest = " summary.json has them all." if len(file.columns) > LISTED else ""
        names = listing(file.columns, most=LISTED)
        yield [f"The rows must have just these columns, in this order: {names}.{rest}"]
    for name, why in (search.withheld or {}).items():
        yield [f"{name} is not written. {why}."]


def _rule(file: File) -> str:
    score = "what the call below gives" if file.call else "read as the challenger's is"
    if file.link != "identity":
        score = f"the {file.link} of {score}"
    if file.outputs and file.call:
        which = " and ".join(map(str, file.outputs))
        columns = f"the sum of columns {which}" if file.outputs[1:] else f"column {which}"
        score = f"{columns} (counting from 0) of {score}"
    text = f"The score is {score}."
    if file.classes:
        text += (
            f" It is the probability of {' or '.join(repr(str(each)) for each in file.classes)}."
        )
    if file.threshold is not None:
        text += f" Decline where it is {file.decline} {file.threshold}."
    return text


def _needs(file: File) -> str:
    text = f"Loading it needs {', '.join(file.packages)}."
    if file.missing is not None:
        text += f" It cannot hold the code for a gap, so the call gives {file.missing:.15g}."
    for column, levels in file.levels.items():
        text += (
            f" It cannot hold the levels of '{column}', so give that as a categorical of "
            f"{listing(levels)}, in the order that summary.json has."
        )
    return text
