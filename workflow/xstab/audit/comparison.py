"""The result of an audit."""

import html
import json
import math
import os
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import xstab
from xstab.audit import folder as files
from xstab.audit.findings import Findings
from xstab.audit.noise import Floor
from xstab.audit.sentences import as_text, verdict
from xstab.metrics.intervals import Measure
from xstab.store.atomic import PARTIAL, write_text
from xstab.store.csv import write_csv
from xstab.store.header import FORMAT_VERSION
from xstab.store.tables import write_frame

RECORDS = (*files.TABLES, *files.OPTIONAL_TABLES, "group_tests")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Findings):
    """Whose reasons change. `print` gives the findings, and a notebook shows the page."""

    def to_dict(self) -> dict[str, Any]:
        """Everything but the rows, in JSON's types. An undefined value is None."""
        return _plain(
            {
                "format_version": FORMAT_VERSION,
                "xstab": xstab.__version__,
                "passed": self.passed,
                "verdict": verdict(self),
                "gates": [asdict(check) | {"passed": check.passed} for check in self.gates],
                "settings": self.settings,
                "statements": self.statements,
                "counts": self.counts,
                "summary": self.summary,
                "self_agreement": self.self_agreement or None,
                **{name: getattr(self, name).to_dict("records") for name in RECORDS},
                "beyond_noise": self.beyond_noise,
                "noise": self.noise,
                "outcome_rates": self.outcome_rates,
                "provenance": self.provenance,
                "warnings": self.warnings,
                "notes": self.notes,
            }
        )

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    def to_html(self) -> str:
        """One page that needs no other file and no network."""
        from xstab.report.audit.page import page

        return page(self)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the audit into the folder, and return the page's path. A failure writes nothing.

        An earlier audit there is replaced. Any other file that is in the way is an error.
        """
        folder = Path(folder).expanduser()
        tables = [
            "rows",
            *files.TABLES,
            *(n for n in files.OPTIONAL_TABLES if len(getattr(self, n))),
        ]
        names = [files.PAGE, files.SUMMARY, *(f"{name}.csv" for name in tables), files.ROWS]
        files.check_folder(folder, names)
        page, stale = self.to_html(), files.earlier_files(folder) - set(names)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as temporary:
            draft = Path(temporary)
            write_text(page, draft / files.PAGE)
            write_text(self.to_json(), draft / files.SUMMARY)
            for name in tables:
                write_csv(getattr(self, name), draft / f"{name}.csv")
            checksums = {name: files.checksum(draft / name) for name in names[:-1]}
            header = {"settings": _plain(self.settings), "checksums": checksums}
            write_frame(self.rows, draft / files.ROWS, **header)
            for name in names:
                (draft / name).replace(folder / name)
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        return folder / files.PAGE

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook, and the notebook's out of the page.
        return (
            '<iframe sandbox="allow-scripts" title="Whose reasons change?" '
            'style="width: 100%; height: 44rem; border: 1px solid #d9dee5" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Floor):
        value = asdict(value) | {"beyond": value.beyond}
    if isinstance(value, Measure):
        value = asdict(value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
