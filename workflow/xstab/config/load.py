"""A whole config."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xstab.config.datasets import Builtin, Table, catalogue
from xstab.config.histories import History, parse_history
from xstab.config.kinds import Count, Seed, Settings, validate
from xstab.config.limits import MOST_PAIRS, check_sweeps
from xstab.config.shifts import Rolling
from xstab.config.study import Study, parse_study
from xstab.config.surrogates import SurrogateStudy, parse_surrogates
from xstab.config.tasks import for_task
from xstab.errors import XstabError, suggest

FOLDER_NAME = re.compile(r"[^\W_]([\w .+-]*\w)?")
RESERVED = ("logs", "report.html", "summary.txt", "claims.csv", "reproduction.csv", "readme.md")


class TopLevel(Settings):
    seed: Seed = 0
    trials: Count = 10
    draws: Count = 10
    datasets: dict[str, Any] = {}
    studies: dict[str, Any] = {}
    surrogates: dict[str, Any] = {}
    histories: dict[str, Any] = {}


@dataclass(frozen=True)
class Config:
    seed: int
    folder: Path  # what the user's paths are relative to
    datasets: dict[str, Table | Builtin]
    studies: list[Study]
    surrogates: list[SurrogateStudy]
    histories: Sequence[History] = ()

    def resolved(self) -> dict[str, Any]:
        """Every setting, as JSON."""
        tables = {name: d.model_dump() for name, d in self.datasets.items() if isinstance(d, Table)}
        studies = {study.name: study.resolved() for study in self.studies}
        surrogates = {study.name: study.resolved() for study in self.surrogates}
        found = {
            "seed": self.seed,
            "datasets": tables,
            "studies": studies,
            "surrogates": surrogates,
        }
        return found | {"histories": {each.name: each.resolved() for each in self.histories}}


def parse_config(raw: Mapping[str, Any], folder: Path) -> Config:
    """Validate a config whose file is in `folder`."""
    top = validate(TopLevel, raw)
    tables = {
        name: validate(Table, entry, f"datasets.{name}") for name, entry in top.datasets.items()
    }
    datasets: dict[str, Table | Builtin] = {**catalogue(), **tables}
    if not (top.studies or top.surrogates or top.histories):
        raise XstabError("there is nothing to run. Add a study under `studies`.")
    check_folder_names([*top.studies, *top.surrogates, *top.histories])
    work = {"studies": top.studies, "surrogates": top.surrogates}
    check_sweeps({f"{key}.{name}": raw for key in work for name, raw in work[key].items()})

    studies = [
        parse_study(name, entry, trials=top.trials, draws=top.draws, folder=folder)
        for name, entry in top.studies.items()
    ]
    for at, study in enumerate(studies):
        task = _task_of(study.settings.dataset, datasets, f"studies.{study.name}")
        studies[at] = for_task(study, task)
        _check_splits(study, datasets[study.settings.dataset])
        if study.trials * study.draws > MOST_PAIRS:
            raise XstabError(
                f"studies.{study.name}: {study.trials:,} trials of {study.draws:,} draws are above "
                f"the limit of {MOST_PAIRS:,} pairs."
            )
    surrogates = [parse_surrogates(n, e, trials=top.trials) for n, e in top.surrogates.items()]
    for each in surrogates:
        name, where = each.settings.dataset, f"surrogates.{each.name}"
        if name is not None and _task_of(name, datasets, where) != "binary":
            raise XstabError(
                f"{where}: ROPE imitates two classes. For one class against the rest, give the "
                "label `positive: [CLASS]`, or for a number `above`."
            )
    histories = [parse_history(name, entry) for name, entry in top.histories.items()]
    for history in histories:
        check_folder_names(list(history.versions), "version", f"{history.name}/audits/", ())
    return Config(top.seed, folder, datasets, studies, surrogates, histories)


def _check_splits(study: Study, dataset: Table | Builtin) -> None:
    is_rolling = any(isinstance(shift.settings, Rolling) for shift in study.shifts)
    if study.settings.splits > 1 and is_rolling and not getattr(dataset, "entity", None):
        raise XstabError(
            f"studies.{study.name}.splits: without an `entity`, a rolling shift is judged on the "
            "whole of the next period, so every split would be the same. Leave out `splits`."
        )


def _task_of(name: str, datasets: Mapping[str, Table | Builtin], where: str) -> str:
    if name not in datasets:
        raise XstabError(f"{where}.dataset: unknown dataset '{name}'. {suggest(name, datasets)}")
    return datasets[name].task


def check_folder_names(
    names: list[str], what: str = "study", within: str = "", reserved: Sequence[str] = RESERVED
) -> None:
    """Each gets a folder under `results/`, on file systems that may ignore case."""
    taken = set(reserved)
    for name in names:
        if not FOLDER_NAME.fullmatch(name):
            raise XstabError(
                f"the {what} '{name}' names a folder, so use letters and digits, "
                "with only spaces, dots, dashes or underscores between them."
            )
        if name.casefold() in taken:
            raise XstabError(f"results/{within}{name} is taken. Give the {what} another name.")
        taken.add(name.casefold())
