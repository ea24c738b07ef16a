"""The result of `stabilise`."""

import os
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from xstab.audit import folder as files
from xstab.audit.result import as_json, framed, plain, writers_of
from xstab.libraries.files import model_suffix, save_model
from xstab.stabilising.search import Search
from xstab.stabilising.sentences import as_text, verdict
from xstab.store.csv import write_csv


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Stabilised(Search):
    """A model with its frontier and its audit. `print` gives the findings."""

    @property
    def model_file(self) -> str | None:
        """The name under which `save` writes the model, if there is a new one."""
        return files.MODEL + model_suffix(self.model) if self.is_new else None

    def to_dict(self) -> dict[str, Any]:
        """The audit's `to_dict`, with all that is particular to the search under "stabilise"."""
        names = (
            "method",
            "setting",
            "threshold",
            "model_file",
            "gain_by",
            "quality_gain",
            "review",
        )
        own = {name: getattr(self, name) for name in (*names, "parts", "notes")}
        own |= {"aim": asdict(self.aim), "frontier": self.frontier.to_dict("records")}
        whole = {"passed": self.passed, "verdict": verdict(self), "stabilise": plain(own)}
        return self.audit.to_dict() | whole

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def to_html(self) -> str:
        """One page with the frontier and the audit, which needs no other file."""
        from xstab.report.audit.stabilised import page

        return page(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model, the frontier and the audit, as `Comparison.save` writes an audit."""
        audit = self.audit
        writers = writers_of(audit, self.to_html(), self.to_dict())
        writers[files.FRONTIER] = partial(write_csv, self.frontier)
        if self.model_file:
            columns = len(audit.settings["new"]["columns"])
            writers[self.model_file] = partial(save_model, self.model, columns=columns)
        outdated = (*files.EVERY_FILE, *files.STABILISED)
        folder = Path(folder).expanduser()
        return files.write_folder(folder, writers, audit.rows, plain(audit.settings), outdated)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return framed(self.to_html())
