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
from xstab.audit.findings import Findings
from xstab.audit.sentences import as_text
from xstab.metrics.intervals import Measure
from xstab.store.atomic import PARTIAL, write_text
from xstab.store.csv import write_csv
from xstab.store.header import FORMAT_VERSION
from xstab.store.tables import write_frame

TABLES = ("replacements", "reasons", "groups", "group_replacements")
FILES = ("report.html", "summary.json", "rows.parquet", *(f"{n}.csv" for n in ("rows", *TABLES)))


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
                "gates": [asdict(check) | {"passed": check.passed} for check in self.gates],
                "settings": self.settings,
                "statements": self.statements,
                "counts": self.counts,
                "summary": self.summary,
                "self_agreement": self.self_agreement or None,
                **{name: getattr(self, name).to_dict("records") for name in TABLES},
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
        """Write `FILES` into the folder, and return the page's path. A failure writes none."""
        folder = Path(folder).expanduser()
        page = self.to_html()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as temporary:
            draft = Path(temporary)
            write_text(page, draft / "report.html")
            write_text(self.to_json(), draft / "summary.json")
            write_frame(self.rows, draft / "rows.parquet", settings=_plain(self.settings))
            for name in ("rows", *TABLES):
                write_csv(getattr(self, name), draft / f"{name}.csv")
            for name in FILES:
                (draft / name).replace(folder / name)
        return folder / "report.html"

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook, and the notebook's out of the page.
        return (
            '<iframe sandbox title="Whose reasons change?" '
            'style="width: 100%; height: 44rem; border: 1px solid #d9dee5" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Measure):
        value = asdict(value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
