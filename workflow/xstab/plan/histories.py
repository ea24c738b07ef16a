"""The jobs of a history. Those of one version never depend on a later one."""

import pkgutil
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from xstab.config.about import read_about
from xstab.config.audit import REFERENCES
from xstab.config.histories import History, Version
from xstab.errors import XstabError
from xstab.plan import digest
from xstab.plan.job import AUDIT, RESULTS, Job
from xstab.plan.planner import Planner, in_results

# By name, since they need pandas.
SURVEY, CHECK = "xstab.stages.versions:survey", "xstab.stages.audit:check"
FILES = ("reference", "reasons", "actions")  # options that may name one
# The options that bear on one model's decisions, and the others that bear on its reasons.
DECIDING = ("id", "group", "task", "exposure", "offset", "ignore_offset", "base_margin")
EXPLAINING = ("reference", "reasons", "explainer", "target", "samples", "background", "seed")
SECONDS, MEGABYTES = 0.7, 25  # of a job that explains, for each MB of its files


@dataclass
class Work:
    """What one job reads. Files and models go by their part in an audit, such as "twin 1"."""

    options: dict[str, Any]
    inputs: dict[str, Job] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    origins: dict[str, dict[str, str]] = field(default_factory=dict)  # of MLflow's models


class HistoryPlanner:
    def __init__(self, planner: Planner, history: History) -> None:
        self.planner, self.history, self.folder = planner, history, planner.config.folder
        self.jobs: dict[str, Job] = {}  # that the history's own reads
        self._homes: dict[str, Version] = {}  # by model: the version that first shipped it

    def published(self) -> Job:
        """The job that writes the history's folder."""
        history, names, lines = self.history, list(self.history.versions), []
        for at, name in enumerate(names):
            with _named(f"histories.{history.name}.versions.{name}"):
                lines.append({"name": name, **self._version(name, names[:at])})
        with _named(f"histories.{history.name}"):
            self._check()
            about = {"about": self._about(history.about)} if history.about else {}
        manifest: dict[str, Any] = {
            "study": history.name,
            "history": lines,
            "baseline": history.baseline,
        }
        manifest |= {"seed": self.planner.config.seed, **about}
        manifest["files"] = self.planner.upstream(list(self.jobs.values()))
        return self.planner.published(
            f"history-{history.name}",
            "history",
            f"{RESULTS}/{history.name}/manifest.json",
            inputs=self.jobs,
            settings={"manifest": manifest, "of": [job.digest for job in self.jobs.values()]},
            label=f"Summarising {history.name}",
            seconds=5 + len(names) / 5,
            megabytes=300,
        )

    def _version(self, name: str, earlier: list[str]) -> dict[str, Any]:
        """Where its results lie."""
        versions, baseline = self.history.versions, self.history.baseline
        own = versions[name]
        if own.adverse is None:
            raise XstabError("say which class leads to a decline, as the history's `adverse`.")
        jobs = {"own": self._explained(name, name)}
        if earlier:
            jobs["before"] = self._explained(earlier[-1], name)
            jobs["previous"] = self._audit(earlier[-1], name, "previous")
        if baseline in earlier:
            is_same = baseline == earlier[-1]
            jobs["first"] = jobs["previous"] if is_same else self._audit(baseline, name, "first")
        if issuers := [each for each in earlier if versions[each].advice]:
            jobs["plans"] = self._honoured(name, issuers)
        self.jobs |= {job.name: job for job in jobs.values()}
        is_new = not earlier or self._identity(own) != self._identity(versions[earlier[-1]])
        found = {role: in_results(job.output) for role, job in jobs.items()}
        return found | {"is_new": is_new, "issuers": issuers}

    def _explained(self, name: str, period: str) -> Job:
        versions = self.history.versions
        version, rows, first = versions[name], versions[period], next(iter(versions.values()))
        work = self._alone(version, rows, (*DECIDING, *EXPLAINING))
        home = self._homes.setdefault(self._identity(version), version)
        self._add_files(work, {"first": first.rows, "home": home.rows})
        work.options["label"] = rows.label or first.label or home.label
        label = f"Explaining {name} of {self.history.name} on the rows of {period}"
        fields = self._fields(work, label=label)
        return self.planner.stored("explain_version", "versions:explain", "version", **fields)

    def _honoured(self, name: str, issuers: list[str]) -> Job:
        versions = self.history.versions
        work = self._alone(versions[name], versions[name], DECIDING)
        for number, each in enumerate(issuers):
            self._add_files(work, _numbered(f"advice {number}", versions[each].advice))
        work.options["label"] = versions[name].label
        label = f"Asking {name} of {self.history.name} about the earlier plans"
        fields = self._fields(work, label=label, issuers=len(issuers))
        return self.planner.stored("honour", "versions:honour", "plans", **fields)

    def _audit(self, earlier: str, name: str, against: str) -> Job:
        history = self.history
        old, new = history.versions[earlier], history.versions[name]
        work = self._alone(old, new, history.options)
        self._add_models(work, {"new": new.model} | _numbered("twin", old.twins))
        train = {"train": old.train} if old.train and new.label else {}
        self._add_files(work, train | _numbered("advice", self._advice_in_use(earlier)))
        work.options |= {"new_adverse": new.adverse, "new_threshold": new.threshold}
        work.options |= {"new_columns": new.model_columns, "new_missing": new.model_missing}
        work.options["label"] = new.label
        if old.twins and old.train:
            raise XstabError(f"give {earlier} its `twins`, or `train`, but not both.")
        if old.threshold is not None and new.threshold is None:
            raise XstabError(f"{earlier} has a `threshold`, so give this version one too.")
        if new.label is None:
            work.options |= {"weight": None, "bad_label": None}  # its outcomes are still to come
        if history.about or new.about:
            names = {"old": earlier, "new": name, "period": name}
            work.options["about"] = names | self._about(history.about) | self._about(new.about)
        return self.planner.published(
            AUDIT.format(history=history.name, version=name, against=against),
            "audit",
            f"{RESULTS}/{history.name}/audits/{name}/{against}/summary.json",
            **self._fields(
                work,
                label=f"Auditing {name} of {history.name} against {earlier}",
                effort=3,
                versions=[earlier, name],
                is_update=self._identity(old) != self._identity(new),
                origins=work.origins,
                models={part: job.settings["checksum"] for part, job in work.inputs.items()},
            ),
        )

    def _advice_in_use(self, name: str) -> list[str] | None:
        """A period of plain monitoring goes on with the plans that its model last issued."""
        names, versions = list(self.history.versions), self.history.versions
        for each in reversed(names[: names.index(name) + 1]):
            if self._identity(versions[each]) != self._identity(versions[name]):
                break
            if versions[each].advice:
                return versions[each].advice
        return None

    def _check(self) -> None:
        """The options, and gates that no version could measure."""
        versions = list(self.history.versions.values())
        work = self._alone(versions[0], versions[0], self.history.options)
        for key in ("label", "advice", "twins", "train"):
            work.options[key] = next(filter(None, (getattr(v, key) for v in versions)), None)
        work.options["train"] = None if work.options["twins"] else work.options["train"]
        pkgutil.resolve_name(CHECK)(work.options, work.paths, self.folder)

    def _alone(self, version: Version, period: Version, keys: Iterable[str]) -> Work:
        """A version as the old model of an audit, on a period's rows, with some of the options."""
        options = {"seed": self.planner.config.seed} | self.history.options
        work = Work({key: options[key] for key in ("seed", *keys) if key in options})
        work.options |= {"adverse": version.adverse, "threshold": version.threshold}
        work.options |= {"old_columns": version.model_columns, "old_missing": version.model_missing}
        self._add_models(work, {"old": version.model})
        named = [key for key in FILES if isinstance(work.options.get(key), str)]
        named = [key for key in named if key != "reference" or options[key] not in REFERENCES]
        self._add_files(work, {"rows": period.rows} | {key: work.options.pop(key) for key in named})
        return work

    def _identity(self, version: Version) -> str:
        """Of a model with its way to decline. The class 1 is also called '1'."""
        rule = str(version.adverse), version.threshold, version.model_columns, version.model_missing
        return digest.of_json([self._model(str(version.model))[0].name, rule])

    def _model(self, given: str) -> tuple[Job, dict[str, str]]:
        """With what MLflow knows of it, if it comes from there."""
        path, origin = self.folder / Path(given).expanduser(), {}
        if path.is_file():
            endings = re.search(r"(\.[a-z][a-z0-9]*){1,2}$", path.name.lower())
            checksum, suffix = (
                self.planner.file(given, "model")[1],
                endings[0] if endings else ".file",
            )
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

    def _add_models(self, work: Work, models: dict[str, Any]) -> None:
        for part, given in models.items():
            work.inputs[part], origin = self._model(given)
            work.origins |= {part: origin} if origin else {}

    def _add_files(self, work: Work, files: dict[str, str]) -> None:
        for part, given in files.items():
            key = part.partition(" ")[0]
            path, work.checksums[part] = self.planner.file(given, key, or_folder=key == "advice")
            work.paths[part] = str(path)

    def _about(self, given: Any) -> dict[str, Any]:
        if isinstance(given, str):
            given = self.planner.file(given, "about")[0]
        return read_about(given) if given else {}

    def _fields(self, work: Work, *, label: str, effort: float = 1, **more: Any) -> dict[str, Any]:
        """Those of a `Job`. A path is in no digest, so a file may be moved."""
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


def plan_gate(planner: Planner, histories: list[Job], report: Job) -> None:
    """A job that fails once all is written, if the newest version of any misses a gate."""
    gated = {"fail_under", "fail_over"}
    if names := [each.name for each in planner.config.histories if gated & set(each.options)]:
        planner.stored(
            "gate",
            "gate",
            "passed",
            suffix=".txt",
            inputs={job.name: job for job in (*histories, report)},
            settings={"histories": names, "of": report.digest},
            label="Checking the gates",
        )


def _numbered(part: str, files: list[str] | None) -> dict[str, str]:
    return {f"{part} {number}": file for number, file in enumerate(files or (), start=1)}


@contextmanager
def _named(where: str) -> Iterator[None]:
    try:
        yield
    except XstabError as error:
        raise XstabError(f"{where}: {error}") from None
