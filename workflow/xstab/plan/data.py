"""The jobs that lead from a dataset's files to its encoded versions."""

from dataclasses import dataclass, replace
from typing import Any

from xstab.config.bundle import RESOURCES
from xstab.config.datasets import Builtin, Table
from xstab.config.own import OwnShift
from xstab.config.shifts import File, Natural, Shift
from xstab.errors import XstabError
from xstab.plan.job import DOWNLOADS, Job
from xstab.plan.planner import Planner, slug_of

# A user's table is sized from its bytes, because planning does not read it.
BYTES_PER_CELL = dict.fromkeys((".csv", ".tsv", ".txt", ".dta", ".sas7bdat", ".xpt", ".jsonl"), 5)
PACKED_BYTES_PER_CELL = 1.5
ASSUMED_FEATURES = 30


@dataclass(frozen=True)
class Data:
    """A job that writes rows, and how many it is expected to write."""

    job: Job
    rows: int
    features: int
    draws: int = 1
    deals: int = 0  # if any, the file has rows for that many trials in place of draws

    def cost(self, bytes_per_cell: float) -> dict[str, Any]:
        cells = self.rows * self.features
        return {"seconds": cells * self.draws / 1e6, "megabytes": cells * bytes_per_cell / 1e6}

    def version(
        self, planner: Planner, stage: str, slug: str, bytes_per_cell: float, **fields: Any
    ) -> "Data":
        """Plan a job of the rule `shift`, which writes as many rows as these."""
        job = planner.stored("shift", stage, slug, **fields, **self.cost(bytes_per_cell))
        return replace(self, job=job)


@dataclass(frozen=True)
class Versions:
    """The data before and after one shift, and the held-out rows that both models explain."""

    base: Data
    shifted: Data
    held_out: Data
    side: str  # `evaluate_on`


def prepared(planner: Planner, name: str) -> Data:
    """A dataset as one typed table, with its label and its split."""
    dataset = planner.config.datasets[name]
    if isinstance(dataset, Table):
        return _table(planner, dataset, dataset.path, f"datasets.{name}.path")
    return _builtin(planner, name, dataset)


def versions(
    planner: Planner, dataset: str, shift: Shift, draws: int, raw: bool = False
) -> Versions:
    """Plan the base and the shifted version of a dataset, in the standardised or `raw` encoding."""
    table, form = prepared(planner, dataset), {"raw": True} if raw else {}
    if not isinstance(shift, Natural):
        base = _encoded(planner, table, form, {})
        if isinstance(shift, OwnShift):
            return Versions(base, _transformed(planner, table, base, shift, draws), base, "all")
        return Versions(base, perturbed(planner, base, shift, draws), base, "all")

    sides = {"sides": shift.function}
    options = shift.options | ({"seed": planner.config.seed} if shift.seeded else {})
    inputs = {"table": table.job}
    if isinstance(shift, File):
        settings = planner.config.datasets[dataset]
        if not isinstance(settings, Table):
            raise XstabError(f"a file shift needs a table of your own, and {dataset} is built in.")
        inputs["extract"] = _table(planner, settings, shift.path, "a file shift", table.job).job
        base = _encoded(planner, table, form | ({"ignore": shift.id} if shift.id else {}), {})
    else:
        base = _encoded(planner, table, form | {"shift": options}, sides)
    shifted = table.version(
        planner,
        "shift:divide",
        f"{form_slug(table, raw)}-{shift.kind}",
        bytes_per_cell=70,
        inputs={**inputs, "base": base.job},
        settings={"shift": options, "mode": shift.mode},
        functions=sides,
        label=f"Shifting {dataset}: {shift.kind}",
    )
    return Versions(base, shifted, shifted, shift.evaluate_on)


def perturbed(planner: Planner, base: Data, shift: Shift, draws: int) -> Data:
    """Random versions of the base data under a synthetic shift."""
    return replace(base, draws=draws).version(
        planner,
        "shift:perturb",
        f"{slug_of(base.job)}-{shift.kind}{shift.magnitude:g}",
        bytes_per_cell=40,
        inputs={"base": base.job},
        settings={"shift": shift.options, "draws": draws, "seed": planner.config.seed},
        functions={"shift": shift.function},
        label=f"Shifting {slug_of(base.job)}: {shift.kind} {shift.magnitude:g}",
    )


def _transformed(planner: Planner, table: Data, base: Data, shift: OwnShift, draws: int) -> Data:
    return replace(base, draws=draws).version(
        planner,
        "shift:transform",
        f"{slug_of(base.job)}-{shift.short_kind}",
        bytes_per_cell=70 + 8 * draws,
        inputs={"table": table.job, "base": base.job},
        settings={"shift": shift.options, "draws": draws, "seed": planner.config.seed},
        functions={"shift": shift.function, "own_shift": shift.kind},
        label=f"Shifting {slug_of(base.job)}: {shift.kind}",
    )


def dealt(planner: Planner, base: Data, shifted: Data, deals: int, side: str) -> Data:
    """The `old` or the `new` side of random deals of a natural shift's rows."""
    rows = replace(shifted, draws=deals).version(
        planner,
        "shift:resample",
        f"{slug_of(shifted.job)}-deals-{side}",
        bytes_per_cell=70,
        inputs={"base": base.job, "shifted": shifted.job},
        settings={"side": side, "deals": deals, "seed": planner.config.seed},
        label=f"Dealing the rows of {slug_of(shifted.job)} at random",
    )
    return replace(rows, draws=1, deals=deals)


def form_slug(table: Data, raw: bool) -> str:
    return f"{slug_of(table.job)}-raw" if raw else slug_of(table.job)


def _encoded(planner: Planner, table: Data, settings: dict, functions: dict[str, str]) -> Data:
    return table.version(
        planner,
        "shift:encode",
        form_slug(table, "raw" in settings) + ("-old" if functions else ""),
        bytes_per_cell=50,
        inputs={"table": table.job},
        settings=settings,
        functions=functions,
        label=f"Encoding {slug_of(table.job)}",
    )


def _builtin(planner: Planner, name: str, dataset: Builtin) -> Data:
    checksums = {file: source.sha256 for file, source in dataset.files.items()}
    planner.plan.checksums |= checksums
    downloads = {
        file: planner.add(
            file,
            "download",
            f"{DOWNLOADS}/{file}",
            settings=source.model_dump(),
            label=f"Fetching {file}. {dataset.credit}",
        )
        for file, source in dataset.files.items()
        if source.urls
    }
    job = planner.stored(
        "prepare",
        "prepare",
        name,
        inputs=downloads,
        settings={"files": checksums, "held_out": dataset.held_out, "seed": planner.config.seed},
        functions={"load": dataset.recipe},
        paths={f: downloads[f].output if f in downloads else str(RESOURCES / f) for f in checksums},
        label=f"Preparing {name}",
        megabytes=dataset.megabytes,
    )
    return Data(job, dataset.rows, dataset.features)


def _table(planner: Planner, table: Table, given: str, where: str, like: Job | None = None) -> Data:
    path, checksum = planner.file(given, where)
    cells = path.stat().st_size / BYTES_PER_CELL.get(path.suffix.lower(), PACKED_BYTES_PER_CELL)
    options = table.model_dump(include={"label", "drop", "entity"}) | {"reading": table.reading}
    job = planner.stored(
        "prepare",
        "prepare",
        "extract" if like else "table",
        inputs={"like": like} if like else {},
        settings={
            "files": {"table": checksum},
            "held_out": table.held_out,
            "seed": planner.config.seed,
            "options": options,
        },
        functions={"load": "xstab.data.user:load"},
        paths={"table": str(path)},
        label=f"Reading {given}",
        seconds=cells / 1e6,
        megabytes=cells * 60 / 1e6,
    )
    return Data(job, int(cells / ASSUMED_FEATURES) + 1, ASSUMED_FEATURES)
