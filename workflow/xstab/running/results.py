"""What `xstab.run` returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from xstab.errors import XstabError, listing
from xstab.history.result import History, load_history
from xstab.report.stability.recommendation import recommend
from xstab.report.stability.results import load_study
from xstab.store.manifest import finished_studies, read_manifest
from xstab.store.tables import read_frame


@dataclass(frozen=True)
class Recommendation:
    """How to train and update, in the config's names. Both are None if no choice is sound.

    Under a natural shift, `update` can be "keep" even if the config does not list that.
    """

    model: str | None
    update: str | None
    text: str
    command: str | None = None  # that exports the model

    def __str__(self) -> str:
        return f"{self.text} To export that model: {self.command}" if self.command else self.text


@dataclass(frozen=True)
class Results:
    """A `results/` folder. It serves as a path, as in `xstab.load_attributions(results, ...)`.

    Where the folder holds one study, `study` may be left out.
    """

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def studies(self) -> list[str]:
        """The finished studies in the folder."""
        return finished_studies(self.folder)

    def summary(self, study: str | None = None) -> pd.DataFrame:
        """A row for each measured quantity, with its mean and its interval."""
        return read_frame(self.folder / self._manifest(study)["study"] / "summary.parquet")[0]

    def periods(self, study: str | None = None) -> pd.DataFrame:
        """As `summary`, for each link of a rolling shift, against the previous and first model."""
        name = self._manifest(study)["study"]
        if not (path := self.folder / name / "periods.parquet").exists():
            raise XstabError(f"The study '{name}' has no rolling shift, and so no periods.")
        return read_frame(path)[0]

    def recommendation(self, study: str | None = None) -> Recommendation:
        """The study's first choice, unless another is shown to be steadier or more accurate."""
        if "surrogates" in (manifest := self._manifest(study)):
            raise XstabError(
                f"'{manifest['study']}' is a study of surrogates, which recommends no model. "
                "Read its summary."
            )
        advice = recommend(load_study(self.folder, manifest))
        if advice.chosen is None:
            return Recommendation(None, None, advice.text)
        return Recommendation(
            advice.chosen.model, advice.chosen.update, advice.text, advice.command
        )

    def history(self, name: str | None = None) -> History:
        """Its `figures`, `mix`, `plans` and `gates` as tables, and whether it has `passed`."""
        return load_history(self.folder, self._manifest(name, is_history=True))

    def _manifest(self, study: str | None, *, is_history: bool = False) -> dict[str, Any]:
        if study is None:
            kinds = {n: "history" in read_manifest(self.folder, n, None) for n in self.studies}
            if len(alike := [name for name, kind in kinds.items() if kind == is_history]) > 1:
                several = "histories" if is_history else "studies"
                raise XstabError(f"{self.folder} has several {several}: name {listing(alike)}.")
            study = next(iter(alike or kinds), "")
        return read_manifest(self.folder, study, is_history)
