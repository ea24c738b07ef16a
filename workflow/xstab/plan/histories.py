"""The jobs of a history. Those of one version never depend on a later one."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xstab.config.histories import History, Version
from xstab.errors import XstabError
from xstab.plan.job import AUDIT, RESULTS, Job
from xstab.plan.planner import Planner, in_results
from xstab.plan.sources import Sources

CHECK = "xstab.stages.audit:check"  # by name, since it needs pandas
# The options that bear on one model's decisions, and the others that bear on its reasons.
DECIDING = ("id", "group", "task", "weight", "exposure", "offset", "ignore_offset", "base_margin")
EXPLAINING = ("reference", "reasons", "explainer", "target", "samples", "background", "seed")


class HistoryPlanner:
    def __init__(self, planner: Planner, history: History) -> None:
        self.planner, self.history, self.sources = planner, history, Sources(planner, history)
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
            about = {"about": self.sources.about(history.about)} if history.about else {}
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
        is_new = not earlier or self.sources.identity(own) != self.sources.identity(
            versions[earlier[-1]]
        )
        found = {role: in_results(job.output) for role, job in jobs.items()}
        return found | {"is_new": is_new, "issuers": issuers}

    def _explained(self, name: str, period: str) -> Job:
        versions = self.history.versions
        version, rows, first = versions[name], versions[period], next(iter(versions.values()))
        work = self.sources.alone(version, rows, (*DECIDING, *EXPLAINING))
        home = self._homes.setdefault(self.sources.identity(version), version)
        self.sources.add_files(work, {"first": first.rows, "home": home.rows})
        work.options["label"] = rows.label or first.label or home.label
        label = f"Explaining {name} of {self.history.name} on the rows of {period}"
        fields = self.sources.fields(work, label=label)
        return self.planner.stored("explain_version", "versions:explain", "version", **fields)

    def _honoured(self, name: str, issuers: list[str]) -> Job:
        versions = self.history.versions
        work = self.sources.alone(versions[name], versions[name], DECIDING)
        for number, each in enumerate(issuers):
            self.sources.add_files(work, _numbered(f"advice {number}", versions[each].advice))
        work.options["label"] = versions[name].label
        label = f"Asking {name} of {self.history.name} about the earlier plans"
        fields = self.sources.fields(work, label=label, issuers=len(issuers))
        return self.planner.stored("honour", "versions:honour", "plans", **fields)

    def _audit(self, earlier: str, name: str, against: str) -> Job:
        history = self.history
        old, new = history.versions[earlier], history.versions[name]
        work = self.sources.alone(old, new, history.options)
        self.sources.add_models(work, {"new": new.model} | _numbered("twin", old.twins))
        train = {"train": old.train} if old.train and new.label else {}
        self.sources.add_files(work, train | _numbered("advice", self._advice_in_use(earlier)))
        work.options |= {"new_adverse": new.adverse, "new_threshold": new.threshold}
        work.options |= {"new_columns": new.model_columns, "new_missing": new.model_missing}
        work.options["label"] = new.label
        if old.twins and old.train:
            raise XstabError(f"give {earlier} its `twins`, or `train`, but not both.")
        if old.threshold is not None and new.threshold is None:
            raise XstabError(f"{earlier} has a `threshold`, so give this version one too.")
        if history.about or new.about:
            names = {"old": earlier, "new": name, "period": name}
            work.options["about"] = (
                names | self.sources.about(history.about) | self.sources.about(new.about)
            )
        return self.planner.published(
            AUDIT.format(history=history.name, version=name, against=against),
            "audit",
            f"{RESULTS}/{history.name}/audits/{name}/{against}/summary.json",
            **self.sources.fields(
                work,
                label=f"Auditing {name} of {history.name} against {earlier}",
                effort=3,
                versions=[earlier, name],
                is_update=self._scorer(old) != self._scorer(new),
                origins=work.origins,
                models={part: job.settings["checksum"] for part, job in work.inputs.items()},
            ),
        )

    def _scorer(self, version: Version) -> str:
        """A new threshold alone can gain nothing."""
        return self.sources.identity(version.model_copy(update={"threshold": None}))

    def _advice_in_use(self, name: str) -> list[str] | None:
        """A period of plain monitoring goes on with the plans that its model last issued."""
        names, versions = list(self.history.versions), self.history.versions
        for each in reversed(names[: names.index(name) + 1]):
            if self.sources.identity(versions[each]) != self.sources.identity(versions[name]):
                break
            if versions[each].advice:
                return versions[each].advice
        return None

    def _check(self) -> None:
        """The options, and gates that no version could measure."""
        versions = list(self.history.versions.values())
        work = self.sources.alone(versions[0], versions[0], self.history.options)
        for key in ("label", "advice", "twins", "train"):
            work.options[key] = next(filter(None, (getattr(v, key) for v in versions)), None)
        work.options["train"] = None if work.options["twins"] else work.options["train"]
        pkgutil.resolve_name(CHECK)(work.options, work.paths, self.planner.config.folder)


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
