"""Write a surrogate study's manifest and its tables."""

from pathlib import Path

from xstab.plan.job import Job
from xstab.report.surrogate_results import load_surrogates
from xstab.stages.record import RECORD, current_record
from xstab.store.atomic import write_text
from xstab.store.csv import write_csv
from xstab.store.manifest import write_manifest
from xstab.store.tables import write_frame


def run(job: Job) -> None:
    folder, manifest = Path(job.output).parent, job.settings["manifest"]
    study = load_surrogates(folder.parent, manifest)
    write_frame(study.summary, folder / "summary.parquet")
    write_frame(study.trials(), folder / "trials.parquet")
    write_csv(study.summary, folder / "summary.csv")
    write_csv(study.explanations, folder / "explanations.csv")
    write_text(current_record(), folder / RECORD)
    write_manifest(manifest, folder)
