"""Adding jobs to a plan, and naming their outputs."""

import copy
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from xstab.config.limits import MOST_JOBS
from xstab.config.load import Config
from xstab.errors import XstabError
from xstab.plan import digest
from xstab.plan.job import RESULTS, STORE, Job, Plan, code_digest, own_functions


class Planner:
    """Asking twice for the same work gives the same job, which is how studies share it."""

    def __init__(self, config: Config, directory: Path = Path()) -> None:
        self.config, self.directory = config, directory  # where the jobs will run
        self.surveys: dict[str, dict[str, Any]] = {}
        self.plan = Plan(config=config.resolved())
        self._by_output: dict[str, Job] = {}
        self._code = cache(lambda stage, named: code_digest(stage, dict(named), config.folder))

    def with_seed(self, seed: int) -> "Planner":
        """It adds its jobs to the same plan."""
        other = copy.copy(self)
        other.config = replace(self.config, seed=seed)
        return other

    def stored(
        self, rule: str, stage: str, slug: str, *, suffix: str = ".parquet", **fields: Any
    ) -> Job:
        """A job whose output is `results/_store/<rule>/<slug>-<digest><suffix>`.

        `fields` are those of `Job`. The slug must follow from the digest's ingredients alone, or
        one result would get two names.
        """
        job, slug = self._unnamed(stage, **fields), re.sub(r"[^a-z0-9.]+", "-", slug.lower())
        name = f"{slug[:90]}-{job.digest}"
        return self._named(job, name, f"{STORE}/{rule}/{name}{suffix}")

    def published(self, name: str, stage: str, output: str, **fields: Any) -> Job:
        """A job whose output has a fixed name, and is a target of the run.

        That name cannot show whether the file is current. So the job depends on a stamp that is
        named by its digest, and making a stamp removes the one before it.
        """
        code = self._unnamed(stage, **fields).digest
        stamp = self.add(
            f"{name}/{code}", "stamp", f"{STORE}/stamp/{name}/{code}", label=f"Stamping {name}"
        )
        inputs = {**fields.pop("inputs", {}), "stamp": stamp}
        job = self.add(name, stage, output, inputs=inputs, **fields)
        self.plan.targets += [job.output, stamp.output]
        return job

    def add(self, name: str, stage: str, output: str, **fields: Any) -> Job:
        """Add a job, unless it is there."""
        return self._named(self._unnamed(stage, **fields), name, output)

    def file(self, given: str, where: str, *, or_folder: bool = False) -> tuple[Path, str]:
        """A file that the config names under the key `where`, and its checksum."""
        path = self.config.folder / Path(given).expanduser()
        if not (path.is_file() or (or_folder and path.is_dir())):
            raise XstabError(f"{where}: there is no file {path}. Paths are relative to the config.")
        self.plan.checksums[given] = checksum = digest.of_file(path)
        return path, checksum

    def upstream(self, jobs: list[Job]) -> list[str]:
        """The stored files of these jobs and of all before them, relative to `results/`."""
        found: set[str] = set()
        waiting = [job.output for job in jobs]
        while waiting:
            if (output := waiting.pop()) not in found:
                found.add(output)
                waiting += self._by_output[output].inputs.values()
        return sorted(in_results(path) for path in found if path.startswith(STORE))

    def _unnamed(
        self,
        stage: str,
        inputs: Mapping[str, Job] | None = None,
        settings: dict[str, Any] | None = None,
        functions: dict[str, str] | None = None,
        **details: Any,
    ) -> Job:
        """A job with its digest. `details` are `Job.label` and the fields after it."""
        functions = functions or {}
        if own_functions(functions):  # named here, so that it is no part of other jobs' code
            functions = functions | {"resolve": "xstab.config.code:resolve"}
        identity: dict[str, Any] = {
            "stage": stage,
            "inputs": {role: job.output for role, job in (inputs or {}).items()},
            "settings": settings or {},
            "functions": functions,
            "code": self._code(stage, tuple(functions.items())),
        }
        details |= {"digest": digest.of_json(identity), "folder": str(self.config.folder)}
        return Job(name="", output="", **identity, **details)

    def _named(self, job: Job, name: str, output: str) -> Job:
        if name not in self.plan.jobs:
            if len(self.plan.jobs) == MOST_JOBS:
                raise XstabError(
                    f"the studies need more than the limit of {MOST_JOBS:,} jobs. Shorten the "
                    "sweeps, or split the config."
                )
            self.plan.jobs[name] = self._by_output[output] = replace(job, name=name, output=output)
        return self.plan.jobs[name]


def in_results(path: str) -> str:
    """A path as manifests give it, so that `results/` can be moved."""
    return path.removeprefix(f"{RESULTS}/")


def slug_of(job: Job) -> str:
    return job.name.removesuffix(f"-{job.digest}")
