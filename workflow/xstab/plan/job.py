"""A job, and the plan that holds all the jobs of a run."""

import json
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from xstab.plan import digest, reach

RESULTS = "results"
STORE = f"{RESULTS}/_store"
LOGS = f"{RESULTS}/logs"
DOWNLOADS = "resources/downloads"
AUDIT = "audit-{history}@{version}@{against}"  # the name of such a job
PLAN_VARIABLE = "XSTAB_PLAN"  # names the frozen plan, for the jobs of a running workflow
OWN = "own_"  # in front of a role, the user's function that the role's function is to call
LIBRARIES_MB = 1000  # the interpreter and all imports, which take 760 with a CUDA build of torch
CUDA_MB = 1500  # of the host's memory, for CUDA's context and the kernels that it loads


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a stage needs, as JSON. A stage reads no config."""

    name: str
    stage: str  # "module:function" in `xstab.stages`, or the module alone for its `run`
    output: str
    inputs: dict[str, str]
    settings: dict[str, Any]
    functions: dict[str, str]  # what the stage calls, as "module:function"
    code: str  # the digest of all that the stage and those functions can run
    digest: str  # of everything above that determines the result
    label: str  # for progress lines; in the user's names, so never in the digest
    paths: dict[str, str] = field(default_factory=dict)  # files whose content is in `settings`
    sources: dict[str, str] = field(default_factory=dict)  # other jobs' outputs, likewise
    folder: str = ""  # the config's, where the user's own code is found
    seconds: float = 0  # estimated work on one core
    megabytes: float = 0  # estimated memory beyond the interpreter and its libraries
    threads: int = 1
    device: str = "cpu"

    @property
    def rule(self) -> str:
        """The name of the rule that runs the job."""
        if self.output.startswith(STORE):
            return self.output.removeprefix(f"{STORE}/").partition("/")[0]
        module = self.stage.partition(":")[0]
        return "summarise_surrogates" if self.stage == "summarise:surrogates" else module

    @property
    def table(self) -> str | None:
        """The user's table, if the job reads one."""
        return self.paths.get("table")

    def work(self) -> Callable[["Job"], None]:
        """The function that does the job."""
        return pkgutil.resolve_name(_stage_function(self.stage))

    def function(self, role: str) -> Callable[..., Any]:
        function = pkgutil.resolve_name(self.functions[role])
        if reference := self.functions.get(OWN + role):
            resolve = pkgutil.resolve_name(self.functions["resolve"])
            return partial(function, own=resolve(reference, Path(self.folder)))
        return function

    def own_imports(self) -> set[str]:
        """The modules that the user's own code imports."""
        own, folder = own_functions(self.functions), Path(self.folder)
        return {name for each in own for name in digest.imported_by(each, folder)}

    def memory_mb(self, attempt: int, *, gpu: bool = False) -> int:
        """What to ask a scheduler for. Each retry doubles it."""
        megabytes = LIBRARIES_MB + (CUDA_MB if gpu else 0) + self.megabytes
        return math.ceil(megabytes / 100) * 100 * 2 ** (attempt - 1)

    def runtime_minutes(self, attempt: int) -> int:
        """Room for a core three times slower than the estimate's. Each retry doubles it."""
        return math.ceil(3 + 3 * self.seconds / 60) * 2 ** (attempt - 1)


def references(stage: str, functions: dict[str, str]) -> list[str]:
    """Where a job enters xstab's code: its stage, the functions that it is to call, and itself."""
    return [_stage_function(stage), *our_functions(functions), "xstab.plan.job:Job"]


def our_functions(functions: dict[str, str]) -> list[str]:
    return sorted({name for role, name in functions.items() if not role.startswith(OWN)})


def own_functions(functions: dict[str, str]) -> list[str]:
    return sorted(name for role, name in functions.items() if role.startswith(OWN))


def code_digest(stage: str, functions: dict[str, str], folder: str | Path = "") -> str:
    ours, _ = reach.code_of(*references(stage, functions))
    theirs = [digest.of_own(reference, Path(folder)) for reference in own_functions(functions)]
    return digest.of_json([ours, *theirs]) if theirs else ours


def _stage_function(stage: str) -> str:
    module, _, name = stage.partition(":")
    return f"xstab.stages.{module}:{name or 'run'}"


@dataclass
class Plan:
    jobs: dict[str, Job] = field(default_factory=dict)
    targets: list[str] = field(default_factory=list)
    config: dict[str, Any] = field(default_factory=dict)  # resolved
    checksums: dict[str, str] = field(default_factory=dict)  # of each data file

    @property
    def stored(self) -> list[str]:
        """The path of every result that the plan keeps in the store."""
        jobs = self.jobs.values()
        return [job.output for job in jobs if job.output.startswith(STORE) and job.stage != "stamp"]

    def to_json(self) -> str:
        return json.dumps({**vars(self), "jobs": {n: vars(job) for n, job in self.jobs.items()}})

    @classmethod
    def read(cls, path: str | Path) -> "Plan":
        fields = json.loads(Path(path).read_bytes())
        return cls(**fields | {"jobs": {n: Job(**job) for n, job in fields["jobs"].items()}})
