"""The result of `stabilise`."""

import os
from dataclasses import asdict, dataclass, replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from xstab.audit import folder as files
from xstab.audit.markdown import as_markdown
from xstab.audit.result import framed, plain, writers_of
from xstab.audit.text import paragraphs
from xstab.errors import XstabError, listing
from xstab.libraries.files import formats_for
from xstab.libraries.recognise import library_for
from xstab.stabilising.instructions import about_files
from xstab.stabilising.search import Search
from xstab.stabilising.sentences import statements, verdict
from xstab.stabilising.tables import aligned, frontier_table, review_table
from xstab.store.csv import write_csv
from xstab.store.folder import Writers
from xstab.store.header import as_json

SUMMARISED = (
    *("method", "setting", "threshold", "model_file", "gain_by", "quality_gain", "review", "parts"),
    *("notes", "qualities", "costs", "withheld", "plans"),
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Stabilised(Search):
    """A model with its frontier and its audit. `print` gives the findings."""

    @property
    def model_file(self) -> str | None:
        """The first of the files that `save` writes the model to, if there is a new one."""
        return next(iter(self._model_writers()), None)

    def to_dict(self) -> dict[str, Any]:
        """The audit's `to_dict`, with all that is particular to the search under "stabilise"."""
        own = {name: getattr(self, name) for name in SUMMARISED}
        own |= {"aim": asdict(self.aim), "frontier": self.frontier.to_dict("records")}
        own["price"] = self.price and asdict(self.price)
        own["files"] = [file.described() for file in self.files]
        whole = {"passed": self.passed, "verdict": verdict(self), "stabilise": plain(own)}
        return self.audit.to_dict() | whole

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def to_markdown(self) -> str:
        """The verdict, and the audit's main figures and gates, for a pull request."""
        return as_markdown(
            self.audit, "An update that keeps its reasons", verdict(self), cures=False
        )

    def to_html(self) -> str:
        """One page with the frontier and the audit, which needs no other file."""
        from xstab.report.audit.stabilised import page

        return page(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model, the frontier and the audit, as `Comparison.save` writes an audit."""
        folder, models = Path(folder).expanduser(), self._model_writers()
        if self.is_new and not models:
            raise XstabError(
                " ".join(dict.fromkeys(f"{why}." for why in (self.withheld or {}).values()))
            )
        noted, audit = self.beside_earlier(folder), self.audit
        earlier = files.AUDIT.earlier_files(folder) & set(files.MODELS)
        writers = writers_of(audit, noted) | models
        writers[files.FRONTIER] = partial(write_csv, self.frontier)
        is_own = bool(models or not earlier)  # or the plans' files are an earlier model's
        for name, table in zip(files.OF_PLANS, (self.exceptions, self.set_aside), strict=True):
            if table is not None and is_own:
                writers[name] = partial(write_csv, table)
        outdated = (*files.EVERY_FILE, *((*files.MODELS, *files.OF_PLANS) if is_own else ()))
        return files.AUDIT.write(folder, writers, audit.rows, plain(audit.settings), outdated)

    def beside_earlier(self, folder: Path) -> "Stabilised":
        """With a note of any earlier model in the folder that this result does not replace."""
        left = sorted(files.AUDIT.earlier_files(folder) & set(files.MODELS))
        note = (
            f"The folder still holds {listing(left)} of an earlier run, which this did not judge."
        )
        if self.is_new or not left or note in self.notes:
            return self
        return replace(self, notes=[*self.notes, note])

    def _model_writers(self) -> Writers:
        if self.is_new and self.withheld is None:  # an earlier release pickled this result
            form, columns = formats_for(self.model)[0], len(self.audit.settings["new"]["columns"])
            assert form.save
            return {f"{files.MODEL}{form.suffix}": partial(form.save, self.model, columns=columns)}
        writers: Writers = {f.name: methodcaller("write_bytes", f.content) for f in self.files}
        if writers and (points := library_for(self.model).points):
            writers[files.POINTS] = partial(write_csv, points(self.model))
        return writers

    def __repr__(self) -> str:
        shown = [review_table(self), *([frontier_table(self)] if len(self.frontier) > 2 else [])]
        rules = ["\n  ".join([paragraphs([[text]]), *lines]) for text, *lines in about_files(self)]
        warnings = [f"Warning: {warning}" for warning in self.audit.warnings]
        last = paragraphs([list(statements(self)), warnings, list(map(str, self.audit.gates))])
        return "\n\n".join([paragraphs([[verdict(self)]]), *map(aligned, shown), *rules, last])

    def _repr_html_(self) -> str:
        return framed(self.to_html())
