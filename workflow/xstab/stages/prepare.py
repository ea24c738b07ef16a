"""Read a dataset, label it, and split it once."""

from pathlib import Path

from xstab.data.dataset import HELD_OUT, LABEL, Dataset, entities_of, hold_out
from xstab.errors import XstabError
from xstab.plan import digest
from xstab.plan.job import Job
from xstab.seeds import stream
from xstab.store.tables import read_frame, write_frame


def run(job: Job) -> None:
    dataset = dataset_of(job)
    header = {"features": dataset.features, "notes": dataset.notes, "label": dataset.label}
    write_frame(dataset.table, job.output, **header)


def read_dataset(path: str | Path) -> Dataset:
    table, header = read_frame(path)
    return Dataset(table, header["features"], header["notes"], header["label"])


def dataset_of(job: Job) -> Dataset:
    for name, expected in job.settings["files"].items():
        if (found := digest.of_file(job.paths[name])) != expected:
            cause = "It was edited during the run" if "options" in job.settings else "Delete it"
            raise XstabError(
                f"{job.paths[name]} has the wrong checksum (SHA-256 {found}, not {expected}). "
                f"{cause}, then run again."
            )
    like = {"like": read_dataset(job.inputs["like"])} if "like" in job.inputs else {}
    dataset = job.function("load")(job.paths, **job.settings.get("options", {}), **like)
    rng = stream(job.settings["seed"], "split", len(like))
    table, share = dataset.table, job.settings["held_out"]
    strata = dataset.outcome.strata(table[LABEL].to_numpy())
    table[HELD_OUT] = hold_out(strata, share, rng, entities_of(table))
    return dataset
