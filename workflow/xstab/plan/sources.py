"""What a history's jobs read: models and files by their content, and the options."""

import pkgutil
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xstab.config.about import read_about
from xstab.config.audit import REFERENCES
from xstab.config.histories import History, Version
from xstab.plan import digest
from xstab.plan.job import Job
from xstab.plan.planner import Planner

SURVEY = "xstab.stages.versions:survey"  # by name, since it needs pandas
FILES = ("reference", "reasons", "actions")  # options that may name one
SECONDS, MEGABYTES = 0.7, 25  # of a job that explains, for each MB of its rows


@dataclass
class Work:
    """What one job reads. Files and models go by their part in an audit, such as "twin 1"."""

    options: dict[str, Any]
    inputs: dict[str, Job] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    origins: dict[str, dict[str, str]] = field(default_factory=dict)  # of MLflow's models


@dataclass(frozen=True)
class Sources:
    planner: Planner
    history: History

    def alone(self, version: Version, period: Version, keys: Iterable[str]) -> Work:
        """A version as the old model of an audit, on a period's rows, with some of the options."""
        options = {"seed": self.planner.config.seed} | self.history.options
        work = Work({key: options[key] for key in ("seed", *keys) if key in options})
        work.options |= {"adverse": version.adverse, "threshold": version.threshold}
        work.options |= {"old_columns": version.model_columns, "old_missing": version.model_missing}
        self.add_models(work, {"old": version.model})
        named = [key for key in FILES if isinstance(work.options.get(key), str)]
        named = [key for key in named if key != "reference" or options[key] not in REFERENCES]
        self.add_files(work, {"rows": period.rows} | {key: work.options.pop(key) for key in named})
        return work

    def identity(self, version: Version) -> str:
        """Of a model with its way to decline. The class 1 is also called '1'."""
        rule = str(version.adverse), version.threshold, version.model_columns, version.model_missing
        return digest.of_json([self._model(str(version.model))[0].name, rule])

    def _model(self, given: str) -> tuple[Job, dict[str, str]]:
        """With what MLflow knows of it, if it comes from there."""
        path, origin = self.planner.config.folder / Path(given).expanduser(), {}
        if path.is_file():
            endings = re.search(r"(\.[a-z][a-z0-9]*){1,2}$", path.name.lower())
            suffix = endings[0] if endings else ".file"  # which says whether it is a pickle
            checksum = self.planner.file(given, "model")[1]
        else:
            if given not in self.planner.surveys:
                self.planner.surveys[given] = pkgutil.resolve_name(SURVEY)(given, path)
            found, suffix = self.planner.surveys[given], ".mlflow"
            self.planner.plan.checksums[given] = checksum = found["checksum"]
            path, origin = found["source"], found["origin"]
        job = self.planner.stored(
            "model",
            "versions:keep",
            "model",
            suffix=suffix,
            settings={"checksum": checksum, "suffix": suffix},
            paths={"model": str(path)},
            label=f"Keeping {given}",
        )
        return job, origin

    def add_models(self, work: Work, models: dict[str, Any]) -> None:
        for part, given in models.items():
            work.inputs[part], origin = self._model(given)
            work.origins |= {part: origin} if origin else {}

    def add_files(self, work: Work, files: dict[str, str]) -> None:
        for part, given in files.items():
            key = part.partition(" ")[0]
            path, work.checksums[part] = self.planner.file(given, key, or_folder=key == "advice")
            work.paths[part] = str(path)

    def about(self, given: Any) -> dict[str, Any]:
        if isinstance(given, str):
            given = self.planner.file(given, "about")[0]
        return read_about(given) if given else {}

    def fields(self, work: Work, *, label: str, effort: float = 1, **more: Any) -> dict[str, Any]:
        """Those of a `Job`. A path is in no digest, so a file may be moved."""
        if work.options["label"] is None:  # the period's outcomes are still to come
            work.options |= {"weight": None, "bad_label": None}
        settings = {"options": work.options, "checksums": work.checksums, **more}
        settings |= {"reading": self.history.reading, "trust": self.history.trust}
        explainer = str(work.options.get("explainer"))
        size = Path(work.paths["rows"]).stat().st_size / 1e6
        return {
            "inputs": work.inputs,
            "settings": settings,
            "paths": work.paths,
            "functions": {"own_explainer": explainer} if ":" in explainer else {},
            "label": label,
            "seconds": effort * (1 + SECONDS * size),
            "megabytes": 300 + MEGABYTES * size,
        }
