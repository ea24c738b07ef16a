"""Write a study's manifest and its tables."""

from pathlib import Path

from xstab.plan.job import Job
from xstab.report.stability import tables
from xstab.report.stability.periods import by_period
from xstab.report.stability.results import load_study
from xstab.report.surrogates.results import load_surrogates
from xstab.stages.record import RECORD, current_record
from xstab.store.atomic import write_text
from xstab.store.csv import write_csv
from xstab.store.manifest import write_manifest
from xstab.store.tables import write_frame


def run(job: Job) -> None:
    folder, manifest = Path(job.output).parent, job.settings["manifest"]
    study = load_study(folder.parent, manifest)
    summary = tables.summary(study)
    write_frame(summary, folder / "summary.parquet")
    write_frame(tables.pairs(study), folder / "pairs.parquet")
    write_csv(summary, folder / "summary.csv")
    write_csv(tables.effects(study), folder / "effects.csv")
    write_csv(tables.features(study), folder / "features.csv")
    for name in ("periods.csv", "periods.parquet"):  # an earlier config's must not pass for these
        (folder / name).unlink(missing_ok=True)
    if study.links:
        write_frame(periods := by_period(study), folder / "periods.parquet")
        write_csv(periods, folder / "periods.csv")
    write_text(current_record(), folder / RECORD)
    write_manifest(manifest, folder)


def surrogates(job: Job) -> None:
    folder, manifest = Path(job.output).parent, job.settings["manifest"]
    study = load_surrogates(folder.parent, manifest)
    write_frame(study.summary, folder / "summary.parquet")
    write_frame(study.trials(), folder / "trials.parquet")
    write_csv(study.summary, folder / "summary.csv")
    write_csv(study.explanations, folder / "explanations.csv")
    write_text(current_record(), folder / RECORD)
    write_manifest(manifest, folder)
